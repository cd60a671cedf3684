/* From the engine's first call to the program's entry point. */
#include <outside.h>
#include <process.h>
#include <stdlib.h>

char **environ;
ALIAS(__environ, environ);
char *program_invocation_name, *program_invocation_short_name;
ALIAS(__progname_full, program_invocation_name);
ALIAS(__progname, program_invocation_short_name);

typedef int entry_point(int argc, char **argv, char **envp);
typedef int fuzz_target(const uint8_t *data, size_t size);

__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

static void name_program(char *path) {
  program_invocation_name = path;
  program_invocation_short_name = path;
  for (; *path; path++)
    if (*path == '/')
      program_invocation_short_name = path + 1;
}

static void prepare(int *argc, char ***argv, char **envp) {
  environ = envp;
  if (*argc > 0)
    name_program(**argv);
  if (*argc > 1 || *envp)
    __lodestone_expand_arguments(argc, argv);
  if (__lodestone_outside() & LISTS_ENVIRONMENT) {
    char **end = envp;
    while (*end)
      end++;
    __lodestone_vary(OF_ENVIRONMENT, "the environment, taken to hold only what --env sets", end, sizeof *end);
  }

  entry_point *constructor = (entry_point *)__lodestone_constructor(0);
  if (!constructor || __lodestone_restore_constructed())
    return;
  for (unsigned i = 1; constructor; constructor = (entry_point *)__lodestone_constructor(i++))
    constructor(*argc, *argv, envp);
  __lodestone_save_constructed();
}

void __lodestone_start(int argc, char **argv, char **envp) {
  prepare(&argc, &argv, envp);
  exit(((entry_point *)__lodestone_entry())(argc, argv, environ));
}

/* As in libFuzzer, the data is a heap block of exactly its size. A native replay asks for the same inputs. */
void __lodestone_start_fuzzer(int argc, char **argv, char **envp) {
  prepare(&argc, &argv, envp);
  if (LLVMFuzzerInitialize)
    LLVMFuzzerInitialize(&argc, &argv);
  uint32_t size;
  __lodestone_expect_length();
  klee_make_symbolic(&size, sizeof size, "fuzz_size");
  klee_assume(size <= __lodestone_max_length());
  uint8_t *data = malloc(size);
  klee_make_symbolic(data, size, "fuzz_data");
  __lodestone_lend(data);
  __lodestone_is_in_harness = true;
  ((fuzz_target *)__lodestone_entry())(data, size);
  __lodestone_is_in_harness = false;
  free(data);
  exit(0);
}
