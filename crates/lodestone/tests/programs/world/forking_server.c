//@ options: --assume process -- --sym-socket 2
#include <netinet/in.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

int main(void) {
  int listener = socket(AF_INET6, SOCK_STREAM, 0);
  listen(listener, 1);
  daemon(1, 1);
  setsid();
  openlog("server", 0, LOG_DAEMON);
  setlogmask(LOG_UPTO(LOG_INFO));
  for (;;) {
    int client = accept(listener, 0, 0);
    if (fork() == 0) {
      char name[2] = {0};
      recv(client, name, sizeof name, MSG_WAITALL);
      syslog(LOG_INFO, "hello, %s", name); //~ out-of-bounds
      closelog();
      return 0;
    }
    close(client);
  }
}
