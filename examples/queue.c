#include "queue.h"

#include <stdlib.h>

struct queue {
  int *values;
  size_t first, length, capacity;
};

queue *queue_new(void) { return calloc(1, sizeof(queue)); }

void queue_free(queue *q) {
  free(q->values);
  free(q);
}

int queue_put(queue *q, int value) {
  if (q->length == q->capacity) {
    int *more = realloc(q->values, (q->capacity + 4) * sizeof *more);
    if (!more)
      return -1;
    q->values = more;
    q->capacity += 4;
  }
  q->values[q->first + q->length++] = value;
  return 0;
}

int queue_take(queue *q, int *value) {
  if (q->length == 0)
    return -1;
  *value = q->values[q->first++];
  q->length--;
  return 0;
}

size_t queue_length(const queue *q) { return q->length; }
