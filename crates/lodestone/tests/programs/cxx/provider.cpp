//@ options: --max-len 6
#include <fuzzer/FuzzedDataProvider.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FuzzedDataProvider input(data, size);
  int index = input.ConsumeIntegralInRange(0, 3);
  std::vector<uint8_t> bytes = input.ConsumeBytes<uint8_t>(3);
  if (bytes.size() == 3 && bytes[0] == 'k')
    return bytes[index]; //~ out-of-bounds
  if (input.ConsumeBool())
    new int; //~ leak
  return 0;
}
