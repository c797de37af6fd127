/* Finds rows with equal values before the graph is built, and fills duplicate_of afterwards. */
#include "common/memory.h"
#include "core/graph/nodes.h"

#include <math.h>
#include <string.h>

/* In d dimensions, the probability that a row is within a fraction s of the typical distance from
 * another scales as s^d. So a duplicate must be nearer by the factor exp(-COINCIDENCE_DIMS / d). */
constexpr double COINCIDENCE_DIMS = 40;

/* Assigns an atom to each row. Rows with equal hashes share one, unless `table` is nullptr. */
static void list_rows(rg_index *index, const rg_graph_input *input, uint32_t *table,
                      size_t slot_count)
{
    for (size_t i = 0; i < input->order.count; i++) {
        uint32_t row = input->order.rows[i], first = RG_NO_ROW, *entry = &first;
        if (table) {
            uint64_t hash = input->hashes[row];
            size_t slot = (size_t)((unsigned __int128)hash * slot_count >> 64);
            while (table[slot] != RG_NO_ROW && input->hashes[index->rows[table[slot]]] != hash)
                slot = slot + 1 < slot_count ? slot + 1 : 0;
            entry = &table[slot];
        }
        if (*entry == RG_NO_ROW)
            index->rows[ *entry = (uint32_t)index->count++] = row;
        index->row_to_atom[row] = *entry;
    }
}

static rgraph_status list_distinct_rows(void *state, size_t)
{
    rg_nodes *nodes = state;
    rg_index *index = nodes->index;
    const rg_graph_input *input = nodes->input;
    bool merging = input->params->merge_duplicates;
    size_t count = input->order.count, slot_count = merging ? 2 * count : 0;
    index->rows = rg_allocate(count, sizeof(uint32_t));
    index->nodes = rg_allocate(count, sizeof(uint32_t));
    index->row_to_atom = rg_allocate(input->source.rows, sizeof(uint32_t));
    nodes->node_of = rg_allocate(count, sizeof(uint32_t));
    nodes->atoms = rg_allocate(count, sizeof(uint32_t));
    RG_AUTO_FREE uint32_t *table = rg_allocate(slot_count, sizeof *table);
    if (!index->rows || !index->nodes || !index->row_to_atom || !nodes->node_of || !nodes->atoms ||
        !table)
        return RGRAPH_OUT_OF_MEMORY;
    memset(index->row_to_atom, 0xff, input->source.rows * sizeof(uint32_t));
    memset(table, 0xff, slot_count * sizeof *table);
    list_rows(index, input, merging ? table : nullptr, slot_count);
    nodes->distinct_count = index->count;
    for (uint32_t atom = 0; atom < index->count; atom++)
        nodes->node_of[atom] = atom;
    if (input->sample_size)
        index->count = rg_min(index->count, input->sample_size);
    nodes->count = index->count;
    index->partitions.min_chord = merging ? rg_compute_resolution(index->count) : 0;
    return RGRAPH_OK;
}

const rg_stage rg_distinct_stages[] = {
    {.name = "prepare", .run = list_distinct_rows},
    {},
};

/* Returns the norm of the component of `direction` that is orthogonal to a constant image. */
static double compute_contrast(const float *direction, size_t dims)
{
    double sum = 0;
    for (size_t k = 0; k < dims; k++)
        sum += direction[k];
    return sqrt(fmax(0, 1 - sum * sum / (double)dims));
}

/* Whether an atom's values, and not just its direction, are within `max_distance` of its node's.
 * For unit u and v, |t u - v|^2 = t |u - v|^2 + (t - 1)^2. Rows of large norm must be
 * proportionally nearer, or a whole cluster far from the origin would count as duplicates. An image
 * may differ by a brightness factor, unless it is constant. */
static bool is_duplicate_of_node(const rg_nodes *nodes, size_t atom, double max_distance)
{
    const rg_index *index = nodes->index;
    size_t node = nodes->node_of[atom];
    const float *direction = rg_get_direction(&index->dictionary, atom);
    double ratio = exp(index->log_lengths[atom] - index->log_lengths[node]);
    if (!nodes->input->images && !(fabs(ratio - 1) < max_distance))
        return false;
    double chord =
        rg_compute_chord(&index->dictionary, direction, rg_get_direction(&index->dictionary, node));
    double length = fmax(exp(index->log_lengths[node] - nodes->median_log_length), 1);
    if (length * sqrt(ratio * chord * chord + (ratio - 1) * (ratio - 1)) < max_distance)
        return true;
    const double noise_contrast = 1e-3; /* the contrast that rounding can cause */
    return nodes->input->images &&
           chord < max_distance *
                       (compute_contrast(direction, index->dictionary.cols) - noise_contrast);
}

rgraph_status rg_mark_duplicates(const rg_nodes *nodes, rg_graph_output *output)
{
    const rg_index *index = nodes->index;
    /* originals[atom] is the atom that it duplicates, and earliest[original] is the lowest row. */
    RG_AUTO_FREE uint32_t *originals = rg_allocate(nodes->distinct_count, sizeof *originals);
    RG_AUTO_FREE uint32_t *earliest = rg_allocate(nodes->distinct_count, sizeof *earliest);
    if (!originals || !earliest)
        return RGRAPH_OUT_OF_MEMORY;

    /* A row may have been merged into its node through another row, hence twice the radius. */
    double max_distance =
        2 * nodes->radius * exp(-COINCIDENCE_DIMS / (double)index->dictionary.cols);
    for (uint32_t atom = 0; atom < nodes->distinct_count; atom++) {
        bool is_duplicate =
            !rg_is_node_atom(nodes, atom) && is_duplicate_of_node(nodes, atom, max_distance);
        originals[atom] = is_duplicate ? nodes->node_of[atom] : atom;
        earliest[atom] = RG_NO_ROW;
    }
    output->duplicates = 0;
    for (uint32_t row = 0; row < index->source->rows; row++) {
        output->duplicate_of[row] = RGRAPH_NONE;
        if (index->row_to_atom[row] == RG_NO_ROW)
            continue;
        uint32_t *first = &earliest[originals[index->row_to_atom[row]]];
        if (*first == RG_NO_ROW) {
            *first = row;
        } else {
            output->duplicate_of[row] = (int32_t)*first;
            output->duplicates++;
        }
    }
    return RGRAPH_OK;
}
