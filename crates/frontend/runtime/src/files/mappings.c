/* mmap, as a heap block of whole pages that holds a copy of the file. */
#include <files.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_SIZE = 4096, PROT_WRITE = 2, MAP_SHARED = 1, MAP_PRIVATE = 2, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20 };

#define MAP_FAILED ((void *)-1)

static struct mapping {
  struct mapping *older;
  char *pages;
  size_t size;
} *mappings;

static size_t whole_pages(size_t size) { return (size + PAGE_SIZE - 1) & ~(size_t)(PAGE_SIZE - 1); }

static void *refuse(int number) {
  errno = number;
  return MAP_FAILED;
}

void *mmap64(void *hint, size_t size, int protection, int flags, int descriptor, off64_t offset) {
  if (flags & MAP_FIXED)
    __lodestone_unsupported("mmap at a fixed address");
  if (size == 0 || offset % PAGE_SIZE != 0 || !(flags & (MAP_SHARED | MAP_PRIVATE)))
    return refuse(EINVAL);
  const struct node *node = NULL;
  if (!(flags & MAP_ANONYMOUS)) {
    const struct open_file *file = __lodestone_open_file(descriptor);
    if (!file)
      return MAP_FAILED;
    bool writes_through = (flags & MAP_SHARED) && (protection & PROT_WRITE);
    if (!can_read(file->flags) || (writes_through && !can_write(file->flags)))
      return refuse(EACCES);
    node = file->node;
    if (!S_ISREG(node->mode) && node->behaviour != ZERO_DEVICE)
      return refuse(ENODEV);
    if (writes_through || ((flags & MAP_SHARED) && node->writers))
      __lodestone_approximate("a shared mapping of a file that can change, taken as a copy");
  }

  size = each(whole_pages(size));
  char *pages = size ? __lodestone_allocate_aligned(size, PAGE_SIZE) : NULL;
  if (!pages)
    return refuse(ENOMEM);
  struct mapping *mapping = malloc(sizeof *mapping);
  *mapping = (struct mapping){mappings, pages, size};
  mappings = mapping;
  memset(pages, 0, size);
  if (node && (uint64_t)offset < node->size) {
    size_t start = (size_t)each(offset);
    memcpy(pages, node->data + start, least(size, node->size - start));
  }
  return pages;
}

void *mmap(void *hint, size_t size, int protection, int flags, int descriptor, off_t offset) {
  return mmap64(hint, size, protection, flags, descriptor, offset);
}

int munmap(void *pages, size_t size) {
  if (size == 0 || (uintptr_t)pages % PAGE_SIZE != 0)
    return __fail(EINVAL);
  uintptr_t start = (uintptr_t)pages;
  for (struct mapping **link = &mappings; *link; link = &(*link)->older) {
    struct mapping *mapping = *link;
    if (start >= (uintptr_t)mapping->pages + mapping->size || start + size <= (uintptr_t)mapping->pages)
      continue;
    if (pages != mapping->pages || whole_pages(size) != mapping->size)
      __lodestone_unsupported("munmap of anything but one whole mapping");
    *link = mapping->older;
    free(mapping->pages);
    free(mapping);
    break;
  }
  return 0;
}

int madvise(void *pages, size_t size, int advice) {
  enum { LAST_MERE_HINT = 3 };
  if (advice > LAST_MERE_HINT)
    __lodestone_unsupported("this advice of madvise");
  return 0;
}

int getpagesize(void) { return PAGE_SIZE; }
