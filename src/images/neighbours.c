/* A forest of random projection trees. Each tree halves the images at the median of a projection
 * until they fit in leaves, and all pairs within a leaf are compared. */
#include "images/neighbours.h"

#include "base/region.h"
#include "common/random.h"
#include "common/select.h"

constexpr int MAX_LEAF_SIZE = 512;
constexpr int TREE_COUNT = 8;

typedef struct projection_tree {
    const image_signature *signatures;
    neighbour_list *lists;
    rg_ranked *order; /* the rows, so that each node is a range */
    size_t count;
    size_t node_count; /* of the current level: a power of two */
    uint64_t seed;
} projection_tree;

void neighbours_insert(neighbour_list *list, uint32_t row, float correlation)
{
    size_t index = NEIGHBOUR_COUNT - 1;
    if (correlation <= list->correlations[index])
        return;
    for (size_t i = 0; i < NEIGHBOUR_COUNT; i++)
        if (list->rows[i] == row && list->correlations[i] > 0)
            return;
    for (; index > 0 && list->correlations[index - 1] < correlation; index--) {
        list->rows[index] = list->rows[index - 1];
        list->correlations[index] = list->correlations[index - 1];
    }
    list->rows[index] = row;
    list->correlations[index] = correlation;
}

static rg_ranked *get_node_start(const projection_tree *tree, size_t node)
{
    return tree->order + node * tree->count / tree->node_count;
}

/* Projects only the even component, so that an image and its mirror image stay together. */
static bool split_node(void *context, size_t node, problem *)
{
    const projection_tree *tree = context;
    uint64_t state = tree->seed << 32 | (tree->node_count + node);
    int16_t direction[SKETCH_HALF_LENGTH];
    for (size_t k = 0; k < SKETCH_HALF_LENGTH; k++)
        direction[k] = (int16_t)rg_next_random(&state);
    rg_ranked *start = get_node_start(tree, node), *end = get_node_start(tree, node + 1);
    for (rg_ranked *entry = start; entry < end; entry++) {
        uint32_t row = rg_ranked_get_item(*entry);
        int projection = SKETCH_HALF_LENGTH * INT16_MIN * INT8_MIN; /* keeps it positive */
        for (size_t k = 0; k < SKETCH_HALF_LENGTH; k++)
            projection += direction[k] * tree->signatures[row].sketch.even[k];
        *entry = rg_make_ranked((float)projection, row);
    }
    const rg_ranked *middle = tree->order + (2 * node + 1) * tree->count / (2 * tree->node_count);
    rg_ranked_select(start, end - start, middle - start);
    return true;
}

static bool search_leaf(void *context, size_t leaf, problem *)
{
    const projection_tree *tree = context;
    const rg_ranked *start = get_node_start(tree, leaf), *end = get_node_start(tree, leaf + 1);
    for (const rg_ranked *first = start; first < end; first++) {
        uint32_t a = rg_ranked_get_item(*first);
        for (const rg_ranked *second = start; second < first; second++) {
            uint32_t b = rg_ranked_get_item(*second);
            float correlation =
                sketch_correlate(&tree->signatures[a].sketch, &tree->signatures[b].sketch);
            neighbours_insert(&tree->lists[a], b, correlation);
            neighbours_insert(&tree->lists[b], a, correlation);
        }
    }
    return true;
}

bool neighbours_find_all(const image_signature *signatures, size_t count, neighbour_list *lists,
                         const work_context *work, problem *error)
{
    g_auto(region) order = {};
    if (!region_resize(&order, count * sizeof(rg_ranked), error))
        return false;
    projection_tree tree = {signatures, lists, (rg_ranked *)order.bytes, count, 1, 0};
    for (size_t row = 0; row < count; row++)
        tree.order[row] = rg_make_ranked(0, row);
    if (count <= TREE_COUNT * MAX_LEAF_SIZE)
        return search_leaf(&tree, 0, error);
    for (; tree.seed < TREE_COUNT; tree.seed++) {
        for (tree.node_count = 1; count > tree.node_count * MAX_LEAF_SIZE; tree.node_count *= 2)
            if (!work_for_each(work, tree.node_count, split_node, &tree, error))
                return false;
        if (!work_for_each(work, tree.node_count, search_leaf, &tree, error))
            return false;
    }
    return true;
}
