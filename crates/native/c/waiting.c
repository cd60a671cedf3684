/* The wrappers of poll, select and epoll, during which a peer may come. This file follows messages.c. */
#include <sys/epoll.h>
#include <sys/select.h>

WEAK int __lodestone_wrap_poll(struct pollfd *watched, nfds_t count, int timeout) {
  operation();
  int ready;
  while ((ready = poll(watched, count, 0)) == 0 && wait_for(watched, count, timeout)) {
  }
  return ready;
}

static int limit_of(const struct timespec *limit) { return !limit ? -1 : limit->tv_sec != 0 || limit->tv_nsec != 0; }

WEAK int __lodestone_wrap_ppoll(struct pollfd *watched, nfds_t count, const struct timespec *limit, const sigset_t *mask) {
  return __lodestone_wrap_poll(watched, count, limit_of(limit));
}

WEAK int __lodestone_wrap_pselect(int end, fd_set *reading, fd_set *writing, fd_set *failing, const struct timespec *limit, const sigset_t *mask) {
  struct pollfd watched[FD_SETSIZE];
  nfds_t count = 0;
  for (int descriptor = 0; descriptor < end && end <= FD_SETSIZE; descriptor++) {
    int wanted = (reading && FD_ISSET(descriptor, reading) ? POLLIN : 0) | (writing && FD_ISSET(descriptor, writing) ? POLLOUT : 0);
    watched[count] = (struct pollfd){descriptor, (short)wanted, 0};
    count += wanted != 0;
  }
  __lodestone_wrap_poll(watched, count, limit_of(limit));
  return pselect(end, reading, writing, failing, &(struct timespec){0, 0}, NULL);
}

WEAK int __lodestone_wrap_select(int end, fd_set *reading, fd_set *writing, fd_set *failing, struct timeval *limit) {
  int ready = __lodestone_wrap_pselect(end, reading, writing, failing, (const struct timespec *)limit, NULL);
  if (ready == 0 && limit)
    *limit = (struct timeval){0, 0};
  return ready;
}

/* By descriptor: the epoll set that waits to read it. */
static int reading_sets[OUR_DESCRIPTORS];

WEAK int __lodestone_wrap_epoll_ctl(int set, int action, int descriptor, struct epoll_event *event) {
  operation();
  int result = epoll_ctl(set, action, descriptor, event);
  if (result == 0 && descriptor < OUR_DESCRIPTORS)
    reading_sets[descriptor] = action != EPOLL_CTL_DEL && (event->events & EPOLLIN) ? set + 1 : 0;
  return result;
}

WEAK int __lodestone_wrap_epoll_wait(int set, struct epoll_event *events, int room, int timeout) {
  operation();
  struct pollfd watched[OUR_DESCRIPTORS];
  size_t count;
  int ready;
  do {
    count = 0;
    for (int descriptor = 0; descriptor < OUR_DESCRIPTORS; descriptor++)
      if (reading_sets[descriptor] == set + 1)
        watched[count++] = (struct pollfd){descriptor, POLLIN, 0};
  } while ((ready = epoll_wait(set, events, room, 0)) == 0 && wait_for(watched, count, timeout));
  return ready;
}

WEAK int __lodestone_wrap_epoll_pwait(int set, struct epoll_event *events, int room, int timeout, const sigset_t *mask) {
  return __lodestone_wrap_epoll_wait(set, events, room, timeout);
}
