/* Signals. None arrives from outside: a handler runs only when the program raises its signal. */
#include <errno.h>
#include <outside.h>
#include <process.h>
#include <scheduler.h>
#include <stdlib.h>

enum {
  SIGABRT = 6,
  SIGKILL = 9,
  SIGCHLD = 17,
  SIGCONT = 18,
  SIGSTOP = 19,
  SIGURG = 23,
  SIGWINCH = 28,
  LAST_SIGNAL = 64
};
enum { SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK };

#define SA_SIGINFO 4U
#define SA_RESTART 0x10000000U
#define SA_NODEFER 0x40000000U
#define SA_RESETHAND 0x80000000U

typedef void (*handler_t)(int);
#define SIG_ERR ((handler_t)-1)
#define SIG_DFL ((handler_t)0)
#define SIG_IGN ((handler_t)1)

/* Of the 128 bytes in a sigset_t, only the first eight mean anything. */
typedef uint64_t sigset_t;

struct sigaction {
  handler_t handler;
  sigset_t mask;
  char rest_of_mask[120];
  unsigned flags;
  void (*restorer)(void);
} __attribute__((packed));

static struct action {
  handler_t handler;
  sigset_t mask;
  unsigned flags;
} actions[LAST_SIGNAL + 1];

/* The signals for any thread that wait until they are no longer blocked. Each thread also has its own. */
static sigset_t sent;

static sigset_t *raised(void) { return &__lodestone_threads[__lodestone_thread].raised_signals; }

static sigset_t only(int signal) { return (sigset_t)1 << (signal - 1); }

/* Signals 32 and 33 belong to the threads library. */
static bool is_valid(int signal) { return between(signal, 1, LAST_SIGNAL) & !between(signal, 32, 33); }

int sigemptyset(sigset_t *set) {
  *set = 0;
  return 0;
}

int sigfillset(sigset_t *set) {
  *set = ~(only(32) | only(33));
  return 0;
}

int sigaddset(sigset_t *set, int signal) {
  if (!is_valid(signal))
    return __fail(EINVAL);
  *set |= only(signal);
  return 0;
}

int sigdelset(sigset_t *set, int signal) {
  if (!is_valid(signal))
    return __fail(EINVAL);
  *set &= ~only(signal);
  return 0;
}

int sigismember(const sigset_t *set, int signal) {
  return between(signal, 1, LAST_SIGNAL) ? (*set & only(signal)) != 0 : __fail(EINVAL);
}

static void deliver_pending(void);

static void deliver(int signal) {
  struct action action = actions[signal];
  if (action.handler == SIG_IGN)
    return;
  if (action.handler == SIG_DFL) {
    if (signal == SIGABRT)
      abort();
    if (!(only(signal) & (only(SIGCHLD) | only(SIGCONT) | only(SIGURG) | only(SIGWINCH))))
      __lodestone_unsupported("being ended or stopped by a signal");
    return;
  }
  if (action.flags & SA_RESETHAND)
    actions[signal].handler = SIG_DFL;
  sigset_t before = __lodestone_signal_mask;
  __lodestone_signal_mask |= action.mask | (action.flags & SA_NODEFER ? 0 : only(signal));
  if (action.flags & SA_SIGINFO) {
    int information[32] = {signal};
    ((void (*)(int, void *, void *))(void (*)(void))action.handler)(signal, information, NULL);
  } else {
    action.handler(signal);
  }
  __lodestone_signal_mask = before;
  deliver_pending();
}

static void deliver_pending(void) {
  while ((*raised() | sent) & ~__lodestone_signal_mask) {
    sigset_t *pending = *raised() & ~__lodestone_signal_mask ? raised() : &sent;
    int signal = each(__builtin_ctzll(*pending & ~__lodestone_signal_mask) + 1);
    *pending &= ~only(signal);
    deliver(signal);
  }
}

static int generate(int signal, sigset_t *pending) {
  if (signal == 0)
    return 0;
  if (!is_valid(signal))
    return __fail(EINVAL);
  *pending |= only(each(signal));
  deliver_pending();
  return 0;
}

int raise(int signal) { return generate(signal, raised()); }

pid_t getpid(void);

int kill(pid_t process, int signal) {
  if (process != getpid())
    __lodestone_unsupported("kill: signalling another process");
  for (int thread = 1; signal != 0 && thread <= __lodestone_last_thread; thread++)
    if (__lodestone_thread != 0 || !__lodestone_threads[thread].is_joined)
      __lodestone_unsupported("kill: a signal that any of several threads may take");
  return generate(signal, &sent);
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  sigset_t before = __lodestone_signal_mask;
  if (set) {
    if (!between(how, SIG_BLOCK, SIG_SETMASK))
      return __fail(EINVAL);
    __lodestone_signal_mask = how == SIG_UNBLOCK ? __lodestone_signal_mask & ~*set : *set | (how == SIG_BLOCK ? __lodestone_signal_mask : 0);
    __lodestone_signal_mask &= ~(only(SIGKILL) | only(SIGSTOP));
  }
  if (old)
    *old = before;
  deliver_pending();
  return 0;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) { return sigprocmask(how, set, old) < 0 ? EINVAL : 0; }

int sigpending(sigset_t *set) {
  *set = *raised() | sent;
  return 0;
}

/* Whether users and other programs send it. The others come from the program's own faults, timers and children. */
static bool comes_from_outside(int signal) {
  enum { HANG_UP = 1, QUIT = 3, USER_1 = 10, USER_2 = 12, TERMINATE = 15, LAST_FOR_JOBS = 22, POWER = 30 };
  return between(signal, HANG_UP, QUIT) || signal == USER_1 || signal == USER_2 || signal == TERMINATE ||
         between(signal, SIGCONT, LAST_FOR_JOBS) || signal == SIGWINCH || signal == POWER || signal > 32;
}

int sigaction(int signal, const struct sigaction *new, struct sigaction *old) {
  if (!is_valid(signal) || (new && (signal == SIGKILL || signal == SIGSTOP)))
    return __fail(EINVAL);
  struct action *action = &actions[each(signal)];
  struct action before = *action;
  if (new) {
    *action = (struct action){new->handler, new->mask, new->flags};
    if (new->handler == SIG_IGN) {
      for (int thread = 0; thread <= __lodestone_last_thread; thread++)
        __lodestone_threads[thread].raised_signals &= ~only(signal);
      sent &= ~only(signal);
    } else if (new->handler != SIG_DFL && comes_from_outside(each(signal))) {
      __lodestone_assumption(OF_SIGNALS, "a signal that has a handler, taken never to come from outside", NULL);
    }
  }
  if (old)
    *old = (struct sigaction){.handler = before.handler, .mask = before.mask, .flags = before.flags};
  return 0;
}

static handler_t install(int signal, handler_t handler, unsigned flags) {
  struct sigaction old;
  return sigaction(signal, &(struct sigaction){.handler = handler, .flags = flags}, &old) < 0 ? SIG_ERR : old.handler;
}

handler_t signal(int signal, handler_t handler) { return install(signal, handler, SA_RESTART); }

/* What `signal` means under a strict -std. */
handler_t __sysv_signal(int signal, handler_t handler) { return install(signal, handler, SA_RESETHAND | SA_NODEFER); }

int __libc_current_sigrtmin(void) { return 34; }

int __libc_current_sigrtmax(void) { return LAST_SIGNAL; }

/* A handler runs on its thread's own stack in any case. */
struct signal_stack {
  void *start;
  int flags;
  size_t size;
};

int sigaltstack(const struct signal_stack *new, struct signal_stack *old) {
  enum { DISABLED = 2 };
  static _Thread_local struct signal_stack current = {NULL, DISABLED, 0};
  struct signal_stack before = current;
  if (new)
    current = *new;
  if (old)
    *old = before;
  return 0;
}
