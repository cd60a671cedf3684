/* A queue of numbers that grows as it is filled. */
#include <stddef.h>

typedef struct queue queue;

queue *queue_new(void);
void queue_free(queue *q);

/* These give 0, or -1 if there is no memory or the queue is empty. */
int queue_put(queue *q, int value);
int queue_take(queue *q, int *value);

size_t queue_length(const queue *q);
