/* Identities and times differ from run to run, so only their relations are printed. */
#include "check.h"
#include <err.h>
#include <error.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

static void handle(int signal) { printf("signal %d\n", signal); }

static void handle_fully(int signal, siginfo_t *information, void *context) {
  raise(SIGUSR1);
  printf("signal %d, %d\n", signal, information->si_signo);
}

static void signals(void) {
  sigset_t set, old;
  struct sigaction action = {.sa_sigaction = handle_fully, .sa_flags = SA_SIGINFO | SA_RESETHAND}, previous;
  sigfillset(&action.sa_mask);
  SHOW(signal(SIGUSR1, handle) == SIG_DFL);
  SHOW(signal(SIGKILL, handle) == SIG_ERR);
  SHOW(__sysv_signal(SIGHUP, handle) == SIG_ERR);
  SHOW(sigaction(SIGUSR2, &action, NULL));
  SHOW(raise(SIGUSR2) + raise(SIGWINCH) + raise(SIGHUP));
  SHOW(sigaction(SIGUSR2, NULL, &previous) + (previous.sa_handler == SIG_DFL));
  SHOW(sigemptyset(&set) + sigaddset(&set, SIGUSR1) + sigaddset(&set, SIGINT) + sigdelset(&set, SIGINT));
  SHOW(sigaddset(&set, 0));
  SHOW(sigprocmask(SIG_BLOCK, &set, &old));
  SHOW(kill(getpid(), SIGUSR1));
  SHOW(sigpending(&set) + sigismember(&set, SIGUSR1));
  SHOW(pthread_sigmask(SIG_SETMASK, &old, NULL));
  SHOW(SIGRTMIN * 100 + SIGRTMAX + alarm(0));
}

static void say_once(void) { puts("once"); }

static void threads(void) {
  pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, checked;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&checked, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_t *mutexes[] = {&plain, &recursive, &checked};
  EACH(mutex, mutexes) {
    SHOW(pthread_mutex_lock(*mutex));
    SHOW(pthread_mutex_trylock(*mutex));
    REPEAT(2) SHOW(pthread_mutex_unlock(*mutex));
  }
  SHOW(pthread_mutex_destroy(&checked));
  pthread_once_t once = PTHREAD_ONCE_INIT;
  REPEAT(2) pthread_once(&once, say_once);
  pthread_key_t key;
  int state;
  SHOW(pthread_key_create(&key, NULL));
  SHOW(pthread_setspecific(key, "value"));
  TEXT(pthread_getspecific(key));
  SHOW(pthread_key_delete(key) + sched_yield() + !pthread_equal(pthread_self(), pthread_self()));
  SHOW(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state) + state);
}

static void clocks(void) {
  struct timespec before, after;
  struct timeval now;
  SHOW(clock_gettime(CLOCK_MONOTONIC, &before));
  SHOW(usleep(1000) + sleep(0) + nanosleep(&(struct timespec){0, 1000}, NULL));
  SHOW(nanosleep(&(struct timespec){0, -1}, NULL));
  SHOW(clock_gettime(CLOCK_MONOTONIC, &after));
  SHOW((after.tv_sec - before.tv_sec) * 1000000000LL + after.tv_nsec - before.tv_nsec >= 1001000);
  SHOW(clock_gettime(99, &after));
  SHOW(clock_getres(CLOCK_REALTIME, &after) + after.tv_sec);
  SHOW(timespec_get(&after, TIME_UTC) + gettimeofday(&now, NULL));
  SHOW(time(NULL) > 1700000000 && clock() >= 0);
}

static void identity(void) {
  struct utsname names;
  char host[65];
  SHOW(getpid() != getppid() && getuid() == geteuid() && getgid() == getegid() && getgroups(0, NULL) >= 0);
  SHOW(setuid(0));
  SHOW(setgid(getgid()));
  SHOW(uname(&names) + gethostname(host, sizeof host));
  SHOW(strcmp(host, names.nodename));
  TEXT(names.sysname);
  SHOW(sysconf(_SC_PAGESIZE) + sysconf(_SC_CLK_TCK) + (sysconf(_SC_OPEN_MAX) == getdtablesize()));
  SHOW(wait(NULL));
  SHOW(waitpid(-1, NULL, WNOHANG));
}

static void entropy(void) {
  uint64_t words[3] = {0};
  char large[257];
  arc4random_buf(words, sizeof *words);
  SHOW(getrandom(words + 1, sizeof *words, 0) + getentropy(words + 2, sizeof *words));
  SHOW(getentropy(large, sizeof large));
  SHOW(words[0] && words[1] && words[2] && words[0] != words[1]);
  SHOW(arc4random_uniform(10) < 10 && (arc4random() || arc4random()));
}

static void name_program(void) { fputs("custom ", stderr); }

static void warn_with_list(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vwarn(format, list);
  va_end(list);
  va_start(list, format);
  vwarnx(format, list);
  va_end(list);
}

static void messages(void) {
  program_invocation_name = "folder/name";
  program_invocation_short_name = "name";
  errno = EPERM;
  perror("prefix");
  errno = EPERM;
  warn("%d", 1);
  warnx("%d", 2);
  errno = EIO;
  warn_with_list("%s", "list");
  error(0, ENOENT, "%s", "text");
  error_one_per_line = 1;
  REPEAT(2) error_at_line(0, 0, "file", 3, "text");
  error_print_progname = name_program;
  error_at_line(0, EIO, NULL, 4, "%u", error_message_count);
}

int main(void) {
  drop_privileges();
  signals();
  threads();
  clocks();
  identity();
  entropy();
  SHOW_STDERR(messages());
}
