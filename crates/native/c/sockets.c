/* Plays a test's peer, and the network between the program's own sockets. This file follows schedule.c and failures.c.
 *
 * The sandbox allows no network. So each socket is one end of a pair of Unix sockets, and we hold the other. Reading,
 * writing and waiting are then the kernel's own. The rules for addresses and peers are those of the C runtime. */
#include <arpa/inet.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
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

WEAK int __lodestone_wrap_socket(int family, int type, int protocol) {
  int kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC), ends[2];
  if ((family != AF_UNIX && family != AF_INET && family != AF_INET6) ||
      (kind != SOCK_STREAM && kind != SOCK_DGRAM && (kind != SOCK_SEQPACKET || family != AF_UNIX)))
    return fail(EAFNOSUPPORT);
  make_pair(type, ends);
  add_endpoint(ends[0], out_of_the_way(ends[1]), family, kind);
  return ends[0];
}

WEAK int __lodestone_wrap_socketpair(int family, int type, int protocol, int ends[2]) {
  if (family != AF_UNIX)
    return fail(ENOTSUP);
  make_pair(type, ends);
  for (int i = 0; i < 2; i++) {
    struct endpoint *it = add_endpoint(ends[i], -1, family, type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC));
    it->state = CONNECTED;
    it->is_paired = 1;
    it->local = it->remote = loopback(AF_UNIX, 0);
  }
  return 0;
}

static int make_file(const char *path) {
  int made = *path ? open(path, O_CREAT | O_EXCL | O_WRONLY, 0755) : -1;
  return made >= 0 ? close(made) == 0 : !*path || errno != EEXIST;
}

WEAK int __lodestone_wrap_bind(int descriptor, const struct sockaddr *given, socklen_t size) {
  operation();
  struct endpoint *it = endpoint_of(descriptor);
  struct address address;
  if (!it || take_address(&address, given, size) < 0)
    return -1;
  if (it->local.size > 0 || address.any.sa_family != it->family)
    return fail(it->local.size ? EINVAL : EAFNOSUPPORT);
  if (it->family != AF_UNIX && address.four.sin_port == 0)
    choose_port(it, &address);
  if (holder(it->type, &address, 0) || (it->family == AF_UNIX && !make_file(address.local.sun_path)))
    return fail(EADDRINUSE);
  it->local = address;
  return 0;
}

WEAK int __lodestone_wrap_listen(int descriptor, int backlog) {
  operation();
  struct endpoint *it = endpoint_of(descriptor);
  if (!it || it->type == SOCK_DGRAM || it->state == CONNECTED)
    return it ? fail(it->type == SOCK_DGRAM ? ENOTSUP : EINVAL) : -1;
  give_name(it);
  it->state = LISTENING;
  return 0;
}

WEAK int __lodestone_wrap_accept4(int descriptor, struct sockaddr *room, socklen_t *size, int flags) {
  operation();
  struct endpoint *it = endpoint_of(descriptor);
  if (it && it->state != LISTENING)
    return fail(EINVAL);
  if (!it || !await_input(descriptor, 1))
    return -1;
  if (it->state != LISTENING || read(descriptor, &(char){0}, 1) != 1)
    return fail(EINVAL);
  struct queued first = dequeue(it);
  give_address(&first.source, room, size);
  int accepted = fcntl(first.descriptor, flags & SOCK_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
  close(first.descriptor);
  fcntl(accepted, F_SETFL, flags & SOCK_NONBLOCK);
  return accepted;
}

WEAK int __lodestone_wrap_accept(int descriptor, struct sockaddr *room, socklen_t *size) {
  return __lodestone_wrap_accept4(descriptor, room, size, 0);
}

WEAK int __lodestone_wrap_connect(int descriptor, const struct sockaddr *given, socklen_t size) {
  operation();
  struct endpoint *it = endpoint_of(descriptor);
  struct address address;
  if (!it || take_address(&address, given, size) < 0)
    return -1;
  if (it->state != FRESH && it->type != SOCK_DGRAM)
    return fail(EISCONN);
  struct endpoint *listener = it->type == SOCK_DGRAM ? NULL : holder(it->type, &address, 1);
  if (!listener && it->type != SOCK_DGRAM && !HAS_PEERS)
    return fail(ECONNREFUSED);
  give_name(it);
  it->remote = listener ? listener->local : address;
  it->state = CONNECTED;
  if (listener) {
    add_connection(listener, it->ours, -1, &it->local)->is_paired = it->is_paired = 1;
    it->ours = -1;
  } else if (it->type != SOCK_DGRAM) {
    send_now_or_later(it);
  }
  return 0;
}

WEAK int __lodestone_wrap_shutdown(int descriptor, int how) {
  operation();
  struct endpoint *it = endpoint_of(descriptor);
  if (it && it->state == LISTENING) {
    it->state = how == SHUT_WR ? LISTENING : FRESH;
    return how == SHUT_WR ? 0 : shutdown(descriptor, SHUT_RD);
  }
  return it && it->state != CONNECTED ? fail(ENOTCONN) : shutdown(descriptor, how);
}

WEAK int __lodestone_wrap_getsockname(int descriptor, struct sockaddr *room, socklen_t *size) {
  const struct endpoint *it = endpoint_of(descriptor);
  if (it)
    give_address(it->local.size ? &it->local : &(struct address){.any.sa_family = (sa_family_t)it->family, .size = size_for(it->family)}, room, size);
  return it ? 0 : -1;
}

WEAK int __lodestone_wrap_getpeername(int descriptor, struct sockaddr *room, socklen_t *size) {
  const struct endpoint *it = endpoint_of(descriptor);
  if (!it || it->state != CONNECTED)
    return it ? fail(ENOTCONN) : -1;
  give_address(&it->remote, room, size);
  return 0;
}

WEAK int __lodestone_wrap_setsockopt(int descriptor, int level, int name, const void *value, socklen_t size) {
  klee_check_memory_access(value, size);
  struct endpoint *it = endpoint_of(descriptor);
  if (it && ((level == IPPROTO_IP && name == IP_PKTINFO) || (level == IPPROTO_IPV6 && name == IPV6_RECVPKTINFO)))
    it->tells_destination = size > 0 && *(const char *)value;
  if (it && level == SOL_SOCKET && name == SO_RCVTIMEO)
    it->has_time_limit = size >= sizeof(struct timeval) && timerisset((const struct timeval *)value);
  return it ? 0 : -1;
}

WEAK int __lodestone_wrap_getsockopt(int descriptor, int level, int name, void *value, socklen_t *size) {
  const struct endpoint *it = endpoint_of(descriptor);
  int answer = it && level == SOL_SOCKET && name == SO_TYPE ? it->type : 0;
  if (it)
    memcpy(value, &answer, *size = *size < sizeof answer ? *size : sizeof answer);
  return it ? 0 : -1;
}

static size_t shortened(struct endpoint *it, size_t size) {
  uint32_t count = 0;
  if (it->had_short_read || size < 2)
    return size;
  klee_make_symbolic(&count, sizeof count, "short read");
  it->had_short_read = count - 1 < size - 1;
  return it->had_short_read ? count : size;
}

/* The bytes pass through a block of ours, so that a sanitizer checks just those that the program gets. */
static ssize_t receive(int descriptor, void *buffer, size_t size, int flags, struct sockaddr *source, socklen_t *source_size) {
  struct endpoint *it = endpoint_of(descriptor);
  if (it && it->type != SOCK_DGRAM && it->state != CONNECTED)
    return fail(ENOTCONN);
  size_t done = 0;
  while (it && await_input(descriptor, !(flags & MSG_DONTWAIT))) {
    int queued = 0;
    require(ioctl(descriptor, FIONREAD, &queued) == 0, "ioctl");
    size_t count = (size_t)queued < size - done ? (size_t)queued : size - done;
    if (it->type == SOCK_STREAM && !(flags & MSG_WAITALL))
      count = shortened(it, count);
    char *bytes = malloc(count + 1);
    ssize_t whole = recv(descriptor, bytes, count, MSG_DONTWAIT | (flags & MSG_PEEK) | (it->type == SOCK_STREAM ? 0 : MSG_TRUNC));
    count = whole < 0 ? 0 : (size_t)whole < count ? (size_t)whole : count;
    memcpy((char *)buffer + done, bytes, count);
    free(bytes);
    done += count;
    if (it->type != SOCK_STREAM) {
      struct address from = it->is_paired ? it->remote : flags & MSG_PEEK ? it->queue[0].source : dequeue(it).source;
      give_address(&from, source, source_size);
      return flags & MSG_TRUNC ? whole : (ssize_t)count;
    }
    if (source && source_size)
      *source_size = 0;
    if (queued == 0 || done == size || (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
      return (ssize_t)done;
  }
  return done ? (ssize_t)done : -1;
}

WEAK ssize_t __lodestone_wrap_recvfrom(int descriptor, void *buffer, size_t size, int flags, struct sockaddr *source, socklen_t *source_size) {
  operation();
  return receive(descriptor, buffer, size, flags, source, source_size);
}

WEAK ssize_t __lodestone_wrap_recv(int descriptor, void *buffer, size_t size, int flags) {
  return __lodestone_wrap_recvfrom(descriptor, buffer, size, flags, NULL, NULL);
}

WEAK ssize_t __lodestone_wrap_sendto(int descriptor, const void *buffer, size_t size, int flags, const struct sockaddr *given, socklen_t given_size) {
  operation();
  struct endpoint *it = endpoint_of(descriptor);
  struct address target;
  if (!it || (given && take_address(&target, given, given_size) < 0))
    return -1;
  klee_check_memory_access(buffer, size);
  if (it->state != CONNECTED && (it->type != SOCK_DGRAM || !given))
    return fail(it->type == SOCK_DGRAM ? EDESTADDRREQ : ENOTCONN);
  give_name(it);
  if (it->type == SOCK_DGRAM && !it->is_paired) {
    struct endpoint *receiver = holder(SOCK_DGRAM, given ? &target : &it->remote, 1);
    if (receiver)
      enqueue(receiver, -1, &it->local, buffer, size);
    return (ssize_t)size;
  }
  struct pollfd own = {descriptor, 0, 0};
  if (it->is_paired && it->family != AF_UNIX && !it->was_reset && poll(&own, 1, 0) > 0) {
    it->was_reset = 1;
    return (ssize_t)size;
  }
  /* The peer reads whatever it is sent, so no write waits. */
  char ignored[4096];
  for (size_t done = 0; !it->is_paired; done += sizeof ignored) {
    ssize_t sent = send(descriptor, (const char *)buffer + done, size - done < sizeof ignored ? size - done : sizeof ignored, flags);
    while (recv(it->ours, ignored, sizeof ignored, MSG_DONTWAIT) > 0) {
    }
    if (sent < 0 || done + sizeof ignored >= size)
      return sent < 0 ? -1 : (ssize_t)size;
  }
  return send(descriptor, buffer, size, flags);
}

WEAK ssize_t __lodestone_wrap_send(int descriptor, const void *buffer, size_t size, int flags) {
  return __lodestone_wrap_sendto(descriptor, buffer, size, flags, NULL, 0);
}

static size_t total_size(const struct iovec *pieces, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; i++)
    total += pieces[i].iov_len;
  return total;
}

static void scatter(const struct iovec *pieces, const char *bytes, size_t size) {
  for (size_t done = 0; done < size; done += pieces++->iov_len)
    memcpy(pieces->iov_base, bytes + done, pieces->iov_len < size - done ? pieces->iov_len : size - done);
}

WEAK ssize_t __lodestone_wrap_sendmsg(int descriptor, const struct msghdr *header, int flags) {
  size_t size = total_size(header->msg_iov, header->msg_iovlen);
  char *bytes = malloc(size + 1);
  for (size_t i = 0, done = 0; i < header->msg_iovlen; done += header->msg_iov[i++].iov_len)
    memcpy(bytes + done, header->msg_iov[i].iov_base, header->msg_iov[i].iov_len);
  ssize_t sent = __lodestone_wrap_sendto(descriptor, bytes, size, flags, header->msg_name, header->msg_namelen);
  free(bytes);
  return sent;
}

static void add_control(struct msghdr *header, int family) {
  struct in_pktinfo of_ip = {1, {htonl(INADDR_LOOPBACK)}, {htonl(INADDR_LOOPBACK)}};
  struct in6_pktinfo of_ipv6 = {in6addr_loopback, 1};
  struct cmsghdr control = family == AF_INET ? (struct cmsghdr){CMSG_LEN(sizeof of_ip), IPPROTO_IP, IP_PKTINFO}
                                             : (struct cmsghdr){CMSG_LEN(sizeof of_ipv6), IPPROTO_IPV6, IPV6_PKTINFO};
  header->msg_controllen = family == AF_UNSPEC || header->msg_controllen < control.cmsg_len ? 0 : control.cmsg_len;
  if (header->msg_controllen > 0) {
    memcpy(header->msg_control, &control, sizeof control);
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(header)), family == AF_INET ? (void *)&of_ip : &of_ipv6, control.cmsg_len - sizeof control);
  }
}

WEAK ssize_t __lodestone_wrap_recvmsg(int descriptor, struct msghdr *header, int flags) {
  const struct endpoint *it = endpoint_of(descriptor);
  size_t room = total_size(header->msg_iov, header->msg_iovlen);
  char *bytes = malloc(room + 1);
  int asked = flags | (it && it->type != SOCK_STREAM ? MSG_TRUNC : 0);
  ssize_t whole = __lodestone_wrap_recvfrom(descriptor, bytes, room, asked, header->msg_name, &header->msg_namelen);
  size_t count = whole < 0 ? 0 : (size_t)whole < room ? (size_t)whole : room;
  scatter(header->msg_iov, bytes, count);
  free(bytes);
  if (whole < 0)
    return -1;
  add_control(header, it && it->tells_destination && it->type != SOCK_STREAM ? it->family : AF_UNSPEC);
  header->msg_flags = whole > (ssize_t)room ? MSG_TRUNC : 0;
  return flags & MSG_TRUNC ? whole : (ssize_t)count;
}

/* For a descriptor that is not a socket. Says whether the read may be made. */
static int begin_read(int descriptor, size_t size) {
  if (!is_channel(descriptor))
    return 1;
  operation();
  return size == 0 || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY || await_input(descriptor, 1);
}

static ssize_t read_descriptor(int descriptor, void *buffer, size_t size) {
  if (endpoint_of(descriptor))
    return __lodestone_wrap_recv(descriptor, buffer, size, 0);
  return begin_read(descriptor, size) ? read(descriptor, buffer, size) : -1;
}

static ssize_t write_descriptor(int descriptor, const void *buffer, size_t size) {
  if (endpoint_of(descriptor))
    return __lodestone_wrap_send(descriptor, buffer, size, 0);
  if (is_channel(descriptor))
    operation();
  return write(descriptor, buffer, size);
}

WEAK ssize_t __lodestone_wrap_readv(int descriptor, const struct iovec *pieces, int count) {
  int is_valid = count >= 0 && count <= IOV_MAX;
  if (is_valid && endpoint_of(descriptor))
    return __lodestone_wrap_recvmsg(descriptor, &(struct msghdr){.msg_iov = (struct iovec *)pieces, .msg_iovlen = (size_t)count}, 0);
  return begin_read(descriptor, is_valid ? total_size(pieces, (size_t)count) : 0) ? readv(descriptor, pieces, count) : -1;
}

WEAK ssize_t __lodestone_wrap_writev(int descriptor, const struct iovec *pieces, int count) {
  if (count >= 0 && count <= IOV_MAX && endpoint_of(descriptor))
    return __lodestone_wrap_sendmsg(descriptor, &(struct msghdr){.msg_iov = (struct iovec *)pieces, .msg_iovlen = (size_t)count}, 0);
  if (is_channel(descriptor))
    operation();
  return writev(descriptor, pieces, count);
}

static int close_descriptor(int descriptor) {
  if (is_channel(descriptor))
    operation();
  return close(descriptor);
}

/* With a peer, a run follows only the child. */
WEAK pid_t __lodestone_wrap_fork(void) { return HAS_PEERS ? 0 : fork(); }
WEAK int __lodestone_wrap_daemon(int keeps_folder, int keeps_streams) { return HAS_PEERS ? 0 : daemon(keeps_folder, keeps_streams); }
WEAK pid_t __lodestone_wrap_setsid(void) { return getpid(); }
