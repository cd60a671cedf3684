#include <stddef.h>

int strcmp(const char *left, const char *right);
size_t strcspn(const char *text, const char *stops);
