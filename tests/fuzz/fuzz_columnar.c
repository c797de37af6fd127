/* Parquet and Arrow IPC files. Only the code around Apache Arrow is instrumented. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_upload(data, size, "application/vnd.apache.arrow.stream");
    return 0;
}
