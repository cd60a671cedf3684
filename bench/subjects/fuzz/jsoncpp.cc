// Parses a document with the settings that the input's last bytes choose, and writes it out.
#include <fuzzer/FuzzedDataProvider.h>
#include <json/json.h>
#include <memory>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FuzzedDataProvider input(data, size);
  Json::CharReaderBuilder builder;
  for (const char *setting : {"allowComments", "allowSingleQuotes", "allowSpecialFloats", "allowNumericKeys"})
    builder[setting] = input.ConsumeBool();
  std::string text = input.ConsumeRemainingBytesAsString(), errors;
  std::unique_ptr<Json::CharReader> reader(builder.newCharReader());
  try {
    Json::Value value;
    if (reader->parse(text.data(), text.data() + text.size(), &value, &errors))
      value.toStyledString();
  } catch (const Json::Exception &) {
  }
  return 0;
}
