/* Runs a generated program on every value of three small inputs, and prints a digest for each.
   Natively a loop tries them. Under Lodestone they are symbolic, and told apart only at the end. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "csmith.h"

static uint64_t digest;

#define crc32_gentab()
#define transparent_crc(value, name, flag) (digest = digest * 31 + (uint64_t)(value))
#define platform_main_end(crc, flag)
#define main generated_main
#include "program.c"
#undef main

enum { INPUTS = 3, VALUES = 4, COMBINATIONS = VALUES * VALUES * VALUES };

static void run(const unsigned char *input) {
#include "assignments.c"
  generated_main();
}

#ifdef NATIVE
void limit_time(void);

int main(void) {
  for (int number = 0; number < COMBINATIONS; number++) {
    int status = 1;
    if (fork() == 0) {
      limit_time();
      run((unsigned char[]){number % VALUES, number / VALUES % VALUES, number / VALUES / VALUES});
      printf("checksum %d = %llx\n", number, (unsigned long long)digest);
      return 0;
    }
    if (wait(&status) < 0 || status != 0)
      return 1;
  }
}
#else
#include <klee/klee.h>

/* Recursion, since a loop's exits would be merged again, and unoptimised, so that it branches. */
__attribute__((noinline, optnone)) static void report(int number, int first, int count) {
  if (count == 1)
    printf("checksum %d = %llx\n", first, (unsigned long long)klee_get_valuell(digest));
  else if (number < first + count / 2)
    report(number, first, count / 2);
  else
    report(number, first + count / 2, count / 2);
}

int main(void) {
  unsigned char input[INPUTS];
  klee_make_symbolic(input, sizeof input, "input");
  for (int i = 0; i < INPUTS; i++)
    klee_assume(input[i] < VALUES);
  run(input);
  report(input[0] + VALUES * (input[1] + VALUES * input[2]), 0, COMBINATIONS);
}
#endif
