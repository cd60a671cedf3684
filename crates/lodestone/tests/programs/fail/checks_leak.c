//@ options: --check leak
//@ paths: 2 1
#include <klee/klee.h>
#include <stdlib.h>

struct node {
  struct node *next;
};
static struct node *list;

static void push(void) {
  struct node *node = malloc(sizeof *node); //~ leak
  node->next = list;
  list = node;
}

int main(void) {
  push();
  push();
  switch (klee_range(0, 3, "case")) {
  case 0:
    list->next = NULL;
    break;
  case 1:
    free(list->next);
    free(list);
  }
  return 0;
}
