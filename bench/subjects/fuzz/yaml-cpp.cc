// Loads documents and writes them out.
#include <cstdint>
#include <string>
#include <yaml-cpp/yaml.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    YAML::Emitter out;
    out << YAML::Load(std::string(data, data + size));
  } catch (const YAML::Exception &) {
  }
  return 0;
}
