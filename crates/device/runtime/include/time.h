/* The device has no clock of the day: time moves only when the program sleeps. */
#pragma once

#include <sys/types.h>

#define CLOCKS_PER_SEC 1000000L

time_t time(time_t *copy);
clock_t clock(void);
