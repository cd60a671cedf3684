/* A small library with no main: a list of items, and their prices. */
#include <stddef.h>

struct item {
  struct item *next;
  int id;
  int quantity;
  int value;
};

struct item *find_item(struct item *list, int id) {
  while (list && list->id != id)
    list = list->next;
  return list;
}

int unit_price(struct item *list, int id) {
  struct item *item = find_item(list, id);
  if (!item || item->value < 0)
    return -1;
  return item->value / item->quantity;
}
