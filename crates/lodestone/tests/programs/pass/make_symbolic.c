// Without a prototype, on part of an object, and twice on the same one.
//@ bits: 32 64
//@ paths: 4 0
void abort(void);

int main() {
  char bytes[8] = "abcdefg";
  int before;
  klee_make_symbolic(bytes + 2, 3, "part");
  if (bytes[1] != 'b' || bytes[5] != 'f')
    abort();
  before = bytes[3];
  klee_make_symbolic(bytes + 3, 2, "part");
  klee_assume(bytes[2] == 'x');
  if (before == 1) {
    if (bytes[3] == 2)
      return 1;
    return 2;
  }
  if (bytes[3] == before)
    return 3;
  return 4;
}
