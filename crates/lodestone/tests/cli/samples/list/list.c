/* The program of the sample cases beside it. */
struct node { int key; struct node *next; };
static int limit;
int fetch(int *into);
int unlink(const char *path);

int count(struct node *list) {
  int n = 0;
  for (; list; list = list->next)
    n++;
  return n;
}

int refill(struct node *list) {
  if (fetch(&list->key) && list->key > limit)
    return unlink("no-such-file");
  return 0;
}
