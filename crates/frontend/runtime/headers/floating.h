/* The bits of float, double and x87's long double, so that conversions need no floating-point arithmetic. */
#pragma once

#include <engine.h>

struct float_format {
  /* Bits in the significand, its leading one included, and in the exponent. */
  int precision, exponent_bits;
};

#define FLOAT_FORMAT ((struct float_format){24, 8})
#define DOUBLE_FORMAT ((struct float_format){53, 11})
#define EXTENDED_FORMAT ((struct float_format){64, 15})

struct float_fields {
  /* With its leading one, unless the number is zero or subnormal. */
  uint64_t significand;
  /* As stored: 0 for zero and subnormals, all ones for infinity and NaN. */
  int exponent;
  bool negative;
};

union extended {
  long double value;
  struct {
    uint64_t significand;
    uint16_t sign_and_exponent;
  };
};

static inline int exponent_bias(struct float_format format) { return (1 << (format.exponent_bits - 1)) - 1; }

static inline int special_exponent(struct float_format format) { return (1 << format.exponent_bits) - 1; }

static inline uint64_t leading_one(struct float_format format) { return (uint64_t)1 << (format.precision - 1); }

/* The power of two that the significand's last bit stands for. */
static inline int unit_exponent(struct float_format format, int stored) {
  return stored + (stored == 0) - exponent_bias(format) - (format.precision - 1);
}

/* Packing and unpacking are for the formats whose leading one is implied. */
static inline uint64_t pack_float(struct float_format format, struct float_fields fields) {
  uint64_t top = (uint64_t)fields.negative << format.exponent_bits | (uint64_t)fields.exponent;
  return top << (format.precision - 1) | (fields.significand & (leading_one(format) - 1));
}

static inline struct float_fields unpack_float(struct float_format format, uint64_t bits) {
  int exponent = (int)(bits >> (format.precision - 1)) & special_exponent(format);
  uint64_t significand = (bits & (leading_one(format) - 1)) | (uint64_t)(exponent != 0) << (format.precision - 1);
  return (struct float_fields){significand, exponent, bits >> (format.precision - 1 + format.exponent_bits)};
}

static inline void require_x87(void) {
  if (__LDBL_MANT_DIG__ != 64)
    __lodestone_unsupported("converting a long double that is not x87's");
}

#define BITS_AS(to, from, bits) \
  (((union {                    \
     from source;               \
     to target;                 \
   }){bits})                    \
       .target)
