/* Allocation beyond the engine's malloc, calloc, realloc and free. */
#include <engine.h>
#include <errno.h>
#include <stdlib.h>

int getpagesize(void);

void *memalign(size_t alignment, size_t size) {
  size_t power = 2 * sizeof(void *);
  while (power && power < alignment)
    power *= 2;
  void *block = power ? __lodestone_allocate_aligned(size, power) : NULL;
  if (!block)
    errno = power ? ENOMEM : EINVAL;
  return block;
}
ALIAS(aligned_alloc, memalign);

int posix_memalign(void **block, size_t alignment, size_t size) {
  if ((alignment < sizeof(void *)) | ((alignment & (alignment - 1)) != 0))
    return EINVAL;
  void *allocated = memalign(alignment, size);
  if (!allocated)
    return ENOMEM;
  *block = allocated;
  return 0;
}

void *valloc(size_t size) { return memalign((size_t)getpagesize(), size); }

void *reallocarray(void *block, size_t count, size_t size) {
  size_t total;
  if (!__builtin_mul_overflow(count, size, &total))
    return realloc(block, total);
  errno = ENOMEM;
  return NULL;
}

size_t malloc_usable_size(void *block) { return block ? klee_get_obj_size(block) : 0; }

int mallopt(int parameter, int value) { return 1; }

int malloc_trim(size_t padding) { return 0; }
