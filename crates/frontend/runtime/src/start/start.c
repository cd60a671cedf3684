/* From the engine's first call to the program's entry point. */
#include <engine.h>
#include <process.h>
#include <stdlib.h>

char **environ;
ALIAS(__environ, environ);
char *program_invocation_name, *program_invocation_short_name;
ALIAS(__progname_full, program_invocation_name);
ALIAS(__progname, program_invocation_short_name);

typedef int entry_point(int argc, char **argv, char **envp);

static void name_program(char *path) {
  program_invocation_name = path;
  program_invocation_short_name = path;
  for (; *path; path++)
    if (*path == '/')
      program_invocation_short_name = path + 1;
}

void __lodestone_start(int argc, char **argv, char **envp) {
  environ = envp;
  if (argc > 0)
    name_program(argv[0]);
  if (argc > 1 || *envp)
    __lodestone_expand_arguments(&argc, &argv);

  entry_point *constructor;
  for (unsigned i = 0; (constructor = (entry_point *)__lodestone_constructor(i)); i++)
    constructor(argc, argv, envp);
  exit(((entry_point *)__lodestone_entry())(argc, argv, environ));
}
