/* Sorting and searching. qsort is a merge sort that compares in the same order as glibc's, so that equal items, and
 * the calls of a comparison with side effects, come out as they do in a native run. */
#include <engine.h>
#include <stdlib.h>
#include <string.h>

struct sort {
  size_t size;
  int (*compare)(const void *, const void *, void *);
  void *context;
  char *scratch;
};

static void merge_sort(const struct sort *sort, char *items, size_t count) {
  if (count < 2)
    return;
  size_t size = sort->size;
  char *middle = items + count / 2 * size;
  char *end = items + count * size;
  merge_sort(sort, items, count / 2);
  merge_sort(sort, middle, count - count / 2);

  char *left = items;
  char *right = middle;
  char *out = sort->scratch;
  for (; left < middle && right < end; out += size) {
    if (sort->compare(left, right, sort->context) <= 0) {
      memcpy(out, left, size);
      left += size;
    } else {
      memcpy(out, right, size);
      right += size;
    }
  }
  /* What remains of the right half is already in place. */
  memcpy(out, left, (size_t)(middle - left));
  memcpy(items, sort->scratch, (size_t)(right - items));
}

void qsort_r(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
             void *context) {
  if (count < 2)
    return;
  check_readable(items, count * size);
  count = each(count);
  size = each(size);
  struct sort sort = {size, compare, context, malloc(count * size)};
  merge_sort(&sort, items, count);
  free(sort.scratch);
}

/* The engine lets a function ignore an extra argument. */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  qsort_r(items, count, size, (int (*)(const void *, const void *, void *))(void (*)(void))compare, NULL);
}

void *bsearch(const void *key, const void *items, size_t count, size_t size,
              int (*compare)(const void *, const void *)) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    const char *item = (const char *)items + middle * size;
    int order = compare(key, item);
    if (order == 0)
      return (void *)item;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}
