// The rest of the request's standard input.
extern const char *input;

__attribute__((noreturn)) void idle(void);
