#include <cstdlib>
#include <lodestone.h>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct Base { int a; };
struct Derived : Base { long b[3]; };

class Packet {
  char name[4];
  int length = 0;

public:
  void set(int index) { name[index] = 1; } //~ out-of-bounds
};

static void break_promise(int n) {
  if (n == 1) throw std::logic_error("broken"); //~ uncaught-exception
}

static void promise(int n) noexcept {
  std::string destroyed = "first";
  break_promise(n);
}

int main() {
  int n;
  lodestone_symbolic(n);
  std::vector<int> numbers;
  numbers.reserve(8);
  numbers.push_back(1);
  promise(n);
  switch (n) {
  case 2: throw 2; //~ uncaught-exception
  case 3: return numbers.at(n); //~ uncaught-exception
  case 4: return numbers[1]; //~ out-of-bounds
  case 5: return *numbers.end(); //~ out-of-bounds
  case 6: return std::string("ab")[3]; //~ out-of-bounds
  case 7: return *std::unique_ptr<int>(); //~ null-dereference
  case 8: return *std::optional<int>(); //~ assertion
  case 9: delete static_cast<int *>(new int[3]); break; //~ mismatched-free
  case 10: std::free(new int); break; //~ mismatched-free
  case 11: delete static_cast<int *>(std::malloc(4)); break; //~ mismatched-free
  case 12: delete static_cast<Base *>(new Derived); break; //~ mismatched-free
  case 13: Packet().set(4); break;
  case 14: std::terminate(); //~ abort
  case 17: {
    unsigned char length;
    lodestone_symbolic(length);
    numbers.insert(numbers.end(), length % 4, 0);
    return numbers.data()[3]; //~ out-of-bounds
  }
  case 15: {
    int &first = numbers[0];
    numbers.resize(100);
    return first; //~ use-after-free
  }
  case 16: {
    const std::string *kept;
    {
      std::string inner = "inner";
      inner += "!";
      kept = &inner;
    }
    return kept->size(); //~ use-after-scope
  }
  }
}
