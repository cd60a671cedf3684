/* Plays a test's devices and interrupts. Each handler has a thread, which runs it whenever the schedule says so. This
 * file follows threads.c. */

/* The front end adds these. The second has an address and a size for each variable. */
extern WEAK void (*const __lodestone_handlers[])(void);
extern WEAK char *const __lodestone_device_variables[];

static const struct range {
  uint64_t address, size;
} device_ranges[] = {DEVICE_RANGES{0, 0}};

static int are_interrupts_masked;

static void *run_handler(void *entry) {
  for (;; operation()) {
    if (__tsan_acquire)
      __tsan_acquire(&are_interrupts_masked);
    (*(void (*const *)(void))entry)();
    if (__tsan_release)
      __tsan_release(&are_interrupts_masked);
  }
}

__attribute__((constructor(103))) static void start_handlers(void) {
  pthread_t thread;
  for (void (*const *entry)(void) = __lodestone_handlers; entry && *entry; entry++)
    start_thread(&thread, NULL, run_handler, (void *)entry);
}

WEAK uint32_t __get_PRIMASK(void) { return (uint32_t)are_interrupts_masked; }

WEAK void __set_PRIMASK(uint32_t mask) {
  operation();
  if (__tsan_acquire && (int)(mask & 1) != are_interrupts_masked)
    (mask & 1 ? __tsan_acquire : __tsan_release)(&are_interrupts_masked);
  are_interrupts_masked = (int)(mask & 1);
}

WEAK void __disable_irq(void) { __set_PRIMASK(1); }
WEAK void __enable_irq(void) { __set_PRIMASK(0); }
WEAK void __WFI(void) { operation(); }

static int is_device(uintptr_t address) {
  for (const struct range *range = device_ranges; range->size > 0; range++)
    if (address - range->address < range->size)
      return 1;
  for (char *const *entry = __lodestone_device_variables; entry && *entry; entry += 2)
    if (address - (uintptr_t)entry[0] < (uintptr_t)entry[1])
      return 1;
  return 0;
}

/* An update of a volatile variable is a load and then a store, and loses what a handler has written between them. */
static void watch_update(const void *address, int writes, int line) {
  static const void *loaded;
  static int is_overwritten;
  if (own_number != 0) {
    is_overwritten |= writes && address == loaded;
  } else if (!writes) {
    loaded = address;
    is_overwritten = 0;
  } else if (address == loaded && is_overwritten) {
    __lodestone_replay_recover("data-race", line);
  }
}

/* The input is named after its register, which a variable's address here does not tell. */
static void read_device(void *value, size_t size) {
  char name[256] = "";
  if (inputs_left > 0) {
    const unsigned char *start = test_at;
    uint32_t length = next_number();
    snprintf(name, sizeof name, "%.*s", (int)length, (const char *)next_bytes(length));
    test_at = start;
  }
  klee_make_symbolic(value, size, name);
}

/* Comes before a load or a store, and gives the address that it is to use. */
void *__lodestone_replay_access(void *address, size_t size, int flags, int line) {
  enum { WRITES = 1, IS_VOLATILE = 2, IS_ATOMIC = 4 };
  static _Thread_local _Alignas(64) char registers[64];
  int is_of_device = is_device((uintptr_t)address) && size <= sizeof registers;
  if (is_of_device || (flags & (IS_VOLATILE | IS_ATOMIC)))
    operation();
  if (!is_of_device && (flags & IS_VOLATILE) && *__lodestone_handlers)
    watch_update(address, flags & WRITES, line);
  if (is_of_device && !(flags & WRITES))
    read_device(registers, size);
  return is_of_device ? registers : address;
}
