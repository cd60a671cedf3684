/* The unwinder of the Itanium ABI, which C++ and Rust both throw through. It asks the personality function of each
 * frame, first whether it has a handler, and then, if one has, whether it has anything to run on the way there. */
#include <unwinding.h>

enum { FOREIGN_EXCEPTION_CAUGHT = 1, FATAL_IN_CLEANUP, FATAL_IN_SEARCH, END_OF_STACK = 5, HANDLER_FOUND, INSTALL, CONTINUE };
enum { SEARCH_PHASE = 1, CLEANUP_PHASE = 2, HANDLER_FRAME = 4 };

struct exception {
  uint64_t language;
  void (*destroy)(int reason, struct exception *);
  uintptr_t unused, handler_level;
};

struct context {
  const struct landing_table *table;
  uintptr_t registers[2];
};

/* What the landing pad that is being entered gets. */
static _Thread_local struct exception *landed;
static _Thread_local int selector;

struct exception *__lodestone_exception(void) {
  /* A pointer that stayed here would hide a leak. */
  struct exception *exception = landed;
  landed = NULL;
  return exception;
}

int __lodestone_selector(void) { return selector; }

static int ask(size_t level, int actions, struct exception *exception, struct context *context) {
  *context = (struct context){.table = __lodestone_landing_table(level)};
  return context->table->personality(1, actions, exception->language, exception, context);
}

void _Unwind_Resume(struct exception *exception) {
  EACH_LEVEL(level) {
    struct context context;
    int actions = CLEANUP_PHASE | (level == exception->handler_level ? HANDLER_FRAME : 0);
    if (ask(level, actions, exception, &context) == INSTALL) {
      landed = exception;
      selector = (int)context.registers[1];
      __lodestone_land(level);
    }
  }
  __lodestone_misuse("an exception that has lost its handler");
}

int _Unwind_RaiseException(struct exception *exception) {
  EACH_LEVEL(level) {
    struct context context;
    int answer = ask(level, SEARCH_PHASE, exception, &context);
    /* The program then ends at its `throw`, as C++ allows. */
    if (answer == HANDLER_FOUND && context.table->terminates)
      break;
    if (answer == HANDLER_FOUND) {
      exception->handler_level = level;
      _Unwind_Resume(exception);
    }
    if (answer != CONTINUE)
      return FATAL_IN_SEARCH;
  }
  return END_OF_STACK;
}
ALIAS(_Unwind_Resume_or_Rethrow, _Unwind_RaiseException);

void _Unwind_DeleteException(struct exception *exception) {
  if (exception->destroy)
    exception->destroy(FOREIGN_EXCEPTION_CAUGHT, exception);
}

const void *_Unwind_GetLanguageSpecificData(struct context *context) { return context->table->language_specific_data; }

/* Each table describes one call, at the second byte of a function at address zero. */
uintptr_t _Unwind_GetIP(struct context *context) { return 1; }

uintptr_t _Unwind_GetIPInfo(struct context *context, int *is_before_call) {
  *is_before_call = 1;
  return 1;
}

uintptr_t _Unwind_GetRegionStart(struct context *context) { return 0; }
ALIAS(_Unwind_GetTextRelBase, _Unwind_GetRegionStart);
ALIAS(_Unwind_GetDataRelBase, _Unwind_GetRegionStart);

void _Unwind_SetIP(struct context *context, uintptr_t address) {}

void _Unwind_SetGR(struct context *context, int index, uintptr_t value) { context->registers[index & 1] = value; }

/* That of C, which has only the functions of __attribute__((cleanup)) to run. */
int __gcc_personality_v0(int version, int actions, uint64_t language, struct exception *exception,
                         struct context *context) {
  return actions & CLEANUP_PHASE ? INSTALL : CONTINUE;
}
