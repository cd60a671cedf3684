/* The --sym-* options. They make the same inputs as in KLEE, in the same order and under the same names, because
 * replay tools take a test's objects by position. */
#include <ascii.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FILE_MODE = S_IFREG | 0644 };

struct symbolic_environment __lodestone_environment;

struct expansion {
  /* The arguments not yet read, up to a null pointer. */
  char **unread;
  char **arguments;
  int count;
  unsigned symbolic_count;
  unsigned file_size, input_size;
  bool has_output;
};

static bool is_option(const char *word, const char *name) {
  return word[0] == '-' && strcmp(word + (word[1] == '-' ? 2 : 1), name) == 0;
}

static bool take_option(struct expansion *expansion, const char *name) {
  if (!is_option(*expansion->unread, name))
    return false;
  expansion->unread++;
  return true;
}

static unsigned take_number(struct expansion *expansion) {
  const char *word = *expansion->unread++;
  unsigned number = 0;
  do {
    if (!word || !is_digit(*word) || number > INT32_MAX / 10)
      __lodestone_misuse("a --sym-* option lacks its number");
    number = number * 10 + (unsigned)(*word - '0');
  } while (*++word);
  return number;
}

static void append(struct expansion *expansion, char *argument) {
  expansion->arguments = realloc(expansion->arguments, ((size_t)expansion->count + 2) * sizeof(char *));
  expansion->arguments[expansion->count++] = argument;
  expansion->arguments[expansion->count] = NULL;
}

static char *symbolic_bytes(size_t size, const char *name) {
  char *bytes = malloc(size);
  if (!bytes)
    __lodestone_misuse("a --sym-* option asks for too many bytes");
  klee_mark_global(bytes);
  klee_make_symbolic(bytes, size, name);
  return bytes;
}

enum { NAME_SIZE = sizeof "A_data_length" };

static const char *with_suffix(char buffer[NAME_SIZE], const char *name, const char *suffix) {
  stpcpy(stpcpy(buffer, name), suffix);
  return buffer;
}

static size_t length_of(const char *name, unsigned most) {
  if (!__lodestone_environment.lengths_vary)
    return most;
  __lodestone_expect_range(0, most + 1);
  unsigned length = (unsigned)klee_int(with_suffix((char[NAME_SIZE]){0}, name, "_length"));
  klee_assume(length <= most);
  return length;
}

static void append_symbolic(struct expansion *expansion, unsigned most) {
  unsigned index = expansion->symbolic_count++;
  if (index > 99)
    __lodestone_misuse("more than 100 symbolic arguments");
  char name[] = {'a', 'r', 'g', (char)('0' + index / 10), (char)('0' + index % 10), 0};
  size_t length = length_of(name, most);
  char *argument = symbolic_bytes(length + 1, name);
  for (size_t i = 0; !__lodestone_environment.lengths_vary && i < length; i++)
    klee_posix_prefer_cex(argument, between(argument[i], ' ', '~'));
  argument[length] = 0;
  append(expansion, argument);
}

static void append_several(struct expansion *expansion) {
  unsigned fewest = take_number(expansion);
  unsigned most = take_number(expansion);
  unsigned length = take_number(expansion);
  int count = each(klee_range((int)fewest, (int)most + 1, "n_args"));
  for (int i = 0; i < count; i++)
    append_symbolic(expansion, length);
}

/* What a replay gives a file. */
static void describe(struct stat64 *status, size_t size) {
  memset(status, 0, sizeof *status);
  status->st_dev = FILE_DEVICE;
  status->st_ino = 1;
  status->st_nlink = 1;
  status->st_mode = FILE_MODE;
  status->st_uid = USER_ID;
  status->st_gid = GROUP_ID;
  status->st_size = (off64_t)size;
  status->st_blksize = BLOCK_SIZE;
  status->st_blocks = 8;
  status->st_atim.tv_sec = status->st_mtim.tv_sec = status->st_ctim.tv_sec = START_TIME;
}

/* Makes the input for a file's status, in which only the `varying` bits of the mode can vary. Returns the mode. */
static mode_t make_status(const char *name, size_t size, mode_t varying) {
  char status_name[NAME_SIZE];
  with_suffix(status_name, name, "_stat");
  struct stat64 usual;
  describe(&usual, size);
  if (!varying) {
    __lodestone_record(&usual, sizeof usual, status_name);
    return FILE_MODE;
  }
  struct stat64 mask;
  struct stat64 status;
  memset(&mask, 0xff, sizeof mask);
  mask.st_mode = ~varying;
  __lodestone_expect_bits(&usual, &mask);
  klee_make_symbolic(&status, sizeof status, status_name);
  for (size_t i = 0; i < sizeof status; i++)
    klee_assume(((((char *)&status)[i] ^ ((char *)&usual)[i]) & ((char *)&mask)[i]) == 0);
  for (mode_t bit = 1; bit <= varying; bit <<= 1)
    if (varying & bit)
      klee_prefer_cex(&status, ((status.st_mode ^ FILE_MODE) & bit) == 0);
  return (FILE_MODE & ~varying) | (status.st_mode & varying);
}

/* The contents always have their full size, since a test cannot hold an empty input. */
static struct symbolic_file make_file(const char *name, unsigned size,
                                      mode_t varying) {
  struct symbolic_file file;
  file.size = length_of(name, size);
  file.contents = symbolic_bytes(size, name);
  file.mode = make_status(name, size, varying);
  return file;
}

/* `lodestone klee` asks through the environment, so that a test's arguments stay as KLEE's tools expect them. */
static bool take_request_for_types(void) {
  for (char **variable = environ; *variable; variable++) {
    if (!variable[1] && strcmp(*variable, "LODESTONE_SYMBOLIC_STATUS=1") == 0) {
      *variable = NULL;
      return true;
    }
  }
  return false;
}

static void make_environment(const struct expansion *expansion, struct symbolic_environment *environment) {
  static const char *const countdowns[FALLIBLE_COUNT] = {"read_fail", "write_fail", "close_fail", "ftruncate_fail",
                                                         "getcwd_fail"};
  if (environment->file_count)
    environment->files = malloc(environment->file_count * sizeof *environment->files);
  for (unsigned i = 0; i < environment->file_count; i++) {
    char name[] = "A_data";
    name[0] = (char)('A' + i);
    environment->files[i] = make_file(name, expansion->file_size, S_IWUSR);
  }
  mode_t varying_type = take_request_for_types() ? S_IFMT : 0;
  if (expansion->input_size)
    environment->input = make_file("stdin", expansion->input_size, varying_type);
  if (environment->failures_left)
    for (unsigned i = 0; i < FALLIBLE_COUNT; i++)
      environment->countdown[i] = klee_int(countdowns[i]);
  if (expansion->has_output) {
    static const char blank[SYMBOLIC_STDOUT_SIZE];
    __lodestone_record(blank, sizeof blank, "stdout");
    environment->output = (struct symbolic_file){NULL, sizeof blank, make_status("stdout", sizeof blank, varying_type)};
  }
}

void __lodestone_expand_arguments(int *argc, char ***argv) {
  struct symbolic_environment *environment = &__lodestone_environment;
  struct expansion expansion = {.unread = *argv};
  append(&expansion, *expansion.unread++);
  for (char **word = expansion.unread; *word; word++)
    environment->lengths_vary |= is_option(*word, "sym-lengths");
  while (*expansion.unread) {
    if (take_option(&expansion, "sym-arg")) {
      append_symbolic(&expansion, take_number(&expansion));
    } else if (take_option(&expansion, "sym-args")) {
      append_several(&expansion);
    } else if (take_option(&expansion, "sym-files")) {
      environment->file_count = take_number(&expansion);
      expansion.file_size = take_number(&expansion);
    } else if (take_option(&expansion, "sym-stdin")) {
      expansion.input_size = take_number(&expansion);
    } else if (take_option(&expansion, "sym-socket")) {
      environment->has_peers = true;
      environment->peer_size = take_number(&expansion);
    } else if (take_option(&expansion, "sym-stdout")) {
      expansion.has_output = true;
    } else if (take_option(&expansion, "max-fail")) {
      environment->failures_left = take_number(&expansion);
    } else if (take_option(&expansion, "fd-fail")) {
      environment->failures_left = 1;
    } else if (!take_option(&expansion, "sym-lengths") && !take_option(&expansion, "save-all-writes")) {
      append(&expansion, *expansion.unread++);
    }
  }
  make_environment(&expansion, environment);
  klee_mark_global(expansion.arguments);
  *argc = expansion.count;
  *argv = expansion.arguments;
}
