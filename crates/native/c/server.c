/* Turns a native build into a server that forks once for each test. This file follows progress.c.
 *
 * A request on standard input is a `struct request`, then its strings, each a size and that many
 * bytes, the last of them NUL: the working folder, the files of standard input and standard output
 * (empty for the pipe that is our standard error), the test, the report, the kind of the test's bug,
 * and the arguments. The answer on standard output is at once the child's process number and, when it has ended, its wait
 * status and the first three numbers of its `struct progress`. Closing standard input kills the
 * child, which is how Lodestone keeps the time limit, and then ends the server.
 *
 * The server runs before the program's constructors, so each test starts from a fresh program. */
#include <poll.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

enum { READ, WRITE, CLOSE, FTRUNCATE, GETCWD, FALLIBLE_FUNCTIONS };

static struct request {
  int32_t failures_left;
  int32_t failing_call[FALLIBLE_FUNCTIONS];
  int32_t case_number;
  int32_t bug_line;
  int32_t argument_count;
  int32_t string_bytes;
} request;

static char *strings;
static char **arguments;
static const char *bug_kind;
/* Of the pipe that the tests print to. */
static ino_t output_inode;

/* A test goes on after such a bug, as its path did, unless that is its own. Line 0 is any line. */
void __lodestone_replay_recover(const char *kind, int line) {
  if ((line == request.bug_line || line == 0) && strcmp(kind, bug_kind) == 0)
    __lodestone_replay_fault(kind);
}

#ifdef LODESTONE_FUZZER
fuzz_target __lodestone_entry_point;
#else
int __lodestone_entry_point(int argc, char **argv, char **envp);
#endif

/* Since glibc 2.34. It skips the sanitizer's handlers, which touch megabytes to protect other
 * threads, and we have none. */
WEAK pid_t _Fork(void);

#ifdef LODESTONE_CONCURRENCY
/* messages.c has these. */
static ssize_t read_descriptor(int descriptor, void *buffer, size_t size);
static ssize_t write_descriptor(int descriptor, const void *buffer, size_t size);
static int close_descriptor(int descriptor);
#else
#define read_descriptor read
#define write_descriptor write
#define close_descriptor close
#endif

static int read_request(void *buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = read(STDIN_FILENO, (char *)buffer + done, size - done);
    if (count <= 0)
      return 0;
    done += (size_t)count;
  }
  return 1;
}

static const char *next_string(const char **at) {
  uint32_t size;
  memcpy(&size, *at, sizeof size);
  *at += sizeof size + size;
  return *at - size;
}

static void redirect(int descriptor, const char *path, int flags) {
  int opened = *path ? open(path, flags) : dup(STDERR_FILENO);
  require(opened >= 0 && dup2(opened, descriptor) >= 0, path);
  close(opened);
}

static void enter_test(void) {
  const char *at = strings;
  require(chdir(next_string(&at)) == 0, "chdir");
  redirect(STDIN_FILENO, next_string(&at), O_RDONLY);
  redirect(STDOUT_FILENO, next_string(&at), O_WRONLY);
  const char *test = next_string(&at);
  report_path = next_string(&at);
  __sanitizer_set_report_path(report_path);
  bug_kind = next_string(&at);
  struct stat output;
  require(fstat(STDERR_FILENO, &output) == 0, "fstat");
  output_inode = output.st_ino;
  open_test(test);
  /* Each argument is an object of its own, so that reading past one is noticed. */
  arguments = (char **)calloc((size_t)request.argument_count + 1, sizeof *arguments);
  require(arguments != NULL, "calloc");
  for (int i = 0; i < request.argument_count; i++) {
    const char *bytes = next_string(&at);
    arguments[i] = malloc((size_t)(at - bytes));
    require(arguments[i] != NULL, "malloc");
    memcpy(arguments[i], bytes, (size_t)(at - bytes));
  }
}

static int has_ended(pid_t child) {
  siginfo_t found = {0};
  return waitid(P_PID, (id_t)child, &found, WEXITED | WNOHANG | WNOWAIT) == 0 && found.si_pid != 0;
}

static int32_t await(pid_t child, const sigset_t *child_signal) {
  const struct timespec tick = {0, 20L * 1000 * 1000};
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  /* The signal only cuts the wait short, so one that is stale or lost does no harm. */
  while (!has_ended(child) && poll(&input, 1, 0) <= 0)
    sigtimedwait(child_signal, NULL, &tick);
  /* This also ends whatever the test started. */
  kill(-child, SIGKILL);
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  return status;
}

/* Returns only in a child. */
__attribute__((constructor(101))) static void serve(void) {
  unsetenv("ASAN_OPTIONS");
  unsetenv("MSAN_OPTIONS");
  unsetenv("TSAN_OPTIONS");
  umask(022);
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_signal, NULL);

  int32_t room = 0;
  while (read_request(&request, sizeof request)) {
    /* Freed memory stays in the sanitizer's quarantine, and would make each fork slower. */
    if (request.string_bytes > room) {
      room = 2 * request.string_bytes;
      free(strings);
      strings = malloc((size_t)room);
    }
    require(strings && read_request(strings, (size_t)request.string_bytes), "receive");
    reset_progress();
    pid_t child = _Fork ? _Fork() : fork();
    require(child >= 0, "fork");
    /* Both sides do this, since either may run first. */
    setpgid(child, child);
    if (child == 0) {
      sigprocmask(SIG_UNBLOCK, &child_signal, NULL);
      enter_test();
      return;
    }
    require(write(STDOUT_FILENO, &child, sizeof child) == sizeof child, "write");
    int32_t status = await(child, &child_signal);
    int32_t answer[] = {status, progress->taken, progress->event, progress->path};
    require(write(STDOUT_FILENO, answer, sizeof answer) == sizeof answer, "write");
  }
  _exit(0);
}

/* A pointer left behind on the stack would hide a leak. */
__attribute__((noinline, no_sanitize("address"))) static void wipe_stack(void) {
  char dead_frames[1 << 15];
  explicit_bzero(dead_frames, sizeof dead_frames);
}

int main(void) {
  errno = 0;
#ifdef LODESTONE_FUZZER
  int status = __lodestone_fuzz(__lodestone_entry_point, request.argument_count, arguments);
#else
  int status = __lodestone_entry_point(request.argument_count, arguments, environ);
#endif
  wipe_stack();
  return status;
}
