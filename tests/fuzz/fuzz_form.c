/* Forms, with the gzip and the charsets of their files. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_upload(data, size, "multipart/form-data; boundary=\"B\"");
    return 0;
}
