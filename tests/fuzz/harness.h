/* Feeds a fuzzer's input to the upload parser, and aborts if the result violates an invariant. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "table/table.h"

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is a line of options such as "missing=drop&header=true", and then the body. */
void fuzz_upload(const uint8_t *data, size_t size, const char *content_type);
void fuzz_labels(const uint8_t *data, size_t size);

/* A small table with a column of each type and role. */
table *fuzz_create_sample_table(void);

/* Asserts that the summary and the column lists of `data` are valid JSON. */
void fuzz_check_description(const table *data);

/* An rgraph_writer to a GByteArray. */
bool fuzz_append(void *array, const void *bytes, size_t size);

/* Reads the text of every cell. Requires the values. */
void fuzz_check_source(const rgraph_table *data);

#endif
