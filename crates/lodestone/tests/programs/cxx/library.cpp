//@ options: --check leak
#include <algorithm>
#include <cassert>
#include <functional>
#include <iomanip>
#include <iostream>
#include <lodestone.h>
#include <map>
#include <memory>
#include <sstream>
#include <unordered_set>
#include <vector>

struct alignas(64) Wide { char byte; };
struct Step { std::function<int(int)> run; };

int main() {
  char text[3] = "";
  klee_make_symbolic(text, 2, "text");
  std::string word = std::string("<") + text[0] + text[1];
  word.replace(0, 1, "long enough for the heap: ");

  std::istringstream in("12 2.5 abc");
  int whole;
  double real;
  std::string rest;
  in >> whole >> real >> rest;
  std::ostringstream out;
  out << std::hex << whole << std::setw(5) << real << rest;
  assert(out.str() == "c  2.5abc");
  std::cout << out.str() << std::endl;

  auto counts = std::make_shared<std::map<std::string, int>>();
  (*counts)[rest] = 3;
  std::vector<char> sorted(text, text + 2);
  sorted.insert(sorted.begin(), 'm');
  std::sort(sorted.begin(), sorted.end());
  assert(std::is_sorted(sorted.begin(), sorted.end()) && std::unordered_set<int>({1, 2}).count(2));
  delete new Wide;

  int total = 0;
  if (word.back() == 'x') {
    const Step steps[] = {{[&](int n) { return n + counts->at("abc"); }}, {[](int n) { return 2 * n; }}};
    for (const Step &step : steps)
      total = step.run(total);
  }
  return total + (sorted[0] == 'm');
}
