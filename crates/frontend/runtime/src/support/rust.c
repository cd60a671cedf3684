/* What Lodestone's Rust crate needs: see rust/shims.rs. */
#include <outside.h>
#include <scheduler.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>
#include <unwinding.h>

static const char no_message[] = "the program panics";

/* A panic that nothing will catch is a bug. So is any in a fuzz target, as under `cargo fuzz`. Says whether to go on and
 * make its message. */
bool __lodestone_begin_panic(void) {
  if (!__lodestone_is_in_harness)
    EACH_LEVEL(level) {
      if (__lodestone_landing_table(level)->catches)
        return false;
    }
  /* A symbolic message would fork at every digit. */
  if (!__lodestone_runs_a_test())
    __lodestone_fault("panic", no_message);
  return true;
}

_Noreturn void __lodestone_end_in_panic(const char *message, size_t length) {
  static char text[4096];
  memcpy(text, message, least(length, sizeof text - 1));
  __lodestone_fault("panic", *text ? text : no_message);
}

/* Printing takes locks, and a schedule counts those. So with threads a run prints whenever its replay does. */
int __lodestone_rust_prints(void) { return __lodestone_output_wanted() || __lodestone_is_threaded(); }

void __lodestone_rely_on_hash_order(void) {
  __lodestone_assumption(OF_RANDOM, "a hash of RandomState or the order of a HashMap, taken from fixed keys", NULL);
}
