/* The processor's own results for each intrinsic that LLVM keeps, on seeded operands. */
#include "check.h"
#include <immintrin.h>
#include <math.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,pclmul,lzcnt"))), apply_to = function)

static union vector {
  __m128i i, halves[2];
  __m128 f;
  __m128d d;
  __m256i I;
  __m256 F;
  __m256d D;
  uint8_t bytes[32];
  uint16_t words[16];
  uint32_t n, ints[8];
  uint64_t N, longs[4];
  float floats[8];
  double doubles[4];
} a, b, c;

static void fill_with_edges(union vector *v) {
  static const uint8_t edges[] = {0, 0, 0x7f, 0x80, 0xff, 0xff, 1};
  unsigned share = below(5);
  EACH(byte, v->bytes) *byte = below(4) < share ? edges[below(COUNT(edges))] : (uint8_t)next();
}

static void fill_with_text(union vector *v) {
  unsigned is_wide = below(2);
  for (int i = 0; i < 32; i++)
    v->bytes[i] = (is_wide && i % 2) || !below(14) ? 0 : "aab\x90"[below(4)];
}

static double some_real(bool may_be_nan) {
  static const double edges[] = {0, -0.0, 0.5, 1.5, -2.5, 3e9, -3e9, 1e19, 1, 1, NAN, INFINITY};
  return below(2) ? edges[below(COUNT(edges) - (may_be_nan ? 0 : 2))] : (int32_t)next() / 1000.0;
}

/* One line for each intrinsic: a hash of its results. */
#define TRY(prepare, call)                                   \
  do {                                                       \
    uint64_t hash = 0;                                       \
    REPEAT(48) {                                             \
      fill_with_edges(&a), fill_with_edges(&b), fill_with_edges(&c); \
      prepare;                                               \
      __typeof__(call) result = call;                        \
      for (size_t i = 0; i < sizeof result; i++)             \
        hash = (hash ^ ((uint8_t *)&result)[i]) * 0x100000001b3; \
    }                                                        \
    printf("%s = %llx\n", #call, (unsigned long long)hash);  \
  } while (0)
#define BITS(call) TRY(, call)
#define BOTH(name) BITS(_mm_##name(a.i, b.i)); BITS(_mm256_##name(a.I, b.I))
#define REALS(member, nan, call) TRY(for (int i = 0; i < COUNT(a.member); i++) (a.member[i] = some_real(nan), b.member[i] = some_real(nan)), call)
#define SINGLES(call) REALS(floats, true, call)
#define DOUBLES(call) REALS(doubles, true, call)
#define WIDTHS(nan, name, ...)                                        \
  REALS(floats, nan, _mm_##name##_ps(a.f, b.f, ##__VA_ARGS__));       \
  REALS(floats, nan, _mm256_##name##_ps(a.F, b.F, ##__VA_ARGS__));    \
  REALS(doubles, nan, _mm_##name##_pd(a.d, b.d, ##__VA_ARGS__));      \
  REALS(doubles, nan, _mm256_##name##_pd(a.D, b.D, ##__VA_ARGS__))
#define FIRST_LANE(name, ...) SINGLES(_mm_##name##_ss(a.f, b.f, ##__VA_ARGS__)); DOUBLES(_mm_##name##_sd(a.d, b.d, ##__VA_ARGS__))

static void integers(void) {
  BOTH(avg_epu8); BOTH(avg_epu16); BOTH(madd_epi16); BOTH(maddubs_epi16); BOTH(mulhi_epi16); BOTH(mulhi_epu16);
  BOTH(mulhrs_epi16); BOTH(sad_epu8); BOTH(packs_epi16); BOTH(packs_epi32); BOTH(packus_epi16); BOTH(packus_epi32);
  BOTH(hadd_epi16); BOTH(hadd_epi32); BOTH(hadds_epi16); BOTH(hsub_epi16); BOTH(hsub_epi32); BOTH(hsubs_epi16);
  BOTH(sign_epi8); BOTH(sign_epi16); BOTH(sign_epi32); BOTH(shuffle_epi8); BOTH(adds_epi8); BOTH(subs_epu16);
  BOTH(mul_epu32); BOTH(min_epi8); BOTH(cmpgt_epi32); BOTH(unpacklo_epi8);
  BITS(_mm_mpsadbw_epu8(a.i, b.i, 6)); BITS(_mm256_mpsadbw_epu8(a.I, b.I, 0x39)); BITS(_mm_minpos_epu16(a.i));
  BITS(_mm_movemask_epi8(a.i)); BITS(_mm256_movemask_epi8(a.I)); BITS(_mm_movemask_ps(a.f)); BITS(_mm256_movemask_ps(a.F));
  BITS(_mm_movemask_pd(a.d)); BITS(_mm256_movemask_pd(a.D));
  BITS(_mm_blendv_epi8(a.i, b.i, c.i)); BITS(_mm256_blendv_epi8(a.I, b.I, c.I)); BITS(_mm_blendv_ps(a.f, b.f, c.f));
  BITS(_mm256_blendv_ps(a.F, b.F, c.F)); BITS(_mm_blendv_pd(a.d, b.d, c.d)); BITS(_mm256_blendv_pd(a.D, b.D, c.D));
  BITS(_mm_permutevar_ps(a.f, b.i)); BITS(_mm256_permutevar_ps(a.F, b.I)); BITS(_mm_permutevar_pd(a.d, b.i));
  BITS(_mm256_permutevar_pd(a.D, b.I)); BITS(_mm256_permutevar8x32_epi32(a.I, b.I)); BITS(_mm256_permutevar8x32_ps(a.F, b.I));
  BITS(_mm_insert_ps(a.f, b.f, 0x92)); BITS(_mm_clmulepi64_si128(a.i, b.i, 0x01)); BITS(_mm_clmulepi64_si128(a.i, b.i, 0x10));
}

static void flags(void) {
#define SPARSE(call) TRY(b.I = below(3) ? below(2) ? a.I & b.I : ~a.I & b.I : b.I, call)
#define FLAG(name)                                                                                     \
  SPARSE(_mm_##name##_si128(a.i, b.i)); SPARSE(_mm256_##name##_si256(a.I, b.I)); SPARSE(_mm_##name##_ps(a.f, b.f)); \
  SPARSE(_mm256_##name##_ps(a.F, b.F)); SPARSE(_mm_##name##_pd(a.d, b.d)); SPARSE(_mm256_##name##_pd(a.D, b.D))
  FLAG(testz); FLAG(testc); FLAG(testnzc);
}

static void shifts(void) {
#define COUNTS(member, call) TRY(if (below(8)) EACH(count, b.member) *count = below(8 * sizeof *count + 4), call)
#define SHIFT(op, size)                                                                             \
  COUNTS(longs, _mm_##op##_epi##size(a.i, b.i)); COUNTS(longs, _mm256_##op##_epi##size(a.I, b.i));  \
  COUNTS(ints, _mm_##op##i_epi##size(a.i, b.n)); COUNTS(ints, _mm256_##op##i_epi##size(a.I, b.n));  \
  BITS(_mm_##op##i_epi##size(a.i, 5)); BITS(_mm_##op##i_epi##size(a.i, 70))
#define EACH_LANE(member, name) COUNTS(member, _mm_##name(a.i, b.i)); COUNTS(member, _mm256_##name(a.I, b.I))
  SHIFT(sll, 16); SHIFT(sll, 32); SHIFT(sll, 64); SHIFT(srl, 16); SHIFT(srl, 32); SHIFT(srl, 64); SHIFT(sra, 16); SHIFT(sra, 32);
  EACH_LANE(ints, sllv_epi32); EACH_LANE(longs, sllv_epi64); EACH_LANE(ints, srlv_epi32); EACH_LANE(longs, srlv_epi64);
  EACH_LANE(ints, srav_epi32);
}

static void comparisons(void) {
#define COMPARE(first) WIDTHS(true, cmp, first); WIDTHS(true, cmp, first + 1); FIRST_LANE(cmp, first + 2); FIRST_LANE(cmp, first + 19)
  COMPARE(0); COMPARE(2); COMPARE(4); COMPARE(6); COMPARE(8); COMPARE(10); COMPARE(12); WIDTHS(true, cmp, 14); WIDTHS(true, cmp, 31);
#define ORDERED(name) FIRST_LANE(comi##name); FIRST_LANE(ucomi##name)
  ORDERED(eq); ORDERED(neq); ORDERED(lt); ORDERED(le); ORDERED(gt); ORDERED(ge);
  WIDTHS(true, min); WIDTHS(true, max); FIRST_LANE(min); FIRST_LANE(max);
}

static void reals(void) {
  WIDTHS(false, hadd); WIDTHS(false, hsub); WIDTHS(false, addsub);
  REALS(floats, false, _mm_dp_ps(a.f, b.f, 0xd5)); REALS(floats, false, _mm256_dp_ps(a.F, b.F, 0xfa));
  REALS(doubles, false, _mm_dp_pd(a.d, b.d, 0x31)); REALS(floats, false, _mm256_fmadd_ps(a.F, b.F, a.F));
#define ROUND(mode)                                                                                      \
  SINGLES(_mm_round_ps(a.f, mode)); SINGLES(_mm256_round_ps(a.F, mode)); DOUBLES(_mm_round_pd(a.d, mode)); \
  DOUBLES(_mm256_round_pd(a.D, mode)); FIRST_LANE(round, mode)
  ROUND(0); ROUND(9); ROUND(2); ROUND(3); ROUND(4);
  SINGLES(_mm_cvtps_epi32(a.f)); SINGLES(_mm_cvttps_epi32(a.f)); SINGLES(_mm256_cvtps_epi32(a.F)); SINGLES(_mm256_cvttps_epi32(a.F));
  DOUBLES(_mm_cvtpd_epi32(a.d)); DOUBLES(_mm_cvttpd_epi32(a.d)); DOUBLES(_mm256_cvtpd_epi32(a.D)); DOUBLES(_mm256_cvttpd_epi32(a.D));
  DOUBLES(_mm_cvtpd_ps(a.d)); DOUBLES(_mm256_cvtpd_ps(a.D)); DOUBLES(_mm_cvtsd_ss(a.f, b.d));
  SINGLES(_mm_cvtss_si32(a.f)); SINGLES(_mm_cvttss_si32(a.f)); DOUBLES(_mm_cvtsd_si32(a.d)); DOUBLES(_mm_cvttsd_si32(a.d));
#ifdef __x86_64__
  SINGLES(_mm_cvtss_si64(a.f)); SINGLES(_mm_cvttss_si64(a.f)); DOUBLES(_mm_cvtsd_si64(a.d)); DOUBLES(_mm_cvttsd_si64(a.d));
#endif
}

static void memory(void) {
#define MASKED(name, narrow, wide)                                                                            \
  BITS(_mm_maskload_##name((void *)&a, b.i)); BITS(_mm256_maskload_##name((void *)&a, b.I));                  \
  TRY(_mm_maskstore_##name((void *)&a, b.i, c.narrow), a); TRY(_mm256_maskstore_##name((void *)&a, b.I, c.wide), a)
  MASKED(ps, f, F); MASKED(pd, d, D); MASKED(epi32, i, I); MASKED(epi64, i, I);
  TRY(_mm_maskmoveu_si128(b.i, c.i, (char *)&a), a); BITS(_mm_lddqu_si128((void *)(a.bytes + 3))); BITS(_mm256_lddqu_si256(&a.I));
#define GATHER(member, call) TRY(EACH(index, b.member) *index = (int)below(7) - 2, call)
#define TABLE ((void *)(a.bytes + 8))
  GATHER(ints, _mm_i32gather_epi32(TABLE, b.i, 4)); GATHER(ints, _mm256_mask_i32gather_epi32(a.I, TABLE, b.I, c.I, 2));
  GATHER(ints, _mm_mask_i32gather_pd(a.d, TABLE, b.i, c.d, 4)); GATHER(ints, _mm256_mask_i32gather_epi64(a.I, TABLE, b.i, c.I, 1));
  GATHER(longs, _mm_mask_i64gather_ps(a.f, TABLE, b.i, c.f, 4)); GATHER(longs, _mm256_mask_i64gather_epi32(a.i, TABLE, b.I, c.i, 4));
  GATHER(longs, _mm256_mask_i64gather_pd(a.D, TABLE, b.I, c.D, 4));
}

static void strings(void) {
#define TEXTS(call) TRY((fill_with_text(&a), fill_with_text(&b), c.ints[0] = below(24) - 4, c.ints[1] = below(40) - 20), call)
#define RESULT(letter, mode) TEXTS(_mm_cmpistr##letter(a.i, b.i, mode)); TEXTS(_mm_cmpestr##letter(a.i, c.ints[0], b.i, c.ints[1], mode))
#define MODE(mode) RESULT(m, mode); RESULT(i, mode)
  MODE(0x00); MODE(0x11); MODE(0x04); MODE(0x46); MODE(0x37); MODE(0x18); MODE(0x79); MODE(0x0c); MODE(0x6d);
  RESULT(a, 0x18); RESULT(c, 0x0c); RESULT(o, 0x00); RESULT(s, 0x01); RESULT(z, 0x00);
}

static void whole_numbers(void) {
#define FIELDS(call) TRY((b.bytes[0] = below(70), b.bytes[1] = below(70)), call)
  BITS(_mm_crc32_u8(a.n, b.n)); BITS(_mm_crc32_u16(a.n, b.n)); BITS(_mm_crc32_u32(a.n, b.n));
  BITS(_pdep_u32(a.n, b.n)); BITS(_pext_u32(a.n, b.n)); FIELDS(_bzhi_u32(a.n, b.n)); FIELDS(__bextr_u32(a.n, b.n));
  TRY(a.bytes[4] = _addcarry_u32(c.n, a.n, b.n, &a.n), a); TRY(a.bytes[4] = _subborrow_u32(c.n, a.n, b.n, &a.n), a);
#ifdef __x86_64__
  BITS(_mm_crc32_u64(a.N, b.N)); BITS(_pdep_u64(a.N, b.N)); BITS(_pext_u64(a.N, b.N)); FIELDS(_bzhi_u64(a.N, b.N));
  FIELDS(__bextr_u64(a.N, b.N)); TRY(a.bytes[8] = _addcarry_u64(c.n, a.N, b.N, (unsigned long long *)&a.N), a);
#endif
#define SCAN(text) TRY(__asm__(text " %1, %0" : "+r"(a.n) : "rm"(b.n >> c.n % 32) : "cc"), a.n)
  SCAN("bsrl"); SCAN("bsf"); SCAN("lzcnt"); SCAN("tzcntl"); SCAN("popcnt");
  _mm_mfence(), _mm_lfence(), _mm_sfence(), _mm_pause(), _mm_clflush(&a), _mm256_zeroupper();
}

int main(void) {
  integers(), flags(), shifts(), comparisons(), reals(), memory(), strings(), whole_numbers();
  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  SHOW(_MM_GET_ROUNDING_MODE());
  SINGLES(_mm_cvtps_epi32(a.f)); DOUBLES(_mm_cvtpd_ps(a.d)); ROUND(4);
}

#pragma clang attribute pop
