/* The rows in groups of similar direction. Each row belongs to the pivot with which it is most
 * coherent. The pivots are the first rows, which k-means moves for an approximate search.
 *
 * Rows of one partition are solved together, and share most of their near atoms. Their scan visits
 * the nearest partitions first, so its shortlists converge early. An exact search then visits all
 * that the triangle inequality cannot prune, and an approximate one stops after the first few. */
#ifndef CORE_SEARCH_PARTITIONS_H
#define CORE_SEARCH_PARTITIONS_H

#include "core/search/dictionary.h"
#include "core/util/stage.h"

constexpr int RG_TILE_PARTITIONS = 16;

typedef struct rg_partitions {
    rg_dictionary *dictionary; /* input; its pivots and axis are output */
    double min_chord;          /* input: between two pivots */
    bool for_routing;          /* input: an approximate search will use the partitions */

    size_t count;     /* of the pivots. Similar ones are adjacent */
    size_t iteration; /* of k-means */
    uint32_t *row_to_partition;
    float *coherence;  /* by row: the absolute cosine with its pivot */
    uint32_t *members; /* grouped by partition, each by descending coherence */
    uint32_t *starts;  /* count + 1 offsets into `members` */

    /* The position of each member's sketch. A pivot's position is its partition's index. */
    uint32_t *positions;
    float *position_coherence; /* `coherence` by position */
} rg_partitions;

/* They leave each partition's members in ascending order, and `positions` unset: see
 * sketching.h. */
extern const rg_stage rg_partition_stages[];
size_t rg_count_partition_tiles(const rg_partitions *partitions);

void rg_partitions_clear(rg_partitions *partitions);
size_t rg_estimate_partitions_bytes(size_t rows);

/* The partition that a vector of `stride` floats would belong to. */
uint32_t rg_find_nearest_partition(const rg_partitions *partitions, const float *vector);

/* Keeps only the members for which node_of[row] == row. */
void rg_partitions_retain_nodes(rg_partitions *partitions, const uint32_t *node_of);

/* Returns `route_count`, or 0 if an exact search is required or is about as fast. */
size_t rg_limit_route_count(const rg_partitions *partitions, size_t route_count);

/* The pivots follow the rows in the dictionary. */
static inline uint32_t rg_get_pivot_row(const rg_partitions *partitions, size_t partition)
{
    return (uint32_t)(partitions->dictionary->rows + partition);
}

static inline float *rg_get_pivot(const rg_partitions *partitions, size_t partition)
{
    return rg_get_direction(partitions->dictionary, rg_get_pivot_row(partitions, partition));
}

static inline rg_rows rg_get_members(const rg_partitions *partitions, size_t partition)
{
    const uint32_t *start = partitions->starts + partition;
    return (rg_rows){partitions->members + start[0], start[1] - start[0]};
}

/* Returns the positions of at most `max_count` members of `partition`, from member `first`. */
static inline rg_rows rg_get_member_positions(const rg_partitions *partitions, size_t partition,
                                              size_t first, size_t max_count)
{
    return (rg_rows){partitions->positions + partitions->starts[partition] + first,
                     rg_min(max_count, rg_get_members(partitions, partition).count - first)};
}

static inline rg_rows rg_get_all_members(const rg_partitions *partitions)
{
    return (rg_rows){partitions->members, partitions->starts[partitions->count]};
}

#endif
