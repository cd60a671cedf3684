// Evaluates the integer expression in each argument. `lodestone trace` recovers its path from the
// device's emissions alone; the inputs for that are in calculator.inputs.

#include <stdio.h>

static const char *cursor;
static const char *problem;

static int sum(void);

static char peek(void) {
  while (*cursor == ' ')
    cursor++;
  return *cursor;
}

static int number(void) {
  unsigned value = 0;
  if (*cursor < '0' || *cursor > '9')
    problem = "expected a number";
  while (*cursor >= '0' && *cursor <= '9')
    value = 10 * value + (unsigned)(*cursor++ - '0');
  return (int)(value % 10000);
}

static int factor(void) {
  if (peek() == '-') {
    cursor++;
    return -factor();
  }
  if (peek() != '(')
    return number();
  cursor++;
  int value = sum();
  if (peek() == ')')
    cursor++;
  else
    problem = "expected )";
  return value;
}

static int product(void) {
  int value = factor();
  while (peek() == '*' || peek() == '/' || peek() == '%') {
    char operation = *cursor++;
    int operand = factor();
    if (operation == '*')
      value = value * operand % 10000;
    else if (operand == 0)
      problem = "division by zero";
    else
      value = operation == '/' ? value / operand : value % operand;
  }
  return value;
}

static int sum(void) {
  int value = product();
  while (peek() == '+' || peek() == '-') {
    if (*cursor++ == '+')
      value = (value + product()) % 10000;
    else
      value = (value - product()) % 10000;
  }
  return value;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    cursor = argv[i];
    problem = NULL;
    int value = sum();
    if (peek() != '\0' && !problem)
      problem = "unexpected character";
    if (problem)
      puts(problem);
    else
      printf("%d\n", value);
  }
  return 0;
}
