/* Ends a native run that takes long, since many generated programs never finish. */
#include <stddef.h>
#include <sys/time.h>

__attribute__((constructor)) void limit_time(void) {
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
}
