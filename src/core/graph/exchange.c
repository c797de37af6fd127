/* Serialises a solved batch: for each row, a header and then its terms, in host byte order. */
#include "common/memory.h"
#include "core/graph/batches.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct code_header {
    uint32_t row, size, nearest, converged;
    float coherence, objective, residual;
} code_header;

rgraph_status rg_batch_export(const void *state, size_t tile, void **bytes, size_t *size)
{
    const rg_batches *batches = state;
    rg_rows batch = rg_get_batch(batches, tile);
    *size = 0;
    for (size_t i = 0; i < batch.count; i++)
        *size += sizeof(code_header) + batches->codes[batch.rows[i]].size * sizeof(rgraph_term);
    char *next = *bytes = rg_allocate(*size, 1);
    if (!next)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < batch.count; i++) {
        const rg_code *code = &batches->codes[batch.rows[i]];
        code_header header = {batch.rows[i],   code->size,      code->nearest, code->converged,
                              code->coherence, code->objective, code->residual};
        next = mempcpy(next, &header, sizeof header);
        if (code->size)
            next = mempcpy(next, code->terms, code->size * sizeof *code->terms);
    }
    return RGRAPH_OK;
}

static bool is_other_node(const rg_batches *batches, uint32_t row, uint32_t self)
{
    return row < batches->nodes->index->count && row != self &&
           rg_is_node_atom(batches->nodes, row);
}

static bool is_valid_code(const rg_batches *batches, const rg_code *code, uint32_t row)
{
    for (size_t i = 0; i < code->size; i++)
        if (!is_other_node(batches, code->terms[i].row, row) || !isnormal(code->terms[i].weight) ||
            (i > 0 && code->terms[i].row <= code->terms[i - 1].row))
            return false;
    if (code->nearest == RG_NO_ROW)
        return code->converged;
    return is_other_node(batches, code->nearest, row) &&
           (batches->nodes->radius > 0 || !rg_code_is_duplicate(code)) &&
           isfinite(code->coherence + code->objective + code->residual);
}

static rgraph_status read_code(const rg_batches *batches, uint32_t row, const char **next,
                               const char *end, rg_code *code)
{
    code_header header;
    if ((size_t)(end - *next) < sizeof header)
        return RGRAPH_BAD_BYTES;
    memcpy(&header, *next, sizeof header);
    size_t term_bytes = header.size * sizeof(rgraph_term);
    if (header.row != row || header.size > RG_MAX_SUPPORT ||
        (size_t)(end - *next) - sizeof header < term_bytes)
        return RGRAPH_BAD_BYTES;
    *code = (rg_code){
        .terms = malloc(term_bytes + 1),
        .size = header.size,
        .nearest = header.nearest,
        .coherence = header.coherence,
        .objective = header.objective,
        .residual = header.residual,
        .converged = header.converged != 0,
    };
    if (!code->terms)
        return RGRAPH_OUT_OF_MEMORY;
    memcpy(code->terms, *next + sizeof header, term_bytes);
    *next += sizeof header + term_bytes;
    return is_valid_code(batches, code, row) ? RGRAPH_OK : RGRAPH_BAD_BYTES;
}

rgraph_status rg_batch_import(void *state, size_t tile, const void *bytes, size_t size)
{
    rg_batches *batches = state;
    rg_rows batch = rg_get_batch(batches, tile);
    rg_code codes[RG_MAX_BATCH_SIZE] = {};
    const char *next = bytes, *end = next + size;
    rgraph_status status = RGRAPH_OK;
    for (size_t i = 0; !status && i < batch.count; i++)
        status = read_code(batches, batch.rows[i], &next, end, &codes[i]);
    if (!status && next == end)
        return rg_batch_store(batches, batch, codes);
    for (size_t i = 0; i < batch.count; i++)
        rg_code_clear(&codes[i]);
    return status ? status : RGRAPH_BAD_BYTES;
}
