/* Makes the calls that its input describes, in the format of stream.rs. The input need not be valid.
 *
 * It pauses before and after each call, and the search then reads the variables that are marked. */
void klee_make_symbolic(void *address, size_t size, const char *name);
void __lodestone_pause(void);
int __lodestone_is_live(const void *pointer);
int __lodestone_protect(void *start, size_t size, int is_readable, int is_writable);
int posix_memalign(void **block, size_t alignment, size_t size);

enum { LODESTONE_ARGUMENTS = 24, LODESTONE_BLOCKS = 512, LODESTONE_LARGEST = 1 << 16 };

static void *lodestone_slots[256];                    /* Marked. */
static void *lodestone_pointers[LODESTONE_ARGUMENTS]; /* Marked. */
static void *lodestone_blocks[LODESTONE_BLOCKS];      /* Marked: all that the caller owns. */
static size_t lodestone_block_count;                  /* Marked. */
static size_t lodestone_index;                        /* Marked: which call it is. */
static uint64_t lodestone_result;                     /* Marked. */

static struct {
  union {
    uint64_t number;
    double real;
  };
  const unsigned char *bytes;
  size_t size;
  unsigned char is_null;
} lodestone_arguments[LODESTONE_ARGUMENTS];

static const unsigned char *lodestone_at, *lodestone_end;
static size_t lodestone_slot, lodestone_repeats;
static int lodestone_skips;

static void lodestone_call(size_t function);

static const unsigned char *lodestone_take(size_t size) {
  if (size > (size_t)(lodestone_end - lodestone_at))
    exit(0);
  lodestone_at += size;
  return lodestone_at - size;
}

static uint64_t lodestone_take_number(size_t size) {
  uint64_t number = 0;
  memcpy(&number, lodestone_take(size), size > sizeof number ? sizeof number : size);
  return number;
}

/* Unlike malloc, this never fails under --malloc-may-fail. */
static void *lodestone_allocate(size_t size) {
  void *block = NULL;
  if (lodestone_block_count == LODESTONE_BLOCKS || posix_memalign(&block, 64, size) != 0)
    exit(0);
  return lodestone_blocks[lodestone_block_count++] = block;
}

static void *lodestone_copy(const unsigned char *bytes, size_t known, size_t size, int is_const) {
  if (size > LODESTONE_LARGEST)
    exit(0);
  void *block = memset(lodestone_allocate(size), 0, size);
  memcpy(block, bytes, known < size ? known : size);
  if (is_const)
    __lodestone_protect(block, size, 1, 0);
  return block;
}

#define LODESTONE_ARGUMENT lodestone_arguments[position]

static size_t lodestone_length(const unsigned char *bytes, size_t size) {
  const unsigned char *end = memchr(bytes, 0, size);
  return end ? (size_t)(end - bytes) : size;
}

static void *lodestone_array(int position, size_t stride, int is_const) {
  return lodestone_copy(LODESTONE_ARGUMENT.bytes, LODESTONE_ARGUMENT.size, LODESTONE_ARGUMENT.number * stride, is_const);
}

static void *lodestone_text(int position, int is_const) {
  size_t length = lodestone_length(LODESTONE_ARGUMENT.bytes, LODESTONE_ARGUMENT.size);
  size_t size = length < LODESTONE_ARGUMENT.number ? LODESTONE_ARGUMENT.number : length + 1;
  return lodestone_copy(LODESTONE_ARGUMENT.bytes, length, size, is_const);
}

static void *lodestone_texts(int position) {
  void **texts = (void **)lodestone_allocate(LODESTONE_ARGUMENT.number * sizeof *texts);
  for (size_t i = 0, start = 0; i < LODESTONE_ARGUMENT.number; i++) {
    size_t length = lodestone_length(LODESTONE_ARGUMENT.bytes + start, LODESTONE_ARGUMENT.size - start);
    texts[i] = lodestone_copy(LODESTONE_ARGUMENT.bytes + start, length, length + 1, 1);
    start += length + (start + length < LODESTONE_ARGUMENT.size);
  }
  return (void *)texts;
}

/* The call is left out if the object was never made, or has been freed. */
static void *lodestone_object(int position) {
  void *object = lodestone_slots[LODESTONE_ARGUMENT.number & 255];
  lodestone_skips |= !__lodestone_is_live(object);
  return object;
}

static void *lodestone_output(int position) {
  void **cell = (void **)lodestone_allocate(sizeof *cell);
  *cell = lodestone_slots[LODESTONE_ARGUMENT.number & 255] ? lodestone_object(position) : NULL;
  return (void *)cell;
}

static void lodestone_keep_output(int position) {
  if (lodestone_pointers[position])
    lodestone_slots[LODESTONE_ARGUMENT.number & 255] = *(void **)lodestone_pointers[position];
}

static const char *lodestone_file(int position) {
  return test_file(LODESTONE_ARGUMENT.number ? NULL : LODESTONE_ARGUMENT.bytes, LODESTONE_ARGUMENT.size);
}

static int lodestone_begin(void) {
  if (!lodestone_skips) {
    test_output_size = 0;
    __lodestone_pause();
  }
  return !lodestone_skips;
}

/* Whether the call is to be made again. */
static int lodestone_goes_on(const void *object) {
  if (lodestone_repeats-- == 0) {
    __lodestone_pause();
    return 0;
  }
  if (object && !__lodestone_is_live(object))
    exit(0);
  return 1;
}

static void lodestone_take_argument(int position) {
  enum { WIDTH = 0x0F, IS_NULL = 0x10, HAS_BYTES = 0x20 };
  unsigned tag = *lodestone_take(1);
  LODESTONE_ARGUMENT.is_null = (tag & IS_NULL) != 0;
  LODESTONE_ARGUMENT.number = lodestone_take_number(tag & WIDTH);
  LODESTONE_ARGUMENT.size = tag & HAS_BYTES ? (size_t)lodestone_take_number(2) : 0;
  LODESTONE_ARGUMENT.bytes = lodestone_take(LODESTONE_ARGUMENT.size);
  lodestone_pointers[position] = NULL;
}

int lodestone_drive(void) {
  uint32_t size = 0;
  klee_make_symbolic(&size, sizeof size, "size");
  if (size > LODESTONE_LARGEST)
    return 0;
  unsigned char *calls = lodestone_allocate(size);
  klee_make_symbolic(calls, size, "calls");
  for (lodestone_at = calls, lodestone_end = calls + size; lodestone_at < lodestone_end; lodestone_index++) {
    const unsigned char *head = lodestone_take(6);
    lodestone_repeats = head[2] | head[3] << 8;
    lodestone_slot = head[4];
    lodestone_skips = 0;
    for (int position = 0; position < head[5] && position < LODESTONE_ARGUMENTS; position++)
      lodestone_take_argument(position);
    lodestone_call(head[0] | head[1] << 8);
  }
  return 0;
}
