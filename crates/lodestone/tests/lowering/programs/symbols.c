/* Initialisers, aliases, weak and thread-local symbols, constructors, and atomics. */
#include "show.h"
#include <stdatomic.h>
#include <stddef.h>

struct node { char tag; struct node *next; const char *name; double weight; };
struct node ring[] = {{'a', &ring[1], "first" + 2, 0.5}, {'b', ring, "second", -2}};
union { char letter; long long number; } padded = {'x'};
struct __attribute__((packed)) { char tag; int *at; } packed = {1, (int *)&padded};
struct { int count; short rest[]; } flexible = {2, {7, 8}};
uintptr_t as_number = (uintptr_t)&ring[1] + 1;
int sparse[300] = {[2] = 1, [299] = 2};
const uint16_t wide_text[] = u"wide";
_Alignas(64) char aligned[3];
_Thread_local int per_thread[2] = {4, 5};

int original(int x) { return x + 1; }
int renamed(int) __attribute__((alias("original")));
extern int also_sparse[300] __attribute__((alias("sparse")));
extern int absent_function(void) __attribute__((weak));
extern int absent_variable __attribute__((weak));
int *maybe = &absent_variable;

__attribute__((constructor)) static void third(void) { SHOW(3); }
__attribute__((constructor(300))) static void second(void) { SHOW(2); }
__attribute__((constructor(200))) static void first(void) { SHOW(1); }
__attribute__((destructor(200))) static void last(void) { SHOW(5); }
__attribute__((destructor)) static void before_last(void) { SHOW(4); }

OPAQUE void atomics(int step) {
  static atomic_int counter = 10;
  static int plain = 6;
  SHOW(atomic_fetch_add(&counter, step));
  SHOW(atomic_fetch_sub(&counter, 1));
  SHOW(atomic_fetch_xor(&counter, 0x55));
  SHOW(atomic_exchange(&counter, 2));
  atomic_thread_fence(memory_order_seq_cst);
  int expected = 1;
  for (int attempt = 0; attempt < 2; attempt++)
    SHOW(atomic_compare_exchange_strong(&counter, &expected, 9) + 10 * expected);
  SHOW(atomic_load(&counter));
  SHOW(__atomic_nand_fetch(&plain, step, __ATOMIC_RELAXED));
  SHOW(__atomic_max_fetch(&plain, step, __ATOMIC_RELAXED));
}

int main(void) {
  SHOW(ring->next->next->tag + ring->next->weight);
  puts(ring->name);
  SHOW(*(char *)packed.at + flexible.rest[1] + wide_text[3]);
  SHOW(((struct node *)(as_number - 1))->tag);
  SHOW((uintptr_t)&ring[1] - (uintptr_t)ring + offsetof(struct node, name));
  SHOW((uintptr_t)aligned % 64);
  SHOW((char *)__builtin_align_down(aligned + 2, 2) - aligned + (__builtin_align_down(aligned + 1, 64) == aligned));
  also_sparse[299] += renamed(per_thread[1]++);
  SHOW(sparse[299] + sparse[2] + sparse[100] + per_thread[1]);
  SHOW(absent_function ? absent_function() : maybe == NULL);
  atomics(3);
  return 0;
}
