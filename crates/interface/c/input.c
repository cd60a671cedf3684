/* What the callbacks that read have left to give. */
static const unsigned char *test_input;
static size_t test_input_left;

static inline void test_give(const void *bytes, size_t size) {
  test_input = (const unsigned char *)bytes;
  test_input_left = size;
}

static inline size_t test_read(void *buffer, size_t size) {
  if (size > test_input_left)
    size = test_input_left;
  if (size > 0) {
    memcpy(buffer, test_input, size);
    test_give(test_input + size, test_input_left - size);
  }
  return size;
}
