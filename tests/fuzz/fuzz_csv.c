/* CSV in every dialect. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_upload(data, size, "text/csv");
    return 0;
}
