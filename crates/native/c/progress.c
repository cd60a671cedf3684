/* How far a replay case has got, in memory that outlives its process. This file follows library.c. */

enum event { RUNNING, STOPPED, RETURNED, EXITED, STRAYED, DIVERGED };

static struct progress {
  /* The marker paths that were as expected. */
  int32_t taken;
  int32_t event;
  /* After STRAYED, the path that was not. */
  int32_t path;
  /* For a parent that has not read the case. */
  struct expectation {
    int32_t path_count, ending, status;
  } expected;
} *progress;

static void require(int condition, const char *action) {
  if (!condition) {
    perror(action);
    _exit(1);
  }
}

static void reset_progress(void) {
  if (!progress) {
    int flags = MAP_SHARED | MAP_ANONYMOUS;
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, flags, -1, 0);
    require(progress != MAP_FAILED, "mmap");
  }
  *progress = (struct progress){.event = RUNNING};
}
