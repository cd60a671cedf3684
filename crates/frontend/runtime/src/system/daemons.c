/* What a server does to run in the background: it forks, leaves its session and writes to the system's log. */
#include <outside.h>
#include <process.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/types.h>

pid_t getpid(void);

/* A server forks to leave its terminal or to serve a connection, and either way the child does the work. */
static int follow_child(const char *refusal) {
  if (!__lodestone_environment.has_peers)
    __lodestone_unsupported(refusal);
  __lodestone_assumption(OF_PROCESS, "a fork, of which only the child is followed", NULL);
  return 0;
}

pid_t fork(void) { return follow_child("fork: starting another process"); }
int daemon(int keeps_folder, int keeps_streams) { return follow_child("daemon: starting another process"); }
pid_t setsid(void) { return getpid(); }

void openlog(const char *name, int options, int facility) {}
void closelog(void) {}

int setlogmask(int wanted) {
  static int mask = 0xff;
  int before = mask;
  mask = wanted ? wanted : mask;
  return before;
}

/* The message goes nowhere, but its arguments are checked. */
void vsyslog(int priority, const char *format, va_list arguments) { vsnprintf(NULL, 0, format, arguments); }

void syslog(int priority, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsyslog(priority, format, arguments);
  va_end(arguments);
}
