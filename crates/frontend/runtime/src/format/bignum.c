/* Schoolbook arithmetic on 32-bit limbs. */
#include <bignum.h>
#include <stdlib.h>

static void push(struct bignum *number, uint32_t limb) {
  enum { GROWTH = 16 };
  if (number->count % GROWTH == 0)
    number->limbs = realloc(number->limbs, (number->count + GROWTH) * sizeof limb);
  number->limbs[number->count++] = limb;
}

static void trim(struct bignum *number) {
  while (number->count && number->limbs[number->count - 1] == 0)
    number->count--;
}

struct bignum __lodestone_big(uint64_t value) {
  struct bignum number = {NULL, 0};
  for (; value; value >>= 32)
    push(&number, (uint32_t)value);
  return number;
}

void __lodestone_big_multiply_add(struct bignum *number, uint32_t factor, uint32_t addend) {
  uint64_t carry = addend;
  uint32_t *limbs = number->limbs;
  for (size_t i = 0, count = number->count; i < count; i++) {
    carry += (uint64_t)limbs[i] * factor;
    limbs[i] = (uint32_t)carry;
    carry >>= 32;
  }
  if (carry)
    push(number, (uint32_t)carry);
}

void __lodestone_big_scale(struct bignum *number, uint32_t base, size_t exponent) {
  uint32_t full_factor = 1;
  size_t full_steps = 0;
  for (; full_steps < exponent && full_factor <= UINT32_MAX / base; full_steps++)
    full_factor *= base;
  for (; exponent && exponent >= full_steps; exponent -= full_steps)
    __lodestone_big_multiply_add(number, full_factor, 0);
  uint32_t factor = 1;
  for (; exponent; exponent--)
    factor *= base;
  __lodestone_big_multiply_add(number, factor, 0);
}

uint32_t __lodestone_big_divide(struct bignum *number, uint32_t divisor) {
  uint64_t remainder = 0;
  uint32_t *limbs = number->limbs;
  for (size_t i = number->count; i-- > 0;) {
    remainder = remainder << 32 | limbs[i];
    limbs[i] = (uint32_t)(remainder / divisor);
    remainder %= divisor;
  }
  trim(number);
  return (uint32_t)remainder;
}

static bool is_less(const struct bignum *left, const struct bignum *right) {
  if (left->count != right->count)
    return left->count < right->count;
  for (size_t i = left->count; i-- > 0;)
    if (left->limbs[i] != right->limbs[i])
      return left->limbs[i] < right->limbs[i];
  return false;
}

bool __lodestone_big_take(struct bignum *number, const struct bignum *amount) {
  if (is_less(number, amount))
    return false;
  uint64_t borrow = 0;
  for (size_t i = 0; i < number->count; i++) {
    uint64_t difference = number->limbs[i] - borrow - (i < amount->count ? amount->limbs[i] : 0);
    number->limbs[i] = (uint32_t)difference;
    borrow = difference >> 63;
  }
  trim(number);
  return true;
}

size_t __lodestone_big_bits(const struct bignum *number) {
  return number->count ? 32 * number->count - (size_t)__builtin_clz(number->limbs[number->count - 1]) : 0;
}
