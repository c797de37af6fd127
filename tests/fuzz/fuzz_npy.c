/* npy and raw values, and the sniffing that leads to them. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_upload(data, size, nullptr);
    return 0;
}
