/* Data is drawn from the start of the fuzzer's input, and numbers and lengths from its end. */
static const unsigned char *test_start, *test_end;
static void *test_blocks[1024];
static size_t test_block_count;

static inline unsigned long long test_draw_number(size_t size) {
  unsigned long long number = 0;
  for (size_t i = 0; i < size && test_end > test_start; i++)
    number |= (unsigned long long)*--test_end << 8 * i;
  return number;
}

/* A block of exactly `*count` elements and `zeros` null bytes. It takes at most `size` bytes of the input. */
static inline void *test_draw(size_t size, size_t stride, size_t zeros, size_t *count) {
  size_t left = (size_t)(test_end - test_start);
  *count = (size < left ? size : left) / stride;
  size = *count * stride;
  unsigned char *block = (unsigned char *)calloc(size + zeros, 1);
  if (size > 0)
    memcpy(block, test_start, size);
  test_start += size;
  return test_blocks[test_block_count++] = block;
}

static inline int test_finish(void) {
  while (test_block_count > 0)
    free(test_blocks[--test_block_count]);
  return 0;
}
