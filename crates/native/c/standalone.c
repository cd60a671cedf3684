/* Runs the cases that are linked in, each in a process of its own. This file follows cases.c.
 *
 * With a number as its argument, the program runs only that case, and shows what it prints. */
#include <sys/time.h>
#include <sys/wait.h>

/* Of processor time, so that a busy machine fails no case. A fragment calls nothing that sleeps. */
enum { SECONDS_FOR_A_CASE = 10 };

static int ended_as_expected(int status) {
  switch (progress->expected.ending) {
  case LODESTONE_RETURN:
    return progress->event == RETURNED;
  case LODESTONE_STOP:
    return progress->event == STOPPED;
  case LODESTONE_EXIT:
    return progress->event == EXITED && WEXITSTATUS(status) == progress->expected.status;
  default:
    return progress->event == RUNNING && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF);
  }
}

static int passes(const struct lodestone_case *chosen, int is_quiet) {
  reset_progress();
  fflush(stdout);
  pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) {
    if (is_quiet)
      require(freopen("/dev/null", "w", stderr) != NULL, "/dev/null");
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_FOR_A_CASE}, NULL);
    run_case(chosen);
    finish(DIVERGED);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  if (progress->taken == progress->expected.path_count && ended_as_expected(status))
    return 1;
  printf("case %lu failed after %d of its %d marker paths", (unsigned long)chosen->number,
         progress->taken, progress->expected.path_count);
  if (progress->event == STRAYED)
    printf(": it then took path %d", progress->path);
  printf("\n");
  return 0;
}

/* This comes before the program's own constructors, which must not run. */
__attribute__((constructor(101))) static void run_cases(int argc, char **argv) {
  unsigned passed = 0, failed = 0;
  for (const struct lodestone_case *at = __start_lodestone_cases; at < __stop_lodestone_cases; at++)
    if (argc < 2 || at->number == strtoul(argv[1], NULL, 10))
      ++*(passes(at, argc < 2) ? &passed : &failed);
  printf("%u passed, %u failed\n", passed, failed);
  fflush(stdout);
  _exit(failed > 0 || passed == 0);
}

int main(void) { return 1; }
