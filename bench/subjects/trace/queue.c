// A job queue with priorities. Standard input is commands, each a letter and perhaps a digit:
// `aP` adds a job of priority P, `r` runs the most urgent, `uN` makes job N more urgent,
// `cN` cancels it, `w` makes the most urgent wait, `g` lets the waiting go on, and `l` lists all.

#include <stdio.h>
#include <stdlib.h>

#define CAPACITY 16

struct Job {
  int id, priority;
  struct Job *next;
};

static struct Job *heap[CAPACITY], *waiting;
static int size, next_id;

static int before(const struct Job *a, const struct Job *b) {
  return a->priority != b->priority ? a->priority > b->priority : a->id < b->id;
}

static void swap(int a, int b) {
  struct Job *job = heap[a];
  heap[a] = heap[b];
  heap[b] = job;
}

static void raise_job(int at) {
  for (; at > 0 && before(heap[at], heap[(at - 1) / 2]); at = (at - 1) / 2)
    swap(at, (at - 1) / 2);
}

static void sink_job(int at) {
  for (int child; (child = 2 * at + 1) < size; at = child) {
    if (child + 1 < size && before(heap[child + 1], heap[child]))
      child++;
    if (!before(heap[child], heap[at]))
      break;
    swap(at, child);
  }
}

static void insert(struct Job *job) {
  if (size == CAPACITY) {
    puts("full");
    free(job);
    return;
  }
  heap[size++] = job;
  raise_job(size - 1);
}

static struct Job *take(int at) {
  if (at < 0 || at >= size)
    return NULL;
  struct Job *job = heap[at];
  heap[at] = heap[--size];
  if (at < size) {
    raise_job(at);
    sink_job(at);
  }
  return job;
}

static int find(int id) {
  for (int at = 0; at < size; at++)
    if (heap[at]->id % 10 == id)
      return at;
  return -1;
}

static int digit(void) {
  int c = getchar();
  return c >= '0' && c <= '9' ? c - '0' : 0;
}

static void add(int priority) {
  struct Job *job = malloc(sizeof *job);
  if (!job)
    exit(1);
  *job = (struct Job){next_id++, priority, NULL};
  insert(job);
}

static void make_wait(struct Job *job) {
  struct Job **end = &waiting;
  while (*end)
    end = &(*end)->next;
  *end = job;
}

static void release_all(void) {
  while (waiting) {
    struct Job *job = waiting;
    waiting = job->next;
    job->next = NULL;
    insert(job);
  }
}

int main(void) {
  for (int command; (command = getchar()) != EOF;) {
    struct Job *job;
    int at;
    switch (command) {
    case 'a':
      add(digit());
      break;
    case 'r':
      if ((job = take(0)))
        printf("ran %d\n", job->id);
      free(job);
      break;
    case 'u':
      if ((at = find(digit())) >= 0) {
        heap[at]->priority += 3;
        raise_job(at);
      }
      break;
    case 'c':
      free(take(find(digit())));
      break;
    case 'w':
      make_wait(take(0));
      break;
    case 'g':
      release_all();
      break;
    case 'l':
      for (at = 0; at < size; at++)
        putchar('0' + heap[at]->id % 10);
      break;
    case ' ':
    case '\n':
      break;
    default:
      puts("unknown command");
    }
  }
  return 0;
}
