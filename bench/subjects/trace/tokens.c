// Splits standard input into the tokens of a small C-like language, and prints the kind of each.

#include <stdio.h>
#include <string.h>

enum Kind { END, NAME, KEYWORD, INTEGER, REAL, STRING, OPERATOR, BRACKET, COMMENT, BAD };

static const char *const KEYWORDS[] = {"else", "for", "if", "int", "return", "while"};

static char text[32];
static int length, current;

static void advance(void) {
  if (length < (int)sizeof text - 1)
    text[length++] = (char)current;
  current = getchar();
}

static int is_digit(int c) { return c >= '0' && c <= '9'; }

static int is_letter(int c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static enum Kind word(void) {
  while (is_letter(current) || is_digit(current))
    advance();
  text[length] = '\0';
  for (int low = 0, high = 6; low < high;) {
    int middle = (low + high) / 2, order = strcmp(text, KEYWORDS[middle]);
    if (order == 0)
      return KEYWORD;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NAME;
}

static enum Kind number(void) {
  enum Kind kind = INTEGER;
  while (is_digit(current) || (current == '.' && kind == INTEGER)) {
    if (current == '.')
      kind = REAL;
    advance();
  }
  return is_letter(current) ? BAD : kind;
}

static enum Kind string(void) {
  for (advance(); current != '"'; advance()) {
    if (current == '\\')
      advance();
    if (current == EOF || current == '\n')
      return BAD;
  }
  advance();
  return STRING;
}

static enum Kind slash(void) {
  advance();
  if (current != '/')
    return OPERATOR;
  while (current != '\n' && current != EOF)
    advance();
  return COMMENT;
}

static enum Kind token(void) {
  while (current == ' ' || current == '\n' || current == '\t')
    current = getchar();
  length = 0;
  int first = current;
  switch (first) {
  case EOF:
    return END;
  case '"':
    return string();
  case '/':
    return slash();
  case '(':
  case ')':
  case '{':
  case '}':
    advance();
    return BRACKET;
  case '+':
  case '-':
  case '<':
  case '>':
  case '=':
    advance();
    if (current == first || current == '=')
      advance();
    return OPERATOR;
  case '*':
  case ';':
  case ',':
    advance();
    return OPERATOR;
  default:
    if (is_letter(first))
      return word();
    if (is_digit(first))
      return number();
    advance();
    return BAD;
  }
}

static void show(enum Kind kind) {
  text[length] = '\0';
  switch (kind) {
  case NAME:
    printf("name %s\n", text);
    break;
  case KEYWORD:
    printf("keyword %s\n", text);
    break;
  case INTEGER:
    puts("integer");
    break;
  case REAL:
    puts("real");
    break;
  case STRING:
    puts("string");
    break;
  case OPERATOR:
    puts("operator");
    break;
  case BRACKET:
    puts("bracket");
    break;
  case BAD:
    puts("bad");
    break;
  default:
    break;
  }
}

int main(void) {
  current = getchar();
  for (enum Kind kind; (kind = token()) != END;)
    show(kind);
  return 0;
}
