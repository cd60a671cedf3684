/* Implements harness.h, and what the rewritten program calls. This file follows progress.c.
 *
 * A fragment runs on arbitrary state, so each of its calls is checked: one that is neither to the
 * program, nor to a pure function, nor to the next stub ends the case before it has any effect. */
#include <signal.h>

#include "harness.h"

enum role { RUNS, EXITS, REFUSED, STUBBED };
enum pass { SETTING_UP, RESUMING, STUBBING };
enum { FRESH_BYTE = 0xab, RESULT_SIZE = 16 };

struct function {
  const char *name;
  void *address;
  uintptr_t role;
};

/* Ends with a null name. */
extern struct function __lodestone_case_functions[];
extern const uint32_t __lodestone_case_steps[];
WEAK extern const struct lodestone_case __start_lodestone_cases[], __stop_lodestone_cases[];

struct list {
  void **items;
  unsigned count, room;
};

static struct {
  void (*run)(void);
  int is_fragment;
  enum pass pass;
  /* How many objects and stubs this pass has met. */
  unsigned objects_met, stubs_met;
  struct list objects, slots, callees, stub_functions;
  unsigned stubs_called;
  unsigned start_block;
  int has_started;

  const unsigned *paths;
  unsigned path_count;
  enum lodestone_ending ending;

  /* Of the stub that is being called. */
  void **arguments;
  char *results;
  unsigned argument_count, result_count;
} current;

#ifndef SANITIZER_OPTIONS
#define SANITIZER_OPTIONS ""
#endif

/* A pointer may lie outside its lazy object. Wide red zones keep it out of the next one, where the
 * way back to its own would look like an overflow. */
const char *__asan_default_options(void) { return "detect_leaks=0:redzone=2048:" SANITIZER_OPTIONS; }

static void append(struct list *list, void *item) {
  if (list->count == list->room) {
    list->room = 2 * list->room + 8;
    void **items = (void **)realloc((void *)list->items, list->room * sizeof *items);
    require(items != NULL, "realloc");
    list->items = items;
  }
  list->items[list->count++] = item;
}

__attribute__((noreturn)) static void finish(enum event event) {
  progress->event = (int32_t)event;
  _exit(event == STOPPED || event == RETURNED ? 0 : 1);
}

#define DIVERGE(...) (report("diverged: " __VA_ARGS__), finish(DIVERGED))

static void run_pass(enum pass pass) {
  current.pass = pass;
  current.objects_met = current.stubs_met = 0;
  current.run();
}

/* A fragment's pointer may lie outside its object until it is used, which our checks of bounds take
 * for an overflow. So they count only where the case's bug is due. The sanitizer's always do. */
static int is_premature(const char *kind) {
  int is_due = current.ending == LODESTONE_BUG && (unsigned)progress->taken == current.path_count;
  return current.is_fragment && !is_due && strcmp(kind, "out-of-bounds") == 0;
}

/* Returns only for a case that runs the whole program, which then starts as usual. */
static void run_case(const struct lodestone_case *chosen) {
  current.run = chosen->run;
  current.is_fragment = 1;
  is_excused = is_premature;
  allocations_may_fail = 0;
  run_pass(SETTING_UP);
  allocations_may_fail = MALLOC_MAY_FAIL;
  if (!current.is_fragment)
    return;
  if (current.stubs_called < current.callees.count)
    DIVERGE("it returned without calling %s", (char *)current.callees.items[current.stubs_called]);
  finish(RETURNED);
}

void lodestone_run_program(void) { current.is_fragment = 0; }
void lodestone_start_at(unsigned block) { current.start_block = block; }
int lodestone_is_given(void) { return current.pass == (current.start_block ? RESUMING : SETTING_UP); }

int lodestone_is_run(void) {
  errno = current.pass == SETTING_UP ? 0 : errno;
  return current.pass == SETTING_UP;
}

void *lodestone_object(size_t size) {
  if (current.pass == SETTING_UP) {
    void *object = exactly(calloc(1, size), size);
    require(object != NULL, "calloc");
    append(&current.objects, object);
  }
  return current.objects.items[current.objects_met++];
}

void *lodestone_local(unsigned slot) {
  return slot < current.slots.count ? current.slots.items[slot] : NULL;
}

void *lodestone_function(const char *symbol) {
  for (struct function *function = __lodestone_case_functions; function->name; function++)
    if (strcmp(function->name, symbol) == 0)
      return function->address;
  DIVERGE("the program does not refer to a function %s", symbol);
}

/* Such a function has no code, and its address is that of its description. */
void *lodestone_stub_function(const char *name) {
  for (unsigned i = 0; i < current.stub_functions.count; i++)
    if (strcmp(((struct function *)current.stub_functions.items[i])->name, name) == 0)
      return current.stub_functions.items[i];
  struct function *function = malloc(sizeof *function);
  require(function != NULL, "malloc");
  *function = (struct function){name, function, STUBBED};
  append(&current.stub_functions, function);
  return function;
}

int lodestone_is_stub(const char *callee) {
  if (current.pass != SETTING_UP)
    return current.pass == STUBBING && ++current.stubs_met == current.stubs_called;
  append(&current.callees, (void *)callee);
  for (struct function *function = __lodestone_case_functions; function->name; function++)
    if (*function->name == *callee && strcmp(function->name, callee) == 0)
      function->role = STUBBED;
  return 0;
}

static const char *called_stub(void) { return current.callees.items[current.stubs_called - 1]; }

void *lodestone_argument(unsigned position) {
  if (position >= current.argument_count)
    DIVERGE("the call to %s has no argument %u", called_stub(), position);
  return current.arguments[position];
}

void *lodestone_result(unsigned position) {
  if (position >= current.result_count)
    DIVERGE("the call to %s has no result %u", called_stub(), position);
  return current.results + (size_t)position * RESULT_SIZE;
}

void lodestone_put(void *base, size_t offset, const void *bytes, size_t size) {
  memcpy((char *)base + offset, bytes, size);
}

void lodestone_expect_markers(const unsigned *paths, unsigned count) {
  current.paths = paths;
  current.path_count = count;
}

void lodestone_expect_ending(enum lodestone_ending ending, int status) {
  current.ending = ending;
  progress->expected = (struct expectation){(int32_t)current.path_count, (int32_t)ending, status};
  if (ending == LODESTONE_STOP && current.path_count == 0)
    finish(STOPPED);
}

static void take_path(uint32_t path) {
  unsigned taken = (unsigned)progress->taken;
  if (taken == current.path_count || current.paths[taken] != path) {
    progress->path = (int32_t)path;
    finish(STRAYED);
  }
  progress->taken++;
  if (taken + 1 == current.path_count && current.ending == LODESTONE_STOP)
    finish(STOPPED);
}

/* A row is a count, the cursor for when no step fits, and the steps. Each step is the cursor before,
 * the cursor after, and the number of the path that ends plus one. */
uint32_t __lodestone_case_probe(uint32_t cursor, uint32_t row) {
  /* After a fault, the program's exit handlers are no part of the case. */
  if (stopping)
    _exit(1);
  const uint32_t *head = __lodestone_case_steps + row, *step = head + 2;
  for (uint32_t left = head[0]; left > 0; left--, step += 3) {
    if (step[0] == cursor) {
      if (step[2])
        take_path(step[2] - 1);
      return step[1];
    }
  }
  return head[1];
}

/* Two names of the C library may share an address. */
static const struct function *function_at(void *address) {
  const struct function *found = NULL;
  for (const struct function *function = __lodestone_case_functions; function->name; function++)
    if (function->address == address && (!found || function->role == STUBBED))
      found = function;
  for (unsigned i = 0; i < current.stub_functions.count; i++)
    if (current.stub_functions.items[i] == address)
      found = address;
  return found;
}

/* Gives the function to call. `position` is the callee's in the table, or -1 for a pointer. */
void *__lodestone_case_route(int32_t position, void *callee, void *thunk) {
  if (stopping)
    _exit(1);
  if (!current.is_fragment)
    return callee;
  const struct function *function =
      position < 0 ? function_at(callee) : &__lodestone_case_functions[position];
  if (!callee || !function) {
    raise(SIGSEGV);
    _exit(1);
  }
  if (function->role == RUNS)
    return callee;
  if (function->role == EXITS) {
    progress->event = EXITED;
    return (void *)_exit;
  }
  if (function->role == REFUSED || current.stubs_called == current.callees.count)
    DIVERGE("it called %s, for which the case has no stub", function->name);
  current.stubs_called++;
  if (strcmp(called_stub(), function->name) != 0)
    DIVERGE("it called %s where the case has a stub for %s", function->name, called_stub());
  return thunk;
}

void __lodestone_case_stub(void **arguments, uint32_t argument_count, char *results,
                           uint32_t result_count) {
  current.arguments = arguments;
  current.argument_count = argument_count;
  current.results = memset(results, 0, (size_t)result_count * RESULT_SIZE);
  current.result_count = result_count;
  run_pass(STUBBING);
}

void __lodestone_case_assembly(void) {
  if (current.is_fragment)
    DIVERGE("it reached inline assembly");
}

/* Only the first call that asks is the case's own. */
int32_t __lodestone_case_starts_inside(void) {
  return current.start_block && !current.has_started++;
}

void __lodestone_case_slot(uint32_t slot, void *address, uint32_t size) {
  while (current.slots.count < slot)
    append(&current.slots, NULL);
  append(&current.slots, memset(address, FRESH_BYTE, size));
}

uint32_t __lodestone_case_resume(void) {
  run_pass(RESUMING);
  return current.start_block;
}
