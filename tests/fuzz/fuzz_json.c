/* JSON, JSON Lines and labels. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_upload(data, size, "application/json");
    fuzz_labels(data, size);
    return 0;
}
