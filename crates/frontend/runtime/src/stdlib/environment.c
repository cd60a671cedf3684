/* Environment variables. As in glibc, a string that setenv made is never freed: the program may still hold it. */
#include <errno.h>
#include <outside.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>

/* The variables that the program has removed, and whether it has removed them all. */
static struct removed {
  struct removed *earlier;
  char name[];
} *removed;
static bool is_cleared;

/* The null pointer at the end may be an assumption, on which the library must not rely. */
static bool is_end(char **variable) { return !__lodestone_example((uintptr_t)*variable); }

static char **find(const char *name, size_t length) {
  for (char **variable = environ; variable && !is_end(variable); variable++)
    if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
      return variable;
  return NULL;
}

static bool is_known_to_be_unset(const char *name) {
  if (is_cleared || !(__lodestone_outside() & STRICT) || __lodestone_is_declared_unset(name))
    return true;
  /* These belong to `cargo fuzz` and to the size of stacks, and not to the program. */
  if (strcmp(name, "RUST_LIBFUZZER_DEBUG_PATH") == 0 || strcmp(name, "RUST_MIN_STACK") == 0)
    return true;
  const struct removed *variable = removed;
  while (variable && strcmp(variable->name, name) != 0)
    variable = variable->earlier;
  return variable;
}

char *__lodestone_variable(const char *name, bool *is_known) {
  size_t length = strlen(name);
  char **variable = length ? find(name, length) : NULL;
  if (is_known)
    *is_known = variable || length == 0 || is_known_to_be_unset(name);
  return variable ? *variable + length + 1 : NULL;
}

char *getenv(const char *name) {
  bool is_known;
  char *value = __lodestone_variable(name, &is_known);
  if (!is_known && __lodestone_result_used())
    __lodestone_assumption(OF_ENVIRONMENT, "the variable %, taken to be unset", name);
  return value;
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
  while (environ && !is_end(environ + count))
    count++;
  char **table = calloc(count + 2, sizeof *table);
  if (count)
    memcpy(table, environ, count * sizeof *table);
  table[count] = definition;
  table[count + 1] = environ ? environ[count] : NULL;
  free(own_table);
  environ = own_table = table;
}

static bool is_valid_name(const char *name) { return name && *name && !strchr(name, '='); }

int setenv(const char *name, const char *value, int replace) {
  if (!is_valid_name(name))
    return __fail(EINVAL);
  size_t length = strlen(name);
  if (!replace && getenv(name))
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
    for (; !is_end(variable); variable++)
      *variable = variable[1];
  if (!is_known_to_be_unset(name)) {
    struct removed *variable = malloc(sizeof *variable + strlen(name) + 1);
    variable->earlier = removed;
    strcpy(variable->name, name);
    removed = variable;
  }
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
  is_cleared = true;
  return 0;
}
