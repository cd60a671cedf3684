/* Allocation. A block and the word before it, which holds its size, take a power of two bytes, and a free block waits
 * on the list for that power. Replay cases lay out their objects in the same way. */
#include <engine.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER = sizeof(size_t), LEAST_POWER = 4, ALIGNMENT = 1 << LEAST_POWER, POWERS = 31 };

extern char __lodestone_heap_start[], __lodestone_ram_end[];

static void *free_blocks[POWERS];
static char *next_block = __lodestone_heap_start + ALIGNMENT;

static size_t *size_of(void *block) { return (size_t *)block - 1; }

/* POWERS if the size is too big. */
static unsigned power_for(size_t size) {
  unsigned power = LEAST_POWER;
  while (power < POWERS && (1U << power) - HEADER < size)
    power++;
  return power;
}

static void *fresh(size_t size, size_t alignment) {
  unsigned power = power_for(size);
  size_t padding = -(uintptr_t)next_block & (alignment - 1);
  if (power == POWERS || (1U << power) + padding > (size_t)(__lodestone_ram_end - next_block)) {
    errno = ENOMEM;
    return NULL;
  }
  char *block = next_block + padding;
  next_block = block + (1U << power);
  *size_of(block) = size;
  return block;
}

void *__lodestone_allocate_aligned(size_t size, size_t alignment) { return fresh(size, alignment); }

/* A program may bring an allocator of its own. */
#define REPLACEABLE __attribute__((weak))

REPLACEABLE void *malloc(size_t size) {
  unsigned power = power_for(size);
  if (power == POWERS || !free_blocks[power])
    return fresh(size, ALIGNMENT);
  void **block = free_blocks[power];
  free_blocks[power] = *block;
  *size_of(block) = size;
  return block;
}

REPLACEABLE void free(void *block) {
  if (!block)
    return;
  unsigned power = power_for(*size_of(block));
  *(void **)block = free_blocks[power];
  free_blocks[power] = block;
}

REPLACEABLE void *calloc(size_t count, size_t size) {
  size_t total;
  void *block = malloc(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
  return block ? memset(block, 0, total) : NULL;
}

REPLACEABLE void *realloc(void *block, size_t size) {
  if (block && size == 0) {
    free(block);
    return NULL;
  }
  void *moved = malloc(size);
  if (block && moved) {
    memcpy(moved, block, *size_of(block) < size ? *size_of(block) : size);
    free(block);
  }
  return moved;
}

size_t klee_get_obj_size(void *pointer) { return *size_of(pointer); }
