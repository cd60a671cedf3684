/* Environment variables. As in glibc, a string that setenv made is never freed: the program may still hold it. */
#include <engine.h>
#include <errno.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>

static char **find(const char *name, size_t length) {
  for (char **variable = environ; variable && *variable; variable++)
    if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
      return variable;
  return NULL;
}

char *getenv(const char *name) {
  size_t length = strlen(name);
  char **variable = length ? find(name, length) : NULL;
  return variable ? *variable + length + 1 : NULL;
}
ALIAS(secure_getenv, getenv);

static void define(char *definition, size_t name_length) {
  static char **own_table;
  char **variable = find(definition, name_length);
  if (variable) {
    *variable = definition;
    return;
  }
  size_t count = 0;
  while (environ && environ[count])
    count++;
  char **table = calloc(count + 2, sizeof *table);
  if (count)
    memcpy(table, environ, count * sizeof *table);
  table[count] = definition;
  free(own_table);
  environ = own_table = table;
}

static bool is_valid_name(const char *name) { return name && *name && !strchr(name, '='); }

int setenv(const char *name, const char *value, int replace) {
  if (!is_valid_name(name))
    return __fail(EINVAL);
  size_t length = strlen(name);
  if (!replace && find(name, length))
    return 0;
  char *definition = malloc(length + strlen(value) + 2);
  klee_mark_global(definition);
  stpcpy(stpcpy(stpcpy(definition, name), "="), value);
  define(definition, length);
  return 0;
}

int unsetenv(const char *name) {
  if (!is_valid_name(name))
    return __fail(EINVAL);
  for (char **variable; (variable = find(name, strlen(name)));)
    for (; *variable; variable++)
      *variable = variable[1];
  return 0;
}

int putenv(char *definition) {
  const char *equals = strchr(definition, '=');
  if (!equals)
    return unsetenv(definition);
  define(definition, (size_t)(equals - definition));
  return 0;
}

int clearenv(void) {
  environ = NULL;
  return 0;
}
