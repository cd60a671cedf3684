/* Ending the process. exit runs once on every path, so with no handlers it does four tests and no writes. */
#include <engine.h>
#include <process.h>
#include <stdlib.h>

struct handler {
  struct handler *earlier;
  void (*function)(void);
  void *argument;
  enum { PLAIN, WITH_ARGUMENT, WITH_STATUS } kind;
};

static struct handler *exit_handlers, *quick_exit_handlers;
static unsigned destructors_run;

int (*__lodestone_flush_streams)(void);
bool __lodestone_is_in_harness;

static int push(struct handler **stack, struct handler handler) {
  handler.earlier = *stack;
  *stack = malloc(sizeof handler);
  **stack = handler;
  return 0;
}

/* A handler leaves the stack before it runs, as it may add others or call exit. */
static void run(struct handler **stack, int status) {
  while (*stack) {
    struct handler handler = **stack;
    free(*stack);
    *stack = handler.earlier;
    if (handler.kind == PLAIN)
      handler.function();
    else if (handler.kind == WITH_ARGUMENT)
      ((void (*)(void *))handler.function)(handler.argument);
    else
      ((void (*)(int, void *))handler.function)(status, handler.argument);
  }
}

int atexit(void (*handler)(void)) { return push(&exit_handlers, (struct handler){.function = handler}); }

int at_quick_exit(void (*handler)(void)) { return push(&quick_exit_handlers, (struct handler){.function = handler}); }

int on_exit(void (*handler)(int, void *), void *argument) {
  return push(&exit_handlers, (struct handler){NULL, (void (*)(void))handler, argument, WITH_STATUS});
}

int __cxa_atexit(void (*handler)(void *), void *argument, void *library) {
  return push(&exit_handlers, (struct handler){NULL, (void (*)(void))handler, argument, WITH_ARGUMENT});
}

void *__dso_handle;

_Noreturn void exit(int status) {
  if (__lodestone_is_in_harness)
    __lodestone_exit_from_harness();
  if (exit_handlers)
    run(&exit_handlers, status);
  void (*destructor)(void);
  while ((destructor = (void (*)(void))__lodestone_destructor(destructors_run))) {
    destructors_run++;
    destructor();
    run(&exit_handlers, status);
  }
  if (__lodestone_flush_streams)
    __lodestone_flush_streams();
  _Exit(status);
}

_Noreturn void quick_exit(int status) {
  run(&quick_exit_handlers, status);
  _Exit(status);
}
