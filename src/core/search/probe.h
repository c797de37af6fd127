/* A probe is a query for the atoms that have a large absolute cosine with a direction. A scan
 * returns a shortlist of atoms, each with an upper bound on that cosine, and a cutoff that bounds
 * the cosines of all other atoms. */
#ifndef CORE_SEARCH_PROBE_H
#define CORE_SEARCH_PROBE_H

#include "common/select.h"
#include "core/search/dictionary.h"

constexpr uint32_t RG_NO_POSITION = UINT32_MAX;

typedef struct rg_probe {
    const float *direction; /* unit length, or all zero */
    uint32_t self;          /* a position that is never listed, or RG_NO_POSITION */
    size_t requested_count; /* about this many of the highest bounds are kept */

    /* The cosine that the caller compares with. The list grows, up to a limit, to keep ambiguous
     * atoms, whose bounds are too loose to decide that comparison. */
    float threshold;
    bool tracks_nearest; /* raises threshold to the largest cosine found */
    bool precise;        /* the bounds must be exact cosines */

    rg_ranked *list; /* of bounds and positions */
    size_t size, capacity;
    float cutoff;      /* on entry to a scan, atoms with bounds at or below it are skipped */
    float bound_slack; /* estimate of bound - cosine */
} rg_probe;

/* Returns a probe for the `requested_count` atoms nearest to `row`, ranked by their bounds. */
static inline rg_probe rg_make_row_probe(const rg_dictionary *dictionary, uint32_t row,
                                         size_t requested_count)
{
    return (rg_probe){.direction = rg_get_direction(dictionary, row),
                      .self = dictionary->row_to_position[row],
                      .requested_count = requested_count,
                      .threshold = -1};
}

static inline uint32_t rg_get_entry_row(const rg_dictionary *dictionary, rg_ranked entry)
{
    return dictionary->position_to_row[rg_ranked_get_item(entry)];
}

/* Makes the next scan compute exact cosines. */
static inline void rg_probe_set_precise(rg_probe *probe)
{
    probe->precise = true;
    probe->cutoff = 0;
}

/* Empties the list, for a new scan. */
rgraph_status rg_probe_reset(rg_probe *probe);
void rg_probe_clear(rg_probe *probe);

/* Truncates or grows a full list, and may raise the cutoff. */
void rg_probe_compact(rg_probe *probe, const rg_dictionary *dictionary);

/* Keeps the `count` highest bounds, and raises the cutoff to cover the rest. */
void rg_probe_trim(rg_probe *probe, size_t count);

static inline void rg_probe_insert(rg_probe *probe, const rg_dictionary *dictionary,
                                   uint32_t position, float bound)
{
    probe->list[probe->size] = rg_make_ranked(bound, position);
    probe->size += position != probe->self;
    if (probe->size == probe->capacity)
        rg_probe_compact(probe, dictionary);
}

#endif
