#ifndef TESTS_FUZZ_RECORD_H
#define TESTS_FUZZ_RECORD_H

#include "common/sections.h"

/* The start of a file, or of an entry in its directory, as common/sections.c lays them out. */
typedef struct record {
    char name[RG_SECTION_NAME_SIZE];
    uint64_t version, count, checksum;
} record;

#endif
