// Each case ends with a status of its own, which the native replay has to agree with.
#include <cassert>
#include <csetjmp>
#include <cstdlib>
#include <exception>
#include <lodestone.h>
#include <stdexcept>
#include <typeinfo>

static int trail;

struct Mark {
  int digit;
  ~Mark() { trail = trail * 4 + digit; }
};

struct Base { virtual ~Base() {} int base = 1; };
struct Left : virtual Base { int left = 2; };
struct Right : virtual Base { int right = 3; };
struct Both : Left, Right {};

static void fail(int n) {
  Mark outer{1}, inner{2};
  if (n == 0) throw 7;
  if (n == 1) throw Both();
  if (n == 2) throw std::out_of_range("range");
  static Both kept;
  if (n == 3) throw &kept;
}

static int caught(int n) {
  try {
    Mark middle{3};
    try { fail(n); } catch (int &number) { number++; throw; }
    return 1;
  } catch (int number) {
    return number;
  } catch (const Right &right) {
    return 10 + right.right + right.base;
  } catch (Right *right) {
    return 20 + right->right;
  } catch (const std::logic_error &error) {
    return error.what()[0];
  }
}

static int compare(const void *, const void *) { throw 5L; }

static std::jmp_buf buffer;

static void jump() { std::longjmp(buffer, 9); }

int main() {
  unsigned char n;
  lodestone_symbolic(n);
  if (n < 5) {
    int result = caught(n);
    assert(trail == 39);
    return result;
  }
  try {
    int two[2] = {};
    Left left;
    if (n == 5) std::qsort(two, 2, sizeof *two, compare);
    if (n == 6) return dynamic_cast<Right &>(static_cast<Base &>(left)).right;
    if (n == 7) std::rethrow_exception(std::make_exception_ptr(6L));
    if (n == 8) return *new char[1UL << 60];
    if (n == 9) {
      if (setjmp(buffer)) throw 4L;
      try { jump(); } catch (...) { return 99; }
    }
  } catch (long number) {
    return 30 + number;
  } catch (const std::exception &error) {
    return typeid(error) == typeid(std::bad_cast) ? 40 : 41;
  }
}
