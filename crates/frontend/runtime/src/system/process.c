/* The process: one, unprivileged, with a fixed identity. What would reach outside it ends the path as a gap. */
#include <files.h>
#include <stdlib.h>
#include <string.h>

pid_t getpid(void) { return PROCESS_ID; }
ALIAS(gettid, getpid);
ALIAS(getpgrp, getpid);

pid_t getppid(void) { return 1; }

uid_t getuid(void) { return USER_ID; }
ALIAS(geteuid, getuid);

gid_t getgid(void) { return GROUP_ID; }
ALIAS(getegid, getgid);

int setuid(uid_t user) { return user == USER_ID ? 0 : __fail(EPERM); }
ALIAS(seteuid, setuid);

int setgid(gid_t group) { return group == GROUP_ID ? 0 : __fail(EPERM); }
ALIAS(setegid, setgid);

int getgroups(int size, gid_t *groups) { return size < 0 ? __fail(EINVAL) : 0; }

int chroot(const char *path) { return __lodestone_find(AT_FDCWD, path, 0) ? __fail(EPERM) : -1; }

int uname(char fields[6][65]) {
  static const char answers[6][65] = {"Linux", "lodestone", "6.1.0", "#1", "", "(none)"};
  memcpy(fields, answers, sizeof answers);
  strcpy(fields[4], sizeof(long) == 8 ? "x86_64" : "i686");
  return 0;
}

int gethostname(char *name, size_t size) {
  static const char host[] = "lodestone";
  memcpy(name, host, least(size, sizeof host));
  return size < sizeof host ? __fail(ENAMETOOLONG) : 0;
}

int getdtablesize(void) { return MAX_DESCRIPTORS; }

long sysconf(int name) {
  enum {
    ARGUMENT_BYTES = 0,
    CLOCK_TICKS = 2,
    OPEN_FILES = 4,
    PAGE_BYTES = 30,
    PROCESSORS = 83,
    ONLINE,
    PAGES,
    FREE_PAGES
  };
  switch (name) {
  case ARGUMENT_BYTES:
    return 1 << 21;
  case CLOCK_TICKS:
    return 100;
  case OPEN_FILES:
    return MAX_DESCRIPTORS;
  case PAGE_BYTES:
    return BLOCK_SIZE;
  case PROCESSORS:
  case ONLINE:
    return 1;
  case PAGES:
  case FREE_PAGES:
    return 1 << 18;
  default:
    __lodestone_unsupported("this name of sysconf");
  }
}

/* There are no children. */
pid_t wait(int *status) { return __fail(ECHILD); }

pid_t waitpid(pid_t child, int *status, int options) { return __fail(ECHILD); }

int system(const char *command) {
  if (command)
    __lodestone_unsupported("system: starting another program");
  return 1;
}

#define REFUSE(name, reason) \
  int name(void) { __lodestone_unsupported(#name ": " reason); }

REFUSE(fork, "starting another process")
REFUSE(vfork, "starting another process")
REFUSE(daemon, "starting another process")
REFUSE(popen, "starting another program")
REFUSE(posix_spawn, "starting another program")
REFUSE(posix_spawnp, "starting another program")
REFUSE(execl, "starting another program")
REFUSE(execle, "starting another program")
REFUSE(execlp, "starting another program")
REFUSE(execv, "starting another program")
REFUSE(execve, "starting another program")
REFUSE(execvp, "starting another program")
REFUSE(socket, "using the network")
REFUSE(socketpair, "using the network")
REFUSE(getaddrinfo, "using the network")
REFUSE(gethostbyname, "using the network")
REFUSE(pthread_create, "starting another thread")
