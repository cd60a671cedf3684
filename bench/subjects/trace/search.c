// Prints the lines of standard input that match a pattern, with each match in brackets.
// A pattern has literals, `.`, `[a-z]`, `[^a-z]`, `\d`, `\w`, `\s`, `*`, `+`, `?`, `^` and `$`.

#include <stdio.h>
#include <string.h>

enum Kind { LITERAL, ANY, SET, DIGIT, WORD, SPACE, LINE_END, DONE };

struct Item {
  enum Kind kind;
  char literal, repeat, negated;
  const char *set, *set_end;
};

static struct Item items[32];

static const char *parse_set(const char *pattern, struct Item *item) {
  item->kind = SET;
  item->negated = *pattern == '^';
  if (item->negated)
    pattern++;
  item->set = pattern;
  while (*pattern && *pattern != ']')
    pattern++;
  item->set_end = pattern;
  return *pattern ? pattern + 1 : NULL;
}

static void parse_escape(char letter, struct Item *item) {
  switch (letter) {
  case 'd':
    item->kind = DIGIT;
    break;
  case 'w':
    item->kind = WORD;
    break;
  case 's':
    item->kind = SPACE;
    break;
  default:
    item->literal = letter;
  }
}

static int compile(const char *pattern) {
  struct Item *item = items;
  for (; *pattern; item++) {
    if (item == items + 31)
      return 0;
    char first = *pattern++;
    if (first == '*' || first == '+' || first == '?')
      return 0;
    if (first == '.')
      item->kind = ANY;
    else if (first == '$' && !*pattern)
      item->kind = LINE_END;
    else if (first == '\\' && *pattern)
      parse_escape(*pattern++, item);
    else if (first != '[')
      item->literal = first;
    else if (!(pattern = parse_set(pattern, item)))
      return 0;
    if (*pattern == '*' || *pattern == '+' || *pattern == '?')
      item->repeat = *pattern++;
  }
  item->kind = DONE;
  return 1;
}

static int in_set(const struct Item *item, char c) {
  for (const char *at = item->set; at < item->set_end; at++) {
    if (at + 2 < item->set_end && at[1] == '-') {
      if (c >= at[0] && c <= at[2])
        return 1;
      at += 2;
    } else if (*at == c) {
      return 1;
    }
  }
  return 0;
}

static int accepts(const struct Item *item, char c) {
  if (!c)
    return 0;
  switch (item->kind) {
  case LITERAL:
    return c == item->literal;
  case ANY:
    return 1;
  case SET:
    return in_set(item, c) != item->negated;
  case DIGIT:
    return c >= '0' && c <= '9';
  case WORD:
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  case SPACE:
    return c == ' ' || c == '\t';
  default:
    return 0;
  }
}

// The end of the longest match that begins at `text`, or null.
static const char *match(const struct Item *item, const char *text) {
  for (; item->kind != DONE && !item->repeat; item++) {
    if (item->kind == LINE_END)
      return *text ? NULL : text;
    if (!accepts(item, *text++))
      return NULL;
  }
  if (item->kind == DONE)
    return text;
  int count = 0;
  while (accepts(item, text[count]) && (item->repeat != '?' || count == 0))
    count++;
  for (; count >= (item->repeat == '+'); count--) {
    const char *end = match(item + 1, text + count);
    if (end)
      return end;
  }
  return NULL;
}

static int show_matches(const char *line, int anchored) {
  int found = 0;
  const char *shown = line;
  for (const char *at = line; *at && (!anchored || at == line);) {
    const char *end = match(items, at);
    if (!end || end == at) {
      at++;
      continue;
    }
    printf("%.*s[%.*s]", (int)(at - shown), shown, (int)(end - at), at);
    shown = at = end;
    found = 1;
  }
  if (found)
    puts(shown);
  return found;
}

int main(int argc, char **argv) {
  int anchored = argc == 2 && argv[1][0] == '^';
  if (argc != 2 || !compile(argv[1] + anchored)) {
    puts("usage: search PATTERN");
    return 2;
  }
  char line[128];
  int found = 0;
  while (fgets(line, sizeof line, stdin)) {
    line[strcspn(line, "\n")] = '\0';
    found |= show_matches(line, anchored);
  }
  return !found;
}
