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

void __lodestone_drop_message(struct socket *socket) {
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
      __lodestone_drop_message(socket);
    message = next;
  }
  return done;
}

static bool only_waits(int descriptor, int flags) {
  const struct open_file *file = __lodestone_open_file(descriptor);
  return !(flags & MSG_DONTWAIT) && !(file->flags & O_NONBLOCK) && !file->node->has_time_limit && !__lodestone_has_polled &&
         !__lodestone_is_threaded();
}

/* Waits until the socket has something to read. Null, with errno set, if that fails. */
static struct socket *await_message(int descriptor, int flags, bool may_be_short) {
  struct socket *socket = __lodestone_socket(descriptor);
  if (!socket)
    return NULL;
  if (socket->type != SOCK_DGRAM && socket->state != CONNECTED) {
    errno = ENOTCONN;
    return NULL;
  }
  /* A read that just waits cannot tell that the bytes were late, so another path does all that this one would. */
  if (socket->awaits_bytes && (!may_be_short || only_waits(descriptor, flags)))
    klee_silent_exit(0);
  return __lodestone_await_input(descriptor, !(flags & MSG_DONTWAIT)) ? socket : NULL;
}

static ssize_t receive(int descriptor, void *buffer, size_t size, int flags, void *source, unsigned *source_size, bool may_be_short) {
  size_t done = 0;
  for (struct socket *socket; (socket = await_message(descriptor, flags, may_be_short));) {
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
        __lodestone_drop_message(socket);
      return (ssize_t)(flags & MSG_TRUNC ? whole : count);
    }
  }
  return done ? (ssize_t)done : -1;
}

/* Gives the size of the whole message, which for a datagram may be more than the `room` of the pieces.
 *
 * The caller has waited already: the block would have another address at each wait, and no state would repeat an earlier one. */
static ssize_t receive_pieces(int descriptor, const struct iovec *pieces, size_t room, int flags, void *source, unsigned *source_size,
                              bool may_be_short) {
  char *bytes = malloc(room);
  ssize_t whole = receive(descriptor, bytes, room, flags | MSG_TRUNC, source, source_size, may_be_short);
  if (whole > 0)
    __lodestone_scatter(pieces, bytes, least((size_t)whole, room));
  free(bytes);
  return whole;
}

/* A replay cannot make the reads inside stdio short. */
ssize_t __lodestone_read_socket(int descriptor, struct node *node, void *buffer, size_t size, bool is_direct) {
  return size ? receive(descriptor, buffer, size, 0, NULL, NULL, is_direct) : 0;
}

ssize_t __lodestone_read_socket_pieces(int descriptor, struct node *node, const struct iovec *pieces, size_t count, bool is_direct) {
  size_t room = __lodestone_total_size(pieces, count);
  if (!await_message(descriptor, 0, is_direct))
    return -1;
  ssize_t whole = receive_pieces(descriptor, pieces, room, 0, NULL, NULL, is_direct);
  return least(whole, (ssize_t)room);
}

ssize_t recvfrom(int descriptor, void *buffer, size_t size, int flags, void *source, unsigned *source_size) {
  __lodestone_begin_transfer(true);
  return receive(descriptor, buffer, size, flags, source, source_size, true);
}

ssize_t recv(int descriptor, void *buffer, size_t size, int flags) { return recvfrom(descriptor, buffer, size, flags, NULL, NULL); }

/* A new block with all the pieces, which have `size` bytes together. */
static char *gather(const struct iovec *pieces, size_t count, size_t size) {
  char *bytes = malloc(size);
  for (size_t i = 0, done = 0; i < count; i++) {
    size_t length = each(pieces[i].size);
    memcpy(bytes + done, pieces[i].base, length);
    done += length;
  }
  return bytes;
}

static ssize_t transmit(struct socket *socket, const struct iovec *pieces, size_t count, int flags, const struct address *target,
                        bool may_be_empty) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) {
    check_readable(pieces[i].base, pieces[i].size);
    __lodestone_check_initialised(pieces[i].base, pieces[i].size);
    size += pieces[i].size;
  }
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
  if (receiver && (size > 0 || (may_be_empty && socket->type != SOCK_STREAM))) {
    size = __lodestone_total_size(pieces, count);
    __lodestone_deliver(receiver, &socket->local, gather(pieces, count, size), size);
  }
  return (ssize_t)size;
}

ssize_t __lodestone_write_socket(struct node *node, const void *buffer, size_t size) {
  return transmit(node->socket, &(struct iovec){(void *)buffer, size}, 1, 0, NULL, true);
}

ssize_t __lodestone_write_socket_pieces(struct node *node, const struct iovec *pieces, size_t count) {
  /* Unlike write and sendmsg, writev sends no empty datagram. */
  return transmit(node->socket, pieces, count, 0, NULL, false);
}

static ssize_t send_pieces(int descriptor, const struct iovec *pieces, size_t count, int flags, const void *given, unsigned given_size) {
  __lodestone_begin_transfer(true);
  struct socket *socket = __lodestone_socket(descriptor);
  struct address target;
  if (!socket || (given && __lodestone_take_address(&target, given, given_size) < 0))
    return -1;
  return transmit(socket, pieces, count, flags, given ? &target : NULL, true);
}

ssize_t sendto(int descriptor, const void *buffer, size_t size, int flags, const void *given, unsigned given_size) {
  return send_pieces(descriptor, &(struct iovec){(void *)buffer, size}, 1, flags, given, given_size);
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
  return send_pieces(descriptor, header->pieces, header->count, flags, header->address, header->address_size);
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
  const struct socket *socket = await_message(descriptor, flags, true);
  if (!socket)
    return -1;
  if (header->control_size > 0 && (socket->may_get_control || (socket->family == AF_UNIX && !socket->other)))
    __lodestone_assumption(OF_NETWORK, "a message, taken to come with no further control data", NULL);
  ssize_t whole = receive_pieces(descriptor, header->pieces, room, flags, header->address, &header->address_size, true);
  if (whole < 0)
    return -1;
  add_control(header, socket->tells_destination && socket->type != SOCK_STREAM ? socket->family : AF_UNSPEC);
  header->flags = whole > (ssize_t)room ? MSG_TRUNC : 0;
  return flags & MSG_TRUNC ? whole : least(whole, (ssize_t)room);
}
