// The counter of an eventfd never wraps. A write that it has no room for would wait or fail.
//@ bits: 64 32
#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

int main(void) {
  write(eventfd(5, EFD_NONBLOCK), &(uint64_t){UINT64_MAX - 1}, 8); //~ gap unsupported
}
