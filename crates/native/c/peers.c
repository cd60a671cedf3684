/* Plays a test's peer, and the network between the program's own sockets. This file follows schedule.c and failures.c.
 *
 * The sandbox allows no network. So each socket is one end of a pair of Unix sockets, and we hold the other. Reading,
 * writing and waiting are then the kernel's own. The rules for addresses and peers are those of the C runtime. */
#include <arpa/inet.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { OUR_DESCRIPTORS = 600, MOST_SOCKETS = 200, MOST_QUEUED = 64, PEER_PORT = 40000, FIRST_FREE_PORT = 49152 };

struct address {
  union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    struct sockaddr_un local;
  };
  socklen_t size;
};

static struct endpoint {
  /* Of the program's end. Zero for a free entry. */
  ino_t inode;
  /* Our end, unless another of the program's sockets has it. */
  int ours;
  int family, type;
  enum { FRESH, LISTENING, CONNECTED } state;
  int is_paired, had_short_read, was_just_visited, tells_destination, has_time_limit, awaits_bytes, was_reset;
  struct address local, remote;
  /* The connections that wait to be accepted, or else the sources of the datagrams that wait to be read. */
  struct queued {
    int descriptor;
    struct address source;
  } queue[MOST_QUEUED];
  int queued;
} endpoints[MOST_SOCKETS];

static int fail(int error) {
  errno = error;
  return -1;
}

static struct endpoint *endpoint_of(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) < 0)
    return NULL;
  for (struct endpoint *it = endpoints; S_ISSOCK(status.st_mode) && it < endpoints + MOST_SOCKETS; it++)
    if (it->inode == status.st_ino)
      return it;
  errno = ENOTSOCK;
  return NULL;
}

static int out_of_the_way(int descriptor) {
  int moved = fcntl(descriptor, F_DUPFD, OUR_DESCRIPTORS);
  require(moved >= 0, "fcntl");
  close(descriptor);
  return moved;
}

/* A socket can be closed in ways that we do not see, such as fclose, so we look for those that no descriptor has. */
static void free_closed_endpoints(void) {
  char is_held[MOST_SOCKETS] = {0};
  for (int descriptor = 0; descriptor < OUR_DESCRIPTORS + 2 * MOST_SOCKETS; descriptor++) {
    const struct endpoint *it = endpoint_of(descriptor);
    if (it)
      is_held[it - endpoints] = 1;
  }
  for (struct endpoint *it = endpoints; it < endpoints + MOST_SOCKETS; it++) {
    if (is_held[it - endpoints])
      continue;
    while (it->queued > 0)
      close(it->queue[--it->queued].descriptor);
    close(it->ours);
    it->inode = 0;
  }
}

static struct endpoint *free_endpoint(void) {
  for (struct endpoint *it = endpoints; it < endpoints + MOST_SOCKETS; it++)
    if (!it->inode)
      return it;
  return NULL;
}

static struct endpoint *add_endpoint(int descriptor, int ours, int family, int type) {
  if (!free_endpoint())
    free_closed_endpoints();
  struct endpoint *it = free_endpoint();
  require(it != NULL, "too many sockets");
  struct stat status;
  require(fstat(descriptor, &status) == 0, "fstat");
  *it = (struct endpoint){.inode = status.st_ino, .ours = ours, .family = family, .type = type};
  return it;
}

static int is_open(const struct endpoint *it) {
  struct pollfd ours = {it->ours, 0, 0};
  return it->inode && poll(&ours, 1, 0) == 0;
}

static void make_pair(int type, int ends[2]) {
  int kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  type += (kind == SOCK_STREAM ? kind : SOCK_SEQPACKET) - kind;
#ifdef __i386__
  /* glibc would pass the arguments in memory, where the sandbox cannot check them. */
  require(syscall(SYS_socketpair, AF_UNIX, type, 0, ends) == 0, "socketpair");
#else
  require(socketpair(AF_UNIX, type, 0, ends) == 0, "socketpair");
#endif
}

static socklen_t size_for(int family) { return family == AF_INET ? 16 : family == AF_INET6 ? 28 : 2; }

static struct address loopback(int family, int port) {
  struct address address = {.any.sa_family = (sa_family_t)family, .size = size_for(family)};
  if (family == AF_INET)
    address.four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (family == AF_INET6)
    address.six.sin6_addr = in6addr_loopback;
  if (family != AF_UNIX)
    address.four.sin_port = htons((uint16_t)port);
  return address;
}

static int take_address(struct address *address, const struct sockaddr *given, socklen_t size) {
  memset(address, 0, sizeof *address);
  if (size < 2 || size > 128)
    return fail(EINVAL);
  memcpy(address, given, size < sizeof address->local ? size : sizeof address->local);
  int family = address->any.sa_family;
  if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
    return fail(EAFNOSUPPORT);
  char *path = address->local.sun_path;
  address->size = family != AF_UNIX ? size_for(family) : *path ? 3 + (socklen_t)strnlen(path, 108) : size < 110 ? size : 110;
  return size < size_for(family) ? fail(EINVAL) : 0;
}

static void give_address(const struct address *address, struct sockaddr *room, socklen_t *size) {
  if (room && size) {
    memcpy(room, address, *size < address->size ? *size : address->size);
    *size = address->size;
  }
}

static struct endpoint *holder(int type, const struct address *address, int must_receive) {
  int is_unix = address->any.sa_family == AF_UNIX;
  for (struct endpoint *it = endpoints + MOST_SOCKETS - 1; it >= endpoints; it--) {
    const struct address *own = &it->local;
    int fits = must_receive ? (own->any.sa_family == AF_UNIX) == is_unix && (type == SOCK_DGRAM || it->state == LISTENING)
                            : own->any.sa_family == address->any.sa_family && (type == SOCK_DGRAM || it->state != CONNECTED);
    int is_same = is_unix ? own->size == address->size && memcmp(own, address, own->size - (own->size > 0)) == 0
                          : own->four.sin_port == address->four.sin_port;
    if (it->type == type && own->size > 2 && fits && is_same && is_open(it))
      return it;
  }
  return NULL;
}

static void choose_port(const struct endpoint *it, struct address *address) {
  uint16_t port = FIRST_FREE_PORT;
  do
    address->four.sin_port = htons(port++);
  while (holder(it->type, address, 0));
}

static void give_name(struct endpoint *it) {
  struct address address = loopback(it->family, 0);
  if (it->local.size == 0 && it->family != AF_UNIX)
    choose_port(it, &address);
  if (it->local.size == 0)
    it->local = address;
}

static void enqueue(struct endpoint *it, int descriptor, const struct address *source, const void *bytes, size_t size) {
  require(it->queued < MOST_QUEUED && send(it->ours, bytes, size, MSG_NOSIGNAL) >= 0, "too many connections or datagrams");
  it->queue[it->queued++] = (struct queued){descriptor, *source};
}

static struct queued dequeue(struct endpoint *it) {
  struct queued first = it->queue[0];
  if (it->queued > 0)
    memmove(it->queue, it->queue + 1, (size_t)--it->queued * sizeof first);
  return first;
}

static void bring_bytes(struct endpoint *it, const struct address *source) {
  static char bytes[PEER_SIZE + 1];
  size_t size = LENGTHS_VARY ? (size_t)klee_range(0, PEER_SIZE + 1, "socket_data_length") : PEER_SIZE;
  klee_make_symbolic(bytes, PEER_SIZE, "socket_data");
  if (it->type == SOCK_DGRAM)
    enqueue(it, -1, source, bytes, size);
  else
    require(write(it->ours, bytes, size) == (ssize_t)size && shutdown(it->ours, SHUT_WR) == 0, "write");
}

static struct endpoint *add_connection(struct endpoint *listener, int descriptor, int ours, const struct address *source) {
  struct endpoint *it = add_endpoint(descriptor, ours, listener->family, listener->type);
  it->state = CONNECTED;
  it->local = listener->family == AF_UNIX ? listener->local : loopback(listener->family, ntohs(listener->local.four.sin_port));
  it->remote = *source;
  enqueue(listener, descriptor, source, "c", 1);
  return it;
}

static void send_now_or_later(struct endpoint *it) {
  unsigned char is_late = 0;
  klee_make_symbolic(&is_late, 1, "peer is late");
  it->awaits_bytes = is_late != 0;
  if (!is_late)
    bring_bytes(it, &it->remote);
}

static void visit(struct endpoint *it) {
  struct address peer = it->remote.size ? it->remote : loopback(it->family, PEER_PORT);
  it->was_just_visited = 1;
  if (it->state == LISTENING) {
    int ends[2];
    make_pair(it->type, ends);
    send_now_or_later(add_connection(it, out_of_the_way(ends[0]), out_of_the_way(ends[1]), &peer));
  } else {
    it->awaits_bytes = 0;
    bring_bytes(it, &peer);
  }
}

static struct endpoint *visited(const struct pollfd *one, int timeout) {
  struct endpoint *it = one->events & POLLIN ? endpoint_of(one->fd) : NULL;
  int is_open_to_peers = it && (it->state == LISTENING || it->awaits_bytes || (it->type == SOCK_DGRAM && it->local.size > 0 && !it->is_paired));
  return is_open_to_peers && (timeout != 0 || !it->was_just_visited) ? it : NULL;
}

/* For descriptors of which none is ready. Says whether to look again. */
static int wait_for(struct pollfd *watched, size_t count, int timeout) {
  enum { TIME_OUT = 1, FIRST_DESCRIPTOR };
  int expects_peer = 0;
  for (size_t i = 0; i < count; i++)
    expects_peer |= visited(&watched[i], timeout) != NULL;
  unsigned char peer = 0;
  if (expects_peer && HAS_PEERS)
    klee_make_symbolic(&peer, 1, "peer");
  for (size_t i = 0; peer >= FIRST_DESCRIPTOR && i < count; i++) {
    if (peer == watched[i].fd + FIRST_DESCRIPTOR && visited(&watched[i], timeout)) {
      visit(visited(&watched[i], timeout));
      return 1;
    }
  }
  if (peer == TIME_OUT && timeout >= 0)
    return 0;
  if (expects_peer && threading == ONE_THREAD && (HAS_PEERS || timeout < 0))
    _exit(0);
  for (size_t i = 0; i < count; i++)
    if (visited(&watched[i], -1))
      visited(&watched[i], -1)->was_just_visited = 0;
  if (timeout == 0 || (timeout > 0 && threading == ONE_THREAD))
    return 0;
  idle_threads += expects_peer;
  if (!operation())
    poll(watched, count, -1);
  idle_threads -= expects_peer;
  return timeout < 0 || is_recorded("woken in time");
}

static int await_input(int descriptor, int may_block) {
  struct pollfd one = {descriptor, POLLIN, 0};
  const struct endpoint *it = endpoint_of(descriptor);
  while (poll(&one, 1, 0) == 0)
    if (!wait_for(&one, 1, !may_block || (fcntl(descriptor, F_GETFL) & O_NONBLOCK) ? 0 : it && it->has_time_limit ? 1 : -1))
      return fail(EAGAIN) == 0;
  return 1;
}

/* The pipe of standard output and error is not one. */
static int is_channel(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 && status.st_ino != output_inode &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || (status.st_mode & S_IFMT) == 0);
}
