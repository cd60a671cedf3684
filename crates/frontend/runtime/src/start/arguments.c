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
};

static bool take_option(struct expansion *expansion, const char *name) {
  const char *word = *expansion->unread;
  if (word[0] != '-' || strcmp(word + (word[1] == '-' ? 2 : 1), name) != 0)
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

static void append_symbolic(struct expansion *expansion, size_t length) {
  unsigned index = expansion->symbolic_count++;
  if (index > 99)
    __lodestone_misuse("more than 100 symbolic arguments");
  char name[] = {'a', 'r', 'g', (char)('0' + index / 10), (char)('0' + index % 10), 0};
  char *argument = symbolic_bytes(length + 1, name);
  for (size_t i = 0; i < length; i++)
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

static void record_status(size_t size, const char *name) {
  struct stat64 status;
  describe(&status, size);
  __lodestone_record(&status, sizeof status, name);
}

/* Makes the input for a file's status, in which only the owner's leave to read and write is free. Returns the mode. */
static mode_t symbolic_status(size_t size, const char *name) {
  enum { FREE_BITS = S_IRUSR | S_IWUSR };
  struct stat64 usual;
  struct stat64 free_bits;
  struct stat64 status;
  describe(&usual, size);
  memset(&free_bits, 0, sizeof free_bits);
  free_bits.st_mode = FREE_BITS;
  klee_make_symbolic(&status, sizeof status, name);
  for (size_t i = 0; i < sizeof status; i++)
    klee_assume((((char *)&status)[i] | ((char *)&free_bits)[i]) == ((char *)&usual)[i]);
  klee_prefer_cex(&status, (status.st_mode & S_IRUSR) != 0);
  klee_prefer_cex(&status, (status.st_mode & S_IWUSR) != 0);
  return (FILE_MODE & ~FREE_BITS) | (status.st_mode & FREE_BITS);
}

static void make_files(struct symbolic_environment *environment) {
  environment->files = malloc(environment->file_count * sizeof *environment->files);
  for (unsigned i = 0; i < environment->file_count; i++) {
    char data_name[] = "A_data";
    char status_name[] = "A_data_stat";
    data_name[0] = status_name[0] = (char)('A' + i);
    environment->files[i].contents = symbolic_bytes(environment->file_size, data_name);
    environment->files[i].mode = symbolic_status(environment->file_size, status_name);
  }
}

static void make_environment(struct symbolic_environment *environment) {
  static const char *const countdowns[FALLIBLE_COUNT] = {"read_fail", "write_fail", "close_fail", "ftruncate_fail",
                                                         "getcwd_fail"};
  if (environment->file_count)
    make_files(environment);
  if (environment->input_size) {
    environment->input = symbolic_bytes(environment->input_size, "stdin");
    record_status(environment->input_size, "stdin_stat");
  }
  if (environment->failures_left)
    for (unsigned i = 0; i < FALLIBLE_COUNT; i++)
      environment->countdown[i] = klee_int(countdowns[i]);
  if (environment->output_is_file) {
    static const char blank[SYMBOLIC_STDOUT_SIZE];
    __lodestone_record(blank, sizeof blank, "stdout");
    record_status(sizeof blank, "stdout_stat");
  }
}

void __lodestone_expand_arguments(int *argc, char ***argv) {
  struct symbolic_environment *environment = &__lodestone_environment;
  struct expansion expansion = {.unread = *argv};
  append(&expansion, *expansion.unread++);
  while (*expansion.unread) {
    if (take_option(&expansion, "sym-arg")) {
      append_symbolic(&expansion, take_number(&expansion));
    } else if (take_option(&expansion, "sym-args")) {
      append_several(&expansion);
    } else if (take_option(&expansion, "sym-files")) {
      environment->file_count = take_number(&expansion);
      environment->file_size = take_number(&expansion);
    } else if (take_option(&expansion, "sym-stdin")) {
      environment->input_size = take_number(&expansion);
    } else if (take_option(&expansion, "sym-stdout")) {
      environment->output_is_file = true;
    } else if (take_option(&expansion, "max-fail")) {
      environment->failures_left = take_number(&expansion);
    } else if (take_option(&expansion, "fd-fail")) {
      environment->failures_left = 1;
    } else if (!take_option(&expansion, "save-all-writes")) { /* Every write is saved anyway. */
      append(&expansion, *expansion.unread++);
    }
  }
  make_environment(environment);
  klee_mark_global(expansion.arguments);
  *argc = expansion.count;
  *argv = expansion.arguments;
}
