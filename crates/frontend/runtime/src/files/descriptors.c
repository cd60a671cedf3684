/* The table of descriptors. The standard three are static data, so that printing needs no set-up. */
#include <files.h>
#include <scheduler.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define STANDARD_NODE(index, ...) \
  {.inode = (index) + 1, .links = 1, .accessed = {START_TIME, 0}, .modified = {START_TIME, 0}, __VA_ARGS__}

static struct node standard_nodes[] = {
    STANDARD_NODE(0, .mode = S_IFCHR | 0666, .behaviour = NULL_DEVICE),
    STANDARD_NODE(1, .mode = S_IFIFO | 0600, .behaviour = SHOWS, .number = 1),
    STANDARD_NODE(2, .mode = S_IFIFO | 0600, .behaviour = SHOWS, .number = 2),
};
/* Each has one reference too many, so that it is never freed. */
static struct open_file standard_files[] = {
    {standard_nodes, 0, O_RDONLY | O_LARGEFILE, 2},
    {standard_nodes + 1, 0, O_WRONLY, 2},
    {standard_nodes + 2, 0, O_WRONLY, 2},
};

static struct {
  /* Whether the standard nodes have been adapted to the --sym-* options. */
  bool adapted;
  /* No descriptor from here on was ever open. */
  int extent;
  struct slot {
    struct open_file *file;
    bool close_on_exec;
  } slots[MAX_DESCRIPTORS];
} table = {false, 3, {{standard_files, false}, {standard_files + 1, false}, {standard_files + 2, false}}};

static void adapt(struct open_file *file, const struct symbolic_file *symbolic) {
  struct node *node = file->node;
  file->flags |= O_LARGEFILE;
  node->mode = S_IFREG | 0644;
  node->disguise = (symbolic->mode ^ node->mode) & S_IFMT;
  node->data = symbolic->contents;
  node->size = symbolic->size;
}

static void adapt_standard_nodes(void) {
  table.adapted = true;
  if (__lodestone_environment.input.contents) {
    adapt(&standard_files[0], &__lodestone_environment.input);
    standard_nodes[0].behaviour = STORES;
  }
  if (__lodestone_environment.output.size)
    adapt(&standard_files[1], &__lodestone_environment.output);
}

static struct slot *open_slot(int descriptor) {
  if (!table.adapted)
    adapt_standard_nodes();
  if ((unsigned)descriptor < (unsigned)table.extent) {
    struct slot *slot = &table.slots[each(descriptor)];
    if (slot->file)
      return slot;
  }
  errno = EBADF;
  return NULL;
}

struct open_file *__lodestone_open_file(int descriptor) {
  struct slot *slot = open_slot(descriptor);
  return slot ? slot->file : NULL;
}

int __lodestone_shown_as(int descriptor) {
  if ((unsigned)descriptor >= (unsigned)table.extent || __lodestone_environment.failures_left)
    return 0;
  struct open_file *file = table.slots[each(descriptor)].file;
  return file && file->node->behaviour == SHOWS ? file->node->number : 0;
}

bool __lodestone_injects_failure(enum fallible call) {
  struct symbolic_environment *environment = &__lodestone_environment;
  if (!environment->failures_left || (unsigned)environment->countdown[call]-- != 1)
    return false;
  environment->failures_left--;
  return true;
}

static int lowest_free(int from) {
  for (int descriptor = from; descriptor < MAX_DESCRIPTORS; descriptor++)
    if (!table.slots[descriptor].file)
      return descriptor;
  return __fail(EMFILE);
}

static int install(int descriptor, struct open_file *file, bool close_on_exec) {
  if (descriptor < 0)
    return -1;
  file->references++;
  table.slots[descriptor] = (struct slot){file, close_on_exec};
  if (descriptor >= table.extent)
    table.extent = descriptor + 1;
  return descriptor;
}

int __lodestone_open_node(struct node *node, int flags) {
  int descriptor = lowest_free(0);
  if (descriptor < 0)
    return -1;
  struct open_file *file = malloc(sizeof *file);
  *file = (struct open_file){node, 0, flags & ~(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC), 0};
  node->readers += can_read(flags);
  node->writers += can_write(flags);
  return install(descriptor, file, flags & O_CLOEXEC);
}

bool __lodestone_output_is_pending;

static void release(struct slot *slot) {
  if (slot == &table.slots[1] && (__lodestone_outside() & STRICT) && __lodestone_output_is_pending) {
    __lodestone_approximate("output that `stdout` may still hold, taken to be written before its descriptor changes");
    __lodestone_output_is_pending = false;
  }
  struct open_file *file = slot->file;
  slot->file = NULL;
  if (--file->references == 0) {
    file->node->readers -= can_read(file->flags);
    file->node->writers -= can_write(file->flags);
    struct node *node = file->node;
    free(file);
    if (is_channel(node))
      __lodestone_announce(node);
    if (is_channel(node) && !node->readers && !node->writers)
      __lodestone_forget_interests(node);
    if (node->operations && node->operations->close)
      node->operations->close(node);
  }
}

int close(int descriptor) {
  struct slot *slot = open_slot(descriptor);
  if (slot && is_channel(slot->file->node)) {
    __lodestone_begin_transfer(DIRECT);
    slot = open_slot(descriptor);
  }
  if (!slot)
    return -1;
  if (__lodestone_injects_failure(FAIL_CLOSE))
    return __fail(EIO);
  release(slot);
  return 0;
}

int dup(int from) { return fcntl(from, F_DUPFD, 0); }

int dup3(int from, int to, int flags) {
  if ((from == to) | ((flags & ~O_CLOEXEC) != 0))
    return __fail(EINVAL);
  struct open_file *file = __lodestone_open_file(from);
  if (!file || (unsigned)to >= MAX_DESCRIPTORS)
    return __fail(EBADF);
  to = each(to);
  if (table.slots[to].file)
    release(&table.slots[to]);
  return install(to, file, flags);
}

int dup2(int from, int to) {
  if (from != to)
    return dup3(from, to, 0);
  return open_slot(from) ? to : -1;
}

int pipe2(int ends[2], int flags) {
  if (flags & ~(O_CLOEXEC | O_NONBLOCK))
    return __fail(EINVAL);
  struct node *node = __lodestone_new_node(S_IFIFO | 0600);
  node->links = 1;
  int reader = __lodestone_open_node(node, flags | O_RDONLY);
  int writer = __lodestone_open_node(node, flags | O_WRONLY);
  if (writer < 0) {
    if (reader >= 0)
      release(&table.slots[reader]);
    return -1;
  }
  ends[0] = reader;
  ends[1] = writer;
  return 0;
}

int pipe(int ends[2]) { return pipe2(ends, 0); }

/* No other process exists, so every lock is granted. */
static int lock(int command, short *type) {
  enum { GET_LOCK = 5, GET_LOCK_64 = 12, UNLOCKED = 2 };
  if (command == GET_LOCK || command == GET_LOCK_64)
    *type = UNLOCKED;
  return 0;
}

static int control(struct slot *slot, int command, va_list arguments) {
  enum { SETTABLE = O_APPEND | O_NONBLOCK };
  switch (command) {
  case F_DUPFD:
  case F_DUPFD_CLOEXEC: {
    int from = va_arg(arguments, int);
    if ((unsigned)from >= MAX_DESCRIPTORS)
      return __fail(EINVAL);
    return install(lowest_free(each(from)), slot->file, command == F_DUPFD_CLOEXEC);
  }
  case F_GETFD:
    return slot->close_on_exec;
  case F_SETFD:
    slot->close_on_exec = va_arg(arguments, int) & 1;
    return 0;
  case F_GETFL:
    return slot->file->flags;
  case F_SETFL:
    slot->file->flags = (slot->file->flags & ~SETTABLE) | each(va_arg(arguments, int) & SETTABLE);
    return 0;
  case 5 ... 7:
  case 12 ... 14:
    return lock(command, va_arg(arguments, short *));
  default:
    __lodestone_unsupported("this command of fcntl");
  }
}

int fcntl(int descriptor, int command, ...) {
  struct slot *slot = open_slot(descriptor);
  if (!slot)
    return -1;
  va_list arguments;
  va_start(arguments, command);
  int result = control(slot, command, arguments);
  va_end(arguments);
  return result;
}
ALIAS(fcntl64, fcntl);

int flock(int descriptor, int operation) { return open_slot(descriptor) ? 0 : -1; }
