/* Drivers for the strings and tables of the Apache Portable Runtime. */
#include "apr_cstr.h"
#include "apr_fnmatch.h"
#include "apr_lib.h"
#include "apr_strings.h"
#include "apr_tables.h"
#include "driver.h"

static apr_pool_t *new_pool(void) {
  apr_pool_t *pool;
  apr_pool_initialize();
  apr_pool_create(&pool, NULL);
  return pool;
}

static intptr_t drive_name_get(void) {
  const char *path = symbolic_string();
  return apr_filepath_name_get(path) - path;
}

static intptr_t drive_count_newlines(void) { return apr_cstr_count_newlines(symbolic_string()); }

/* Splits a setting into its name and its value. */
static intptr_t drive_strtok(void) {
  char *rest;
  char *name = apr_strtok(symbolic_string(), "= ", &rest);
  char *value = name ? apr_strtok(NULL, "= ", &rest) : NULL;
  return value ? value - name : -1;
}

static intptr_t drive_casecmp(void) {
  const char *left = symbolic_string();
  const char *right = symbolic_string();
  return apr_cstr_casecmp(left, right);
}

static intptr_t drive_table_get(void) {
  apr_table_t *headers = apr_table_make(new_pool(), 4);
  apr_table_set(headers, "Host", "example.org");
  apr_table_set(headers, "Content-Type", "text/plain");
  apr_table_set(headers, "Content-Length", "0");
  return apr_table_get(headers, symbolic_string()) != NULL;
}

static intptr_t drive_cpystrn(void) {
  static char copy[CAPACITY];
  return apr_cpystrn(copy, symbolic_string(), sizeof copy) - copy;
}

static intptr_t drive_fnmatch(void) {
  return apr_fnmatch("*/*.[ch]", symbolic_string(), APR_FNM_PATHNAME);
}

static intptr_t drive_tokenize_to_argv(void) {
  apr_pool_t *pool = new_pool();
  char **words;
  apr_tokenize_to_argv(symbolic_string(), &words, pool);
  return words[0] != NULL;
}
