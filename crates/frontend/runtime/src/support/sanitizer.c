/* The handlers that -fsanitize=undefined calls. Each reports a bug under the sanitizer's name for the check, with the
 * file suffix that KLEE gives it. */
#include <engine.h>

/* Every description of a check begins with this. */
struct place {
  const char *file;
  uint32_t line, column;
};

struct type {
  uint16_t kind;
  /* For an integer: whether it is signed, then the logarithm of its width. */
  uint16_t details;
};

struct typed_check {
  struct place place;
  const struct type *type, *second_type;
  unsigned char conversion;
};

struct access_check {
  struct place place;
  const struct type *type;
  unsigned char log_alignment;
};

enum { INTEGER_TYPE = 0 };

static _Noreturn void report(const void *check, const char *name, const char *suffix) {
  const struct place *place = check;
  klee_report_error(place->file ? place->file : "", (int)place->line, name, suffix);
}

/* Defines a handler, and its twin for -fno-sanitize-recover. */
#define HANDLER(name, ...)                                     \
  void __ubsan_handle_##name(__VA_ARGS__);                     \
  ALIAS(__ubsan_handle_##name##_abort, __ubsan_handle_##name); \
  void __ubsan_handle_##name(__VA_ARGS__)

#define PLAIN_HANDLER(name, message, suffix) \
  HANDLER(name, const void *check) { report(check, message, suffix); }

PLAIN_HANDLER(alignment_assumption, "alignment-assumption", "ptr.err")
PLAIN_HANDLER(out_of_bounds, "out-of-bounds-index", "ptr.err")
PLAIN_HANDLER(vla_bound_not_positive, "non-positive-vla-index", "ptr.err")
PLAIN_HANDLER(shift_out_of_bounds, "shift out of bounds", "overflow.err")
PLAIN_HANDLER(float_cast_overflow, "float-cast-overflow", "overflow.err")
PLAIN_HANDLER(builtin_unreachable, "unreachable-call", "unreachable_call.err")
PLAIN_HANDLER(missing_return, "missing-return", "missing_return.err")
PLAIN_HANDLER(load_invalid_value, "load invalid value", "invalid_load.err")
PLAIN_HANDLER(invalid_builtin, "invalid-builtin-use", "invalid_builtin_use.err")
PLAIN_HANDLER(nonnull_arg, "invalid-null-argument", "nullable_attribute.err")
PLAIN_HANDLER(nullability_arg, "invalid-null-argument", "nullable_attribute.err")
PLAIN_HANDLER(nonnull_return_v1, "invalid-null-return", "nullable_attribute.err")
PLAIN_HANDLER(nullability_return_v1, "invalid-null-return", "nullable_attribute.err")
PLAIN_HANDLER(function_type_mismatch, "function-type-mismatch", "ptr.err")

static bool is_signed(const struct type *type) { return type->details & 1; }

static _Noreturn void report_overflow(const struct typed_check *check) {
  report(check, is_signed(check->type) ? "signed-integer-overflow" : "unsigned-integer-overflow", "overflow.err");
}

HANDLER(add_overflow, const struct typed_check *check) { report_overflow(check); }
HANDLER(sub_overflow, const struct typed_check *check) { report_overflow(check); }
HANDLER(mul_overflow, const struct typed_check *check) { report_overflow(check); }
HANDLER(negate_overflow, const struct typed_check *check) { report_overflow(check); }

HANDLER(divrem_overflow, const struct typed_check *check, uintptr_t dividend, uintptr_t divisor) {
  if (check->type->kind != INTEGER_TYPE)
    report(check, "float-divide-by-zero", "div.err");
  /* A number wider than a pointer comes by address. The divisor is 0 or -1, so any part of it tells which. */
  if ((size_t)1 << (check->type->details >> 1) > 8 * sizeof divisor)
    divisor = *(const uintptr_t *)divisor;
  if (divisor == 0)
    report(check, "integer-divide-by-zero", "div.err");
  report(check, "integer division overflow", "overflow.err");
}

HANDLER(type_mismatch_v1, const struct access_check *check, uintptr_t pointer) {
  if (pointer == 0)
    report(check, "null-pointer-use", "ptr.err");
  if (pointer & (((uintptr_t)1 << check->log_alignment) - 1))
    report(check, "misaligned-pointer-use", "ptr.err");
  report(check, "insufficient-object-size", "ptr.err");
}

HANDLER(pointer_overflow, const void *check, uintptr_t base, uintptr_t result) {
  if (base == 0 && result == 0)
    report(check, "nullptr-with-offset", "ptr.err");
  if (base == 0)
    report(check, "nullptr-with-nonzero-offset", "ptr.err");
  if (result == 0)
    report(check, "nullptr-after-nonzero-offset", "ptr.err");
  report(check, "pointer-overflow", "ptr.err");
}

HANDLER(implicit_conversion, const struct typed_check *check) {
  enum { SIGN_CHANGE = 3, TRUNCATION_OR_SIGN_CHANGE };
  if (check->conversion == SIGN_CHANGE)
    report(check, "implicit-integer-sign-change", "implicit_conversion.err");
  if (check->conversion == TRUNCATION_OR_SIGN_CHANGE)
    report(check, "implicit-signed-integer-truncation-or-sign-change", "implicit_conversion.err");
  bool any_signed = is_signed(check->type) || is_signed(check->second_type);
  report(check, any_signed ? "implicit-signed-integer-truncation" : "implicit-unsigned-integer-truncation",
         "implicit_truncation.err");
}
