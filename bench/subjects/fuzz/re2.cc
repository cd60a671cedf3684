// Compiles the input as a pattern, and matches it against itself.
#include <cstdint>
#include <re2/re2.h>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(1 << 18);
  std::string text(data, data + size), group;
  RE2 pattern(text, options);
  if (pattern.ok()) {
    RE2::FullMatch(text, pattern);
    RE2::PartialMatch(text, pattern, &group);
  }
  return 0;
}
