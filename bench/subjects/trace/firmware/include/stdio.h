#include <stddef.h>

#define EOF (-1)
#define stdin ((FILE *)NULL)

typedef struct File FILE;

int getchar(void);
char *fgets(char *line, int size, FILE *stream);
int putchar(int c);
int puts(const char *text);
int printf(const char *format, ...);
