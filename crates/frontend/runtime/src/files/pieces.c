/* Reading and writing with several buffers in one call. */
#include <files.h>
#include <scheduler.h>
#include <string.h>
#include <unistd.h>

size_t __lodestone_total_size(const struct iovec *pieces, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; i++)
    total += each(pieces[i].size);
  return total;
}

void __lodestone_scatter(const struct iovec *pieces, const char *bytes, size_t size) {
  for (size_t done = 0; done < size; done += pieces++->size)
    memcpy(pieces->base, bytes + done, least(pieces->size, size - done));
}

static ssize_t transfer_pieces(int descriptor, const struct iovec *pieces, int count, bool writing, bool is_direct) {
  enum { MOST_PIECES = 1024 };
  struct open_file *file = __lodestone_open_file(descriptor);
  if (file && is_channel(file->node)) {
    __lodestone_begin_transfer(is_direct);
    file = __lodestone_open_file(descriptor);
  }
  if (!file || !(writing ? can_write(file->flags) : can_read(file->flags)))
    return __fail(EBADF);
  if (!between(count, 0, MOST_PIECES))
    return __fail(EINVAL);
  const struct operations *operations = file->node->operations;
  if (operations && writing && operations->write_pieces)
    return operations->write_pieces(file->node, pieces, (size_t)count);
  /* This comes after write_pieces, where the sizes may stay symbolic. */
  if (operations && __lodestone_total_size(pieces, (size_t)count) == 0)
    return 0;
  if (operations && !writing && operations->read_pieces)
    return operations->read_pieces(descriptor, file->node, pieces, (size_t)count, is_direct);
  ssize_t total = 0;
  for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
    /* A read of a pipe waits only for its first byte. */
    if (!writing && is_channel(file->node) && total > 0 && file->node->size == 0)
      break;
    ssize_t moved = writing ? write(descriptor, piece->base, piece->size) : read(descriptor, piece->base, piece->size);
    if (moved < 0)
      return total ? total : -1;
    total += moved;
    if ((size_t)moved < piece->size)
      break;
  }
  return total;
}

ssize_t readv(int descriptor, const struct iovec *pieces, int count) {
  return transfer_pieces(descriptor, pieces, count, false, DIRECT);
}

ssize_t writev(int descriptor, const struct iovec *pieces, int count) {
  return transfer_pieces(descriptor, pieces, count, true, DIRECT);
}
