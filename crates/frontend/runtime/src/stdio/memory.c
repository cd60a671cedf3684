/* Streams on the program's own functions, or on memory. */
#include <stdlib.h>
#include <stream.h>
#include <string.h>

FILE *fopencookie(void *cookie, const char *mode, struct stream_device device) {
  int flags = __lodestone_open_flags(mode);
  if (flags < 0)
    return NULL;
  FILE *stream = __lodestone_new_stream(-1, flags);
  stream->device = memcpy(malloc(sizeof device), &device, sizeof device);
  stream->cookie = cookie;
  return stream;
}

struct memory {
  char *bytes;
  size_t capacity, length, position;
  bool appends, owned;
  /* Where a growing stream publishes its buffer; null for one of fixed size. */
  char **published_bytes;
  size_t *published_length;
};

static ssize_t read_memory(void *cookie, char *buffer, size_t size) {
  struct memory *memory = cookie;
  if (memory->position >= memory->length)
    return 0;
  size = each(least(size, memory->length - memory->position));
  memcpy(buffer, memory->bytes + memory->position, size);
  memory->position += size;
  return (ssize_t)size;
}

static ssize_t write_fixed(void *cookie, const char *buffer, size_t size) {
  struct memory *memory = cookie;
  if (memory->appends)
    memory->position = memory->length;
  if (memory->position >= memory->capacity) {
    errno = ENOSPC;
    return 0;
  }
  size = least(size, memory->capacity - memory->position);
  memcpy(memory->bytes + memory->position, buffer, size);
  memory->position += size;
  if (memory->position > memory->length) {
    memory->length = memory->position;
    if (memory->length < memory->capacity || !memory->appends)
      memory->bytes[least(memory->length, memory->capacity - 1)] = 0;
  }
  return (ssize_t)size;
}

/* Moves a growing stream to `position`, zero-filling up to it and one byte beyond. */
static void reach(struct memory *memory, size_t position) {
  if (position >= memory->capacity) {
    size_t capacity = 2 * position + 1;
    memory->bytes = realloc(memory->bytes, capacity);
    memset(memory->bytes + memory->capacity, 0, capacity - memory->capacity);
    memory->capacity = capacity;
  }
  memory->length = greatest(memory->length, position);
  *memory->published_bytes = memory->bytes;
  *memory->published_length = memory->position = position;
}

static ssize_t write_growing(void *cookie, const char *buffer, size_t size) {
  struct memory *memory = cookie;
  reach(memory, memory->position + size);
  memcpy(memory->bytes + memory->position - size, buffer, size);
  return (ssize_t)size;
}

static int seek_memory(void *cookie, off64_t *offset, int whence) {
  struct memory *memory = cookie;
  if (whence != SEEK_SET)
    *offset += (off64_t)(whence == SEEK_CUR ? memory->position : memory->length);
  if (*offset < 0 || (!memory->published_bytes && *offset > (off64_t)memory->capacity))
    return __fail(EINVAL);
  memory->position = (size_t)each(*offset);
  if (memory->published_bytes)
    reach(memory, memory->position);
  return 0;
}

static int close_memory(void *cookie) {
  struct memory *memory = cookie;
  if (memory->published_bytes)
    memory->bytes[memory->position] = 0;
  if (memory->owned)
    free(memory->bytes);
  free(memory);
  return 0;
}

FILE *fmemopen(void *buffer, size_t size, const char *mode) {
  if (__lodestone_open_flags(mode) < 0)
    return NULL;
  struct memory *memory = malloc(sizeof *memory);
  *memory = (struct memory){.bytes = buffer ? buffer : calloc(1, size), .capacity = size, .owned = !buffer};
  if (*mode == 'r') {
    memory->length = size;
  } else if (*mode == 'a') {
    memory->appends = true;
    memory->position = memory->length = strnlen(memory->bytes, size);
  } else if (mode[1] == '+' && size) {
    memory->bytes[0] = 0;
  }
  return fopencookie(memory, mode, (struct stream_device){read_memory, write_fixed, seek_memory, close_memory});
}

FILE *open_memstream(char **bytes, size_t *length) {
  struct memory *memory = malloc(sizeof *memory);
  *memory = (struct memory){.published_bytes = bytes, .published_length = length};
  reach(memory, 0);
  return fopencookie(memory, "w", (struct stream_device){NULL, write_growing, seek_memory, close_memory});
}
