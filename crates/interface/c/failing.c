/* The allocation of this number fails. That needs the linker's --wrap for each function below. */
static unsigned test_failing;

static int test_fails(void) {
  if (test_failing == 0)
    return 0;
  return --test_failing == 0;
}

void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
char *__real_strdup(const char *), *__real_strndup(const char *, size_t);
void *__wrap_malloc(size_t size) { return test_fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return test_fails() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *block, size_t size) { return test_fails() ? NULL : __real_realloc(block, size); }
char *__wrap_strdup(const char *text) { return test_fails() ? NULL : __real_strdup(text); }
char *__wrap_strndup(const char *text, size_t size) { return test_fails() ? NULL : __real_strndup(text, size); }
