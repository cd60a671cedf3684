// Compiles a formula with one variable, and evaluates it twice, the second time from its bytecode.
#include <cstdint>
#include <muParser.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    mu::Parser parser;
    double a = 1;
    parser.DefineVar("a", &a);
    parser.SetExpr(std::string(data, data + size));
    parser.Eval();
    parser.Eval();
  } catch (const mu::ParserError &) {
  }
  return 0;
}
