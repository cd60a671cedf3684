/* Sending and receiving on sockets. */
#include <scheduler.h>
#include <sockets.h>
#include <stdlib.h>
#include <string.h>

enum { MSG_PEEK = 2, MSG_TRUNC = 0x20, MSG_DONTWAIT = 0x40, MSG_WAITALL = 0x100, MSG_NOSIGNAL = 0x4000 };
enum { BROKEN_PIPE_SIGNAL = 13 };

int raise(int signal);

/* It takes over the block with the bytes. */
void __lodestone_deliver(struct socket *socket, const struct address *source, char *bytes, size_t size) {
  struct message **link = &socket->messages;
  while (*link)
    link = &(*link)->next;
  *link = malloc(sizeof **link);
  **link = (struct message){NULL, *source, size, 0, bytes};
  __lodestone_announce(socket->node);
}

static void drop_first(struct socket *socket) {
  struct message *first = socket->messages;
  socket->messages = first->next;
  free(first->bytes);
  free(first);
}

size_t __lodestone_queued(const struct socket *socket) {
  size_t count = 0;
  for (const struct message *message = socket->messages; message; message = message->next)
    count += message->size - message->taken;
  return count;
}

/* One read of each stream may get fewer bytes than it could. The input says how many, or else is out of that range. */
static size_t shortened(struct socket *socket, size_t size) {
  if (socket->had_short_read || size < 2)
    return size;
  unsigned count;
  klee_make_symbolic(&count, sizeof count, "short read");
  socket->had_short_read = count - 1 < size - 1;
  return each(socket->had_short_read) ? each(count) : size;
}

static size_t take_from_stream(struct socket *socket, char *buffer, size_t size, bool only_peeks) {
  size_t done = 0;
  for (struct message *message = socket->messages; message && done < size;) {
    struct message *next = message->next;
    size_t count = least(size - done, message->size - message->taken);
    memcpy(buffer + done, message->bytes + message->taken, count);
    done += count;
    if (!only_peeks && (message->taken += count) == message->size)
      drop_first(socket);
    message = next;
  }
  return done;
}

static bool only_waits(int descriptor, int flags) {
  const struct open_file *file = __lodestone_open_file(descriptor);
  return !(flags & MSG_DONTWAIT) && !(file->flags & O_NONBLOCK) && !file->node->has_time_limit && !__lodestone_has_polled &&
         !__lodestone_is_threaded();
}

static ssize_t receive(int descriptor, void *buffer, size_t size, int flags, void *source, unsigned *source_size, bool may_be_short) {
  struct socket *socket = __lodestone_socket(descriptor);
  if (socket && socket->type != SOCK_DGRAM && socket->state != CONNECTED)
    return __fail(ENOTCONN);
  /* A read that just waits cannot tell that the bytes were late, so another path does all that this one would. */
  if (socket && socket->awaits_bytes && (!may_be_short || only_waits(descriptor, flags)))
    klee_silent_exit(0);
  size_t done = 0;
  while (socket && __lodestone_await_input(descriptor, !(flags & MSG_DONTWAIT))) {
    const struct message *first = socket->messages;
    if (!first || socket->type == SOCK_STREAM) {
      size_t count = each(least(size - done, __lodestone_queued(socket)));
      if (may_be_short && !(flags & MSG_WAITALL))
        count = shortened(socket, count);
      done += take_from_stream(socket, (char *)buffer + done, count, flags & MSG_PEEK);
      if (source && source_size)
        *source_size = 0;
      if (!first || done == size || (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
        return (ssize_t)done;
    } else {
      size_t whole = first->size;
      size_t count = each(least(size, whole));
      memcpy(buffer, first->bytes, count);
      __lodestone_give_address(&first->source, source, source_size);
      if (!(flags & MSG_PEEK))
        drop_first(socket);
      return (ssize_t)(flags & MSG_TRUNC ? whole : count);
    }
  }
  return done ? (ssize_t)done : -1;
}

/* A replay cannot make the reads inside stdio short. */
ssize_t __lodestone_read_socket(int descriptor, struct node *node, void *buffer, size_t size, bool is_direct) {
  return receive(descriptor, buffer, size, 0, NULL, NULL, is_direct);
}

ssize_t recvfrom(int descriptor, void *buffer, size_t size, int flags, void *source, unsigned *source_size) {
  __lodestone_begin_transfer(true);
  return receive(descriptor, buffer, size, flags, source, source_size, true);
}

ssize_t recv(int descriptor, void *buffer, size_t size, int flags) { return recvfrom(descriptor, buffer, size, flags, NULL, NULL); }

static ssize_t transmit(struct socket *socket, const void *buffer, size_t size, int flags, const struct address *target) {
  check_readable(buffer, size);
  __lodestone_check_initialised(buffer, size);
  struct socket *receiver = socket->other;
  if (socket->state != CONNECTED && (socket->type != SOCK_DGRAM || !target))
    return __fail(socket->type == SOCK_DGRAM ? EDESTADDRREQ : ENOTCONN);
  /* TCP learns from the answer to this one that the other end has closed. */
  if (receiver && receiver->state == CLOSED && socket->family != AF_UNIX && !socket->has_written_all && !socket->was_reset) {
    socket->was_reset = true;
    return (ssize_t)size;
  }
  if (socket->has_written_all || (receiver && receiver->state == CLOSED)) {
    if (!(flags & MSG_NOSIGNAL))
      raise(BROKEN_PIPE_SIGNAL);
    return __fail(EPIPE);
  }
  __lodestone_name(socket);
  if (socket->type == SOCK_DGRAM && !receiver)
    receiver = __lodestone_receiver(SOCK_DGRAM, target ? target : &socket->remote);
  /* What goes to the outside is not looked at, and so may stay symbolic in its size. */
  if (receiver && (size > 0 || socket->type != SOCK_STREAM)) {
    size = each(size);
    __lodestone_deliver(receiver, &socket->local, memcpy(malloc(size), buffer, size), size);
  }
  return (ssize_t)size;
}

ssize_t __lodestone_write_socket(struct node *node, const void *buffer, size_t size) {
  return transmit(node->socket, buffer, size, 0, NULL);
}

ssize_t sendto(int descriptor, const void *buffer, size_t size, int flags, const void *given, unsigned given_size) {
  __lodestone_begin_transfer(true);
  struct socket *socket = __lodestone_socket(descriptor);
  struct address target;
  if (!socket || (given && __lodestone_take_address(&target, given, given_size) < 0))
    return -1;
  return transmit(socket, buffer, size, flags, given ? &target : NULL);
}

ssize_t send(int descriptor, const void *buffer, size_t size, int flags) { return sendto(descriptor, buffer, size, flags, NULL, 0); }

struct msghdr {
  void *address;
  unsigned address_size;
  const struct iovec *pieces;
  size_t count;
  void *control;
  size_t control_size;
  int flags;
};

ssize_t sendmsg(int descriptor, const struct msghdr *header, int flags) {
  const struct socket *socket = __lodestone_socket(descriptor);
  if (socket && socket->other && header->control_size > 0)
    __lodestone_unsupported("sendmsg: passing descriptors or credentials");
  size_t size = __lodestone_total_size(header->pieces, header->count);
  char *bytes = malloc(size);
  __lodestone_gather(bytes, header->pieces, header->count);
  ssize_t sent = sendto(descriptor, bytes, size, flags, header->address, header->address_size);
  free(bytes);
  return sent;
}

struct cmsghdr {
  size_t size;
  int level, type;
};

static size_t aligned(size_t size) { return (size + sizeof size - 1) & -sizeof size; }

struct cmsghdr *__cmsg_nxthdr(const struct msghdr *header, struct cmsghdr *last) {
  size_t end = (size_t)((char *)last - (char *)header->control) + aligned(last->size);
  return last->size < sizeof *last || end + sizeof *last > header->control_size ? NULL : (void *)((char *)header->control + end);
}

/* Every datagram comes to the loopback address, on the first interface. */
static void add_control(struct msghdr *header, int family) {
  static const char of_ip[12] = {1, 0, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1};
  static const char of_ipv6[20] = {[15] = 1, 1};
  struct cmsghdr control = family == AF_INET ? (struct cmsghdr){sizeof control + sizeof of_ip, OF_IP, IP_DESTINATION}
                                             : (struct cmsghdr){sizeof control + sizeof of_ipv6, OF_IPV6, IPV6_DESTINATION};
  header->control_size = family == AF_UNSPEC || header->control_size < control.size ? 0 : control.size;
  if (header->control_size > 0) {
    memcpy(header->control, &control, sizeof control);
    memcpy((char *)header->control + sizeof control, family == AF_INET ? of_ip : of_ipv6, control.size - sizeof control);
  }
}

ssize_t recvmsg(int descriptor, struct msghdr *header, int flags) {
  size_t room = __lodestone_total_size(header->pieces, header->count);
  __lodestone_begin_transfer(true);
  if (!__lodestone_socket(descriptor) || !__lodestone_await_input(descriptor, !(flags & MSG_DONTWAIT)))
    return -1;
  const struct socket *socket = __lodestone_socket(descriptor);
  if (header->control_size > 0 && (socket->may_get_control || (socket->family == AF_UNIX && !socket->other)))
    __lodestone_assumption(OF_NETWORK, "a message, taken to come with no further control data", NULL);
  char *bytes = malloc(room);
  bool is_datagram = socket->type != SOCK_STREAM;
  ssize_t whole = receive(descriptor, bytes, room, flags | (is_datagram ? MSG_TRUNC : 0), header->address, &header->address_size, true);
  size_t count = whole < 0 ? 0 : least((size_t)whole, room);
  __lodestone_scatter(header->pieces, bytes, count);
  free(bytes);
  if (whole < 0)
    return -1;
  add_control(header, socket->tells_destination && is_datagram ? socket->family : AF_UNSPEC);
  header->flags = whole > (ssize_t)room ? MSG_TRUNC : 0;
  return flags & MSG_TRUNC ? whole : (ssize_t)count;
}
