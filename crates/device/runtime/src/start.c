/* From the input file in the board's memory to main, and the ways out again. */
#include <board.h>
#include <engine.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>

/* The bytes are followed by a null byte, and then by as many as reach a whole word. */
struct record {
  uint32_t size;
  char bytes[];
};

/* The records are the arguments, standard input, each file's name and contents, and the objects. */
struct input {
  uint32_t magic, arguments, files, objects;
};

enum { MAGIC = 'L' | 'D' << 8 | 'I' << 16 | '1' << 24 };

typedef void hook(int argc, char **argv, char **envp);

extern char __lodestone_input_start[], __lodestone_input_end[];
extern hook *__init_array_start[], *__init_array_end[];
extern void *__fini_array_start[], *__fini_array_end[];
int main(int argc, char **argv, char **envp);

struct symbolic_environment __lodestone_environment;
static char *no_variables[1];
char **environ = no_variables;
char *program_invocation_name = "", *program_invocation_short_name = "";

static struct record *files, *next_object;
static unsigned file_count, objects_left;

static struct record *skip(struct record *record, unsigned count) {
  for (; count; count--)
    record = (struct record *)(record->bytes + (record->size & ~3U) + 4);
  return record;
}

_Noreturn void __lodestone_start(void) {
  board_start(__lodestone_input_start, (size_t)(__lodestone_input_end - __lodestone_input_start));
  struct input *input = (struct input *)__lodestone_input_start;
  if (input->magic != MAGIC)
    board_fault("finds no input file in the board's INPUT region");
  struct record *record = (struct record *)(input + 1);
  int argc = (int)input->arguments;
  char *argv[argc + 1];
  for (int i = 0; i < argc; i++, record = skip(record, 1))
    argv[i] = record->bytes;
  argv[argc] = NULL;
  if (argc)
    program_invocation_name = program_invocation_short_name = argv[0];
  __lodestone_environment.input = (struct symbolic_file){record->bytes, record->size, 0100644};
  files = skip(record, 1);
  file_count = input->files;
  next_object = skip(files, 2 * file_count);
  objects_left = input->objects;

  for (hook **constructor = __init_array_start; constructor != __init_array_end; constructor++)
    (*constructor)(argc, argv, environ);
  exit(main(argc, argv, environ));
}

void *__lodestone_destructor(unsigned index) {
  unsigned count = (unsigned)(__fini_array_end - __fini_array_start);
  return index < count ? __fini_array_start[count - 1 - index] : NULL;
}

const char *__lodestone_host_file(unsigned index, const void **data, size_t *size) {
  if (index >= file_count)
    return NULL;
  struct record *name = skip(files, 2 * index);
  *data = skip(name, 1)->bytes;
  *size = skip(name, 1)->size;
  return name->bytes;
}

/* Takes the next object, or else the next bytes of standard input. What neither supplies is zero. */
void klee_make_symbolic(void *address, size_t size, const char *name) {
  struct symbolic_file *stream = &__lodestone_environment.input;
  size_t available = objects_left ? next_object->size : stream->size;
  size_t given = available < size ? available : size;
  memcpy(address, objects_left ? next_object->bytes : stream->contents, given);
  memset((char *)address + given, 0, size - given);
  if (objects_left) {
    objects_left--;
    next_object = skip(next_object, 1);
  } else {
    stream->contents += given;
    stream->size -= given;
  }
}

void __lodestone_output(int descriptor, const void *bytes, size_t size) { board_write(descriptor, bytes, size); }

_Noreturn void _Exit(int status) { board_exit(status); }
ALIAS(_exit, _Exit);
ALIAS(klee_silent_exit, _Exit);

_Noreturn void abort(void) { board_fault("aborts"); }
ALIAS(klee_abort, abort);

_Noreturn void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  board_fault("fails an assertion");
}

_Noreturn void klee_report_error(const char *file, int line, const char *message, const char *suffix) {
  board_fault("reports an error of its own");
}

_Noreturn void __lodestone_unsupported(const char *what) {
  static char message[128] = "needs what the device lacks: ";
  board_fault(strncat(message, what, sizeof message - strlen(message) - 1));
}
ALIAS(__lodestone_misuse, __lodestone_unsupported);

void klee_assume(uintptr_t condition) {
  if (!condition)
    board_fault("has an input that klee_assume excludes");
}
