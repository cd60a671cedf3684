/* The x86 processor that a program finds when it asks: one with the instructions that the front end knows. */
#include <outside.h>

enum { EAX, EBX, ECX, EDX, LAST_LEAF = 7, CLEARED_FLAGS = 0x1f80, ROUNDING_SHIFT = 13 };
#define BIT(position) (1U << (position))
#define EXTENDED_LEAVES BIT(31)

void __lodestone_assume_processor(void) {
  __lodestone_assumption(OF_PROCESS, "the processor, taken to have the instructions up to AVX2 and BMI2", NULL);
}

uint32_t __lodestone_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t wanted) {
  static const uint32_t vendor[] = {LAST_LEAF, 0x756e6547, 0x6c65746e, 0x49656e69};
  static const uint32_t features[] = {
      [EAX] = 0x306c3,
      /* A cache line has eight times eight bytes. */
      [EBX] = 8 << 8,
      /* SSE3, PCLMULQDQ, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, OSXSAVE and AVX. */
      [ECX] = BIT(0) | BIT(1) | BIT(9) | BIT(12) | BIT(13) | BIT(19) | BIT(20) | BIT(22) | BIT(23) | BIT(26) | BIT(27) |
              BIT(28),
      /* The x87, CMPXCHG8B, CMOV, CLFLUSH, MMX, FXSAVE, SSE and SSE2. */
      [EDX] = BIT(0) | BIT(8) | BIT(15) | BIT(19) | BIT(23) | BIT(24) | BIT(25) | BIT(26)};
  /* BMI1, AVX2 and BMI2. */
  static const uint32_t later_features[4] = {[EBX] = BIT(3) | BIT(5) | BIT(8)};
  /* LAHF and LZCNT, and the 64-bit mode. */
  static const uint32_t extended_features[4] = {[ECX] = BIT(0) | BIT(5), [EDX] = BIT(29)};
  __lodestone_assume_processor();
  switch (leaf) {
  case 0:
    return vendor[wanted];
  case 1:
    return features[wanted];
  case LAST_LEAF:
    return subleaf ? 0 : later_features[wanted];
  case EXTENDED_LEAVES:
    return wanted == EAX ? leaf + 1 : 0;
  case EXTENDED_LEAVES + 1U:
    return extended_features[wanted];
  default:
    return 0;
  }
}

/* The system saves the registers of the x87, SSE and AVX. */
uint64_t __lodestone_xgetbv(uint32_t index) { return index ? 0 : 7; }
uint32_t __lodestone_xgetbv_part(uint32_t unused, uint32_t index, uint32_t wanted) {
  return wanted == EAX ? (uint32_t)__lodestone_xgetbv(index) : 0;
}

/* What __builtin_cpu_supports reads: an Intel Core whose features are, in libgcc's order, CMOV to AVX2, FMA, BMI,
 * BMI2 and PCLMUL. */
struct {
  unsigned vendor, type, subtype, features;
} __cpu_model = {1, 3, 13, (BIT(11) - 1) | BIT(14) | BIT(16) | BIT(17) | BIT(19)};
unsigned __cpu_features2[3];
int __cpu_indicator_init(void) { return 0; }

void __lodestone_stmxcsr(uint32_t *status) { *status = CLEARED_FLAGS | (uint32_t)__lodestone_rounding(-1) << ROUNDING_SHIFT; }

void __lodestone_ldmxcsr(const uint32_t *status) {
  if ((*status & ~(3U << ROUNDING_SHIFT)) != CLEARED_FLAGS)
    __lodestone_unsupported("flushing floats to zero, or their exceptions");
  __lodestone_rounding((int)(*status >> ROUNDING_SHIFT));
}
