/* eventfd. The counter is its node's size. */
#include <files.h>
#include <string.h>

/* Linux's limit, which a 32-bit program's counter falls short of. */
#define FULL (UINT64_MAX - 1)

static int counter_readiness(const struct node *node) {
  uint64_t count = node->size;
  return (count < FULL ? WRITABLE : 0) | (count ? READABLE : 0);
}

static ssize_t read_counter(int descriptor, struct node *node, void *buffer, size_t size, bool is_direct) {
  if (size < sizeof(uint64_t) || !__lodestone_await_input(descriptor, true))
    return size < sizeof(uint64_t) ? __fail(EINVAL) : -1;
  uint64_t taken = node->number ? 1 : node->size;
  node->size -= (size_t)taken;
  memcpy(buffer, &taken, sizeof taken);
  return sizeof taken;
}

static ssize_t read_counter_pieces(int descriptor, struct node *node, const struct iovec *pieces, size_t count, bool is_direct) {
  uint64_t taken;
  ssize_t size = read_counter(descriptor, node, &taken, __lodestone_total_size(pieces, count), is_direct);
  if (size > 0)
    __lodestone_scatter(pieces, (char *)&taken, sizeof taken);
  return size;
}

static ssize_t add_to_counter(struct node *node, const void *buffer, size_t size) {
  uint64_t more;
  if (size < sizeof more)
    return __fail(EINVAL);
  memcpy(&more, buffer, sizeof more);
  if (more == UINT64_MAX)
    return __fail(EINVAL);
  if (more > least(FULL, (uint64_t)SIZE_MAX) - node->size)
    __lodestone_unsupported("adding more to an eventfd than it has room for");
  node->size += (size_t)more;
  __lodestone_announce(node);
  return sizeof more;
}

int eventfd(unsigned count, int flags) {
  static const struct operations of_counter = {
      .readiness = counter_readiness, .read = read_counter, .write = add_to_counter, .read_pieces = read_counter_pieces};
  struct node *node = __lodestone_new_node(0600);
  node->operations = &of_counter;
  node->size = count;
  node->number = flags & 1;
  return __lodestone_open_node(node, O_RDWR | (flags & (O_CLOEXEC | O_NONBLOCK)));
}
