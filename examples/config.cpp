// Reads a setting of the form KEY=VALUE. One with no value gets past the check.
#include <cstdint>
#include <string>

static bool is_quoted(const std::string &line) {
  size_t equals = line.find('=');
  if (equals == std::string::npos)
    return false;
  std::string value = line.substr(equals + 1);
  return value.front() == '"' && value.back() == '"';
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  is_quoted(std::string(data, data + size));
  return 0;
}
