/* What the callbacks have been given. Only the start of a long record is kept. */
static unsigned char test_output[1024];
static size_t test_output_size;

static inline void test_note(const void *bytes, size_t size) {
  size_t room = sizeof test_output - test_output_size;
  if (size > room) {
    (void)((const volatile unsigned char *)bytes)[size - 1];
    size = room;
  }
  if (size > 0)
    memcpy(test_output + test_output_size, bytes, size);
  test_output_size += size;
}

static inline void test_note_text(const char *text) {
  test_note(" ", 1);
  if (text)
    test_note(text, strlen(text));
}

static inline void test_note_number(unsigned long long number) {
  char digits[24];
  size_t start = sizeof digits;
  do
    digits[--start] = (char)('0' + number % 10);
  while (number /= 10);
  digits[--start] = ' ';
  test_note(digits + start, sizeof digits - start);
}
