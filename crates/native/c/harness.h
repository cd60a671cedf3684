/* What Lodestone's replay cases are written with. runtime.c implements it.
 *
 * A case's function runs several times. The first time, it makes its objects, stores what is GIVEN
 * and enters RUN. Then it runs once for each call to a stub, and enters only that call's STUB. */
#ifndef LODESTONE_HARNESS_H
#define LODESTONE_HARNESS_H

struct lodestone_case {
  __UINTPTR_TYPE__ number;
  void (*run)(void);
};

enum lodestone_ending { LODESTONE_RETURN, LODESTONE_EXIT, LODESTONE_STOP, LODESTONE_BUG };

void lodestone_start_at(unsigned block);
void *lodestone_object(__SIZE_TYPE__ size);
void *lodestone_local(unsigned slot);
void *lodestone_function(const char *symbol);
void *lodestone_stub_function(const char *name);
int lodestone_is_given(void);
int lodestone_is_stub(const char *callee);
int lodestone_is_run(void);
void *lodestone_argument(unsigned position);
void *lodestone_result(unsigned position);
void lodestone_put(void *base, __SIZE_TYPE__ offset, const void *bytes, __SIZE_TYPE__ size);
void lodestone_expect_markers(const unsigned *paths, unsigned count);
void lodestone_expect_ending(enum lodestone_ending ending, int status);
void lodestone_run_program(void);

#ifndef NULL
#define NULL ((void *)0)
#endif

/* Binds a declaration to the program's variable or function, even a static one. */
#define PROGRAM(symbol) __asm__("program." symbol)
/* Binds a declaration to a variable of the C library. */
#define LIBRARY(symbol) __asm__(symbol) __attribute__((weak))

#define CASE(number)                                                                               \
  static void lodestone_case_##number(void);                                                       \
  __attribute__((used, section("lodestone_cases"))) static const struct lodestone_case             \
      lodestone_entry_##number = {number, lodestone_case_##number};                                \
  static void lodestone_case_##number(void)

/* The function starts at this block of program.bc, with nothing but its stack slots. */
#define START_AT(block) lodestone_start_at(block)
/* A block from malloc that holds zeros. It is the same one each time that the case runs. */
#define OBJECT(size) lodestone_object(size)
/* The address of a stack slot, after START_AT. */
#define LOCAL(slot) lodestone_local(slot)
/* The address of one of the program's functions, or of one that is only a stub. */
#define FUNCTION(symbol) lodestone_function(symbol)
#define STUB_FUNCTION(name) lodestone_stub_function(name)

#define GIVEN() if (lodestone_is_given())
/* The next call to a stub, which must be a call to `callee`. That function never runs. */
#define STUB(callee) if (lodestone_is_stub(callee))
#define RUN() if (lodestone_is_run())

/* Within a STUB: a pointer that it was given, and a scalar that it returns. */
#define ARGUMENT(position) lodestone_argument(position)
#define RESULT(type, position) (*(type *)lodestone_result(position))

/* Copies a literal without its final NUL, or a pointer, to `offset` bytes behind `base`. */
#define PUT(base, offset, literal) lodestone_put(base, offset, literal, sizeof(literal) - 1)
#define PUT_POINTER(base, offset, pointer)                                                         \
  lodestone_put(base, offset, &(void *){pointer}, sizeof(void *))
/* The value that has these bytes. */
#define FROM_BYTES(type, literal)                                                                  \
  (((union {                                                                                       \
     char bytes[sizeof(type) + 1];                                                                 \
     type value;                                                                                   \
   }){literal})                                                                                    \
       .value)

/* The numbers of the marker paths in markers.json, in the order in which they end. */
#define EXPECT_MARKERS(...)                                                                        \
  static const unsigned lodestone_paths[] = {0, __VA_ARGS__};                                      \
  lodestone_expect_markers(lodestone_paths + 1, sizeof lodestone_paths / sizeof(unsigned) - 1)
#define EXPECT_RETURN() lodestone_expect_ending(LODESTONE_RETURN, 0)
#define EXPECT_EXIT(status) lodestone_expect_ending(LODESTONE_EXIT, status)
#define EXPECT_BUG(kind) lodestone_expect_ending(LODESTONE_BUG, 0)
/* The case passes at its last marker, and goes no further. */
#define STOP_AT_LAST_MARKER() lodestone_expect_ending(LODESTONE_STOP, 0)

#endif
