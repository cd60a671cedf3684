/* The engine's part in threads. A thread runs alone from one operation to the next, and a test's schedule counts the
 * operations. A native replay counts the same ones, in native/c/threads.c. */
#pragma once

#include <outside.h>
#include <sys/types.h>

/* In the order of `Manner` in the crate `exec`. */
enum manner { PLAIN, YIELD, EAGER, TIMED, IDLE, JOIN, SPAWN };
/* The last is for a word that holds the number of its owner, plus one. */
enum until { UNTIL_ZERO, UNTIL_SET, UNTIL_UNOWNED };

/* An operation on `object`, before which other threads may run. With a `word`, it waits until that is as `until` says. */
void __lodestone_await(const void *object, enum manner manner, const int *word, enum until until);
/* Changes `object` in a way that can only let a waiting thread go on. It is no operation. */
void __lodestone_touch(const void *object);
/* What has happened before a release happens before every later acquire of the same object. */
void __lodestone_acquire(const void *object);
void __lodestone_release(const void *object);
/* For a use of the library's own state, whose order between threads is not explored. */
void __lodestone_expect_order(const void *object, int writes, const char *what);
int __lodestone_spawn(void (*function)(void *), void *argument);
_Noreturn void __lodestone_end_thread(void);
/* Whether the path has ever had a second thread. */
int __lodestone_is_threaded(void);
/* Whether the caller of the current function is no library's compiled part. */
int __lodestone_is_called_by_program(void);
/* Whether the program has a call that can find a mutex held, and go on. */
int __lodestone_may_try_locks(void);
/* Whether the program has a call that accepts connections. */
int __lodestone_may_listen(void);
/* For a wait that the outside could end. The path ends here if another has been in the same state. */
void __lodestone_look_back(void);
/* Each says whether they were masked before. */
int __lodestone_mask_interrupts(int masks);
int __lodestone_are_interrupts_masked(void);

/* The words that several threads use without a lock. A plain store would make a word forget what was released at it. */
#define peek(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define poke(word, value) ((void)__atomic_exchange_n(word, value, __ATOMIC_RELAXED))

/* Only the program's own calls are operations, since a native library makes other calls than ours. */
static inline void operate(bool is_direct, const void *object, enum manner manner, const int *word, enum until until) {
  if (is_direct || (word && (peek(word) == 0) != (until == UNTIL_ZERO)))
    __lodestone_await(object, manner, word, until);
  else
    __lodestone_touch(object);
}
#define DIRECT __lodestone_is_called_by_program()

enum { MOST_THREADS = 256 };

struct thread {
  void *(*function)(void *);
  void *value;
  bool returns_int, is_detached, is_joined;
  int rounding, has_ended;
  /* Of the thread that started it. */
  uint64_t first_signal_mask;
  /* Those that wait until it no longer blocks them. */
  uint64_t raised_signals;
  /* While it waits to be woken: what for, how many began to before it, and how many wakings came while it was the last. */
  const void *awaited;
  int rank, wakings;
  int may_wake;
};

/* threads.c. A thread's identity is its number plus one. */
extern struct thread __lodestone_threads[MOST_THREADS];
extern int __lodestone_last_thread;
extern _Thread_local int __lodestone_thread;
extern _Thread_local uint64_t __lodestone_signal_mask;

/* queues.c. A thread joins the queue of an object, and then waits. That says whether it was woken. */
void __lodestone_enqueue(const void *object);
bool __lodestone_wait(enum manner manner);
/* Wakes any one of those that wait now, unless all have been woken, and says whether it did. */
bool __lodestone_wake_one(const void *object);
int __lodestone_wake_all(const void *object);

/* clock.c. Moves a clock on to the deadline of a wait that has timed out. */
void __lodestone_pass_until(int which, const struct timespec *deadline);
