/* Natural numbers of any size, for exact conversion between binary and decimal floating point. Concrete values only. */
#pragma once

#include <engine.h>

/* `limbs` is on the heap, least significant first, without leading zeros. */
struct bignum {
  uint32_t *limbs;
  size_t count;
};

struct bignum __lodestone_big(uint64_t value);
/* number = number * factor + addend */
void __lodestone_big_multiply_add(struct bignum *number, uint32_t factor, uint32_t addend);
/* number *= base ^ exponent */
void __lodestone_big_scale(struct bignum *number, uint32_t base, size_t exponent);
/* Returns the remainder. */
uint32_t __lodestone_big_divide(struct bignum *number, uint32_t divisor);
/* Subtracts `amount` unless it is the greater, and says whether it did. */
bool __lodestone_big_take(struct bignum *number, const struct bignum *amount);
size_t __lodestone_big_bits(const struct bignum *number);
