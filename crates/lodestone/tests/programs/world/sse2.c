#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <klee/klee.h>
#include <emmintrin.h>
int main(void) {
  uint16_t in; klee_make_symbolic(&in, sizeof in, "in");
  __m128i v = _mm_set1_epi16(in >> 3), k = _mm_set1_epi16(3);
  switch (in & 7) {
  case 0: assert(_mm_cvtsi128_si32(_mm_madd_epi16(v, k)) != 600); break; //~ assertion
  case 1: assert((_mm_cvtsi128_si32(_mm_packus_epi16(v, v)) & 255) != 254); break; //~ assertion
  case 2: assert(_mm_cvtsi128_si32(_mm_slli_epi32(v, 4)) != 0x500050); break; //~ assertion
  case 3: assert(_mm_movemask_epi8(_mm_cmpeq_epi8(v, _mm_set1_epi8(9))) != 0xffff); break; //~ assertion
  case 4: assert(_mm_cvtsi128_si32(_mm_sad_epu8(v, _mm_setzero_si128())) != 4); break; //~ assertion
  case 5: assert(_mm_extract_epi16(_mm_mulhi_epu16(v, v), 0) != 1023); break; //~ assertion
  }
  return 0;
}
