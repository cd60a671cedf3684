/* The wrappers of the calls that set up a socket or a server. This file follows peers.c. */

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

/* With a peer, a run follows only the child. */
WEAK pid_t __lodestone_wrap_fork(void) { return HAS_PEERS ? 0 : fork(); }
WEAK int __lodestone_wrap_daemon(int keeps_folder, int keeps_streams) { return HAS_PEERS ? 0 : daemon(keeps_folder, keeps_streams); }
WEAK pid_t __lodestone_wrap_setsid(void) { return getpid(); }
