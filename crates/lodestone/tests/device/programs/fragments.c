/* Paths that each of the four strategies is the first to reach. */
#include <stdio.h>
#include <stdlib.h>

struct node {
  struct node *next;
  short weight;
  int (*judge)(int);
};

struct box {
  int sides[6];
};

static int mode;
int sensor(int channel, int *status);

static int never(int *out) {
  *out = 0;
  return 0;
}

int walk(struct node *node, signed char bias) {
  int sum = 0;
  for (; node && sum < 3; node = node->next) {
    if (node->weight < bias)
      sum += 2;
    else if (node->judge && node->judge(sum) == 9)
      free(node->next), node->next = NULL;
    sum++;
  }
  return sum;
}

int spread(int a, int b, int c, int d, int e, int f, int g, long long split, int i, long long stacked, struct box box) {
  if (split == 0x123456789 && stacked == -5)
    return a + b + c + d;
  if (box.sides[5] == 77 && i == 3)
    return e + f + g;
  return 0;
}

int stubbed(void) {
  int level, status = 0;
  if (never(&level) == 4)
    return level == 6 ? sensor(1, &status) : 2;
  if (sensor(2, &status) > 10 && status == 3)
    return 1;
  return 0;
}

int inside(unsigned seed, int *data) {
  unsigned low = seed & 15;
  long long wide = (long long)seed * 3;
  short small = (short)(data[0] & 7);
  char name[4] = {0};
  for (unsigned i = 0; i < low % 3; i++) {
    if (low > 100)
      puts("low");
    if (wide < -7)
      puts("wide");
    if (small == -2)
      puts("small");
    if (name[2] == 'x')
      puts("name");
  }
  return small;
}

int main(int argc, char **argv) {
  if (argc > 1 && argv[1][0] == '-')
    return getchar() == 'y' ? 3 : 4;
  if (mode == 7)
    return walk(NULL, 0);
  return 0;
}
