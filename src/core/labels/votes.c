/* Let A be the affinity with rows that sum to 1, and Y the nodes' labels as indicators. The one-hop
 * vote is A Y, and the two-hop vote (A A - diag(A A)) Y, which excludes the paths that return to a
 * node's own label. A node keeps only its top classes, so the cost does not grow with their
 * number. */
#include "core/labels/votes.h"

#include "common/memory.h"
#include "core/util/top_k.h"

#include <math.h>
#include <stdlib.h>

constexpr int PREFETCH_DISTANCE = 8;    /* in items */
constexpr int EDGE_BYTES_PER_ROW = 320; /* assuming twenty terms per row */

constexpr float VOTE_EPSILON = 1e-6f; /* the rounding error left by subtracting a vote */

/* A vertex that subtracts its own label from a neighbour's full list ignores the weakest class, so
 * that its label does not decide which classes are listed. */
constexpr int MAX_ONE_HOP_CLASSES = RG_MAX_CANDIDATES + 1;

typedef struct rg_one_hop_vote {
    uint32_t count;
    float total; /* of all classes, listed or not */
    struct {
        int32_t label;
        float weight;
    } list[MAX_ONE_HOP_CLASSES];
} one_hop_vote;

/* A sparse accumulator: a sum for each class, and a list of the classes with a non-zero sum. */
typedef struct class_sums {
    float *sum;
    int32_t *labels;
    size_t count;
} class_sums;

size_t rg_estimate_votes_bytes(size_t rows)
{
    return rows * (sizeof(one_hop_vote) + sizeof(rg_candidates) + EDGE_BYTES_PER_ROW);
}

/* Numbers the vertices in the order of their items. */
static bool label_vertices(rg_votes *votes, const int32_t *node)
{
    const rg_items *items = votes->items;
    RG_AUTO_FREE uint64_t *pairs = rg_allocate(items->labelled, sizeof *pairs);
    if (!pairs)
        return false;
    for (size_t item = 0, size = 0; item < items->count; item++) {
        uint32_t v = votes->vertex[item] =
            rg_vertices_add(&votes->vertices, node[items->row[item]]);
        if (items->label[item] != RGRAPH_NONE)
            pairs[size++] = rg_pack_pair(v, items->label[item]);
    }
    [[gnu::cleanup(rg_counts_clear)]] rg_counts counts = {};
    votes->label = rg_allocate(votes->vertices.count, sizeof *votes->label);
    if (!votes->label || !rg_counts_init(&counts, votes->vertices.count, pairs, items->labelled))
        return false;
    for (size_t v = 0; v < votes->vertices.count; v++)
        votes->label[v] = rg_find_modal_label(&counts, v);
    return true;
}

rgraph_status rg_votes_init(rg_votes *votes, const rg_items *items, size_t rows,
                            const int32_t *node, rgraph_graph graph)
{
    *votes = (rg_votes){.items = items, .vertex = rg_allocate(items->count, sizeof *votes->vertex)};
    if (!votes->vertex || !rg_vertices_init(&votes->vertices, rows) || !label_vertices(votes, node))
        return RGRAPH_OUT_OF_MEMORY;
    votes->one_hop = rg_allocate(votes->vertices.count, sizeof *votes->one_hop);
    votes->top_classes = rg_allocate(votes->vertices.count, sizeof *votes->top_classes);
    if (!votes->one_hop || !votes->top_classes)
        return RGRAPH_OUT_OF_MEMORY;
    return rg_affinity_init(&votes->affinity, graph, &votes->vertices, nullptr, nullptr);
}

void rg_votes_clear(rg_votes *votes)
{
    rg_vertices_clear(&votes->vertices);
    rg_affinity_clear(&votes->affinity);
    free(votes->vertex);
    free(votes->label);
    free(votes->one_hop);
    free(votes->top_classes);
    *votes = (rg_votes){};
}

static void add_vote(class_sums *sums, int32_t label, float weight)
{
    if (weight <= 0)
        return;
    if (sums->sum[label] == 0)
        sums->labels[sums->count++] = label;
    sums->sum[label] += weight;
}

static void reset_sums(class_sums *sums)
{
    while (sums->count > 0)
        sums->sum[sums->labels[--sums->count]] = 0;
}

static void list_top_classes(const class_sums *sums, size_t capacity, rg_top_k *top_classes)
{
    top_classes->count = 0;
    top_classes->capacity = capacity;
    for (size_t i = 0; i < sums->count; i++)
        rg_top_k_insert(top_classes, sums->labels[i], sums->sum[sums->labels[i]]);
}

static void compute_one_hop_vote(const rg_votes *votes, size_t v, class_sums *sums)
{
    const rg_affinity *a = &votes->affinity;
    one_hop_vote *vote = &votes->one_hop[v];
    vote->total = 0;
    for (uint64_t e = a->edges.start[v]; e < a->edges.start[v + 1]; e++) {
        int32_t label = votes->label[a->edges.terms[e].row];
        float transition = label == RGRAPH_NONE ? 0 : a->edges.terms[e].weight / a->volume[v];
        add_vote(sums, label, transition);
        vote->total += transition;
    }
    rg_top_k top_classes;
    list_top_classes(sums, MAX_ONE_HOP_CLASSES, &top_classes);
    vote->count = top_classes.count;
    for (size_t i = 0; i < top_classes.count; i++) {
        vote->list[i].label = (int32_t)top_classes.items[i];
        vote->list[i].weight = top_classes.keys[i];
    }
}

/* Returns the total of all classes. */
static float sum_two_hop_vote(const rg_votes *votes, size_t v, class_sums *sums)
{
    const rg_affinity *a = &votes->affinity;
    int32_t own_label = votes->label[v];
    float total = 0;
    for (uint64_t e = a->edges.start[v]; e < a->edges.start[v + 1]; e++) {
        rgraph_term edge = a->edges.terms[e];
        const one_hop_vote *vote = &votes->one_hop[edge.row];
        float transition = edge.weight / a->volume[v];
        float return_transition = own_label == RGRAPH_NONE ? 0 : edge.weight / a->volume[edge.row];
        total += transition * (vote->total - return_transition);
        float weights[MAX_ONE_HOP_CLASSES];
        size_t weakest = MAX_ONE_HOP_CLASSES - 1;
        for (size_t i = 0; i < vote->count; i++)
            weights[i] =
                vote->list[i].weight - (vote->list[i].label == own_label ? return_transition : 0);
        for (size_t i = 0; vote->count == MAX_ONE_HOP_CLASSES && i < vote->count; i++)
            weakest = weights[i] < weights[weakest] ? i : weakest;
        for (size_t i = 0; i < vote->count; i++)
            if (i != weakest && weights[i] > VOTE_EPSILON)
                add_vote(sums, vote->list[i].label, transition * weights[i]);
    }
    return total;
}

static float get_one_hop_fraction(const one_hop_vote *vote, int32_t label)
{
    for (size_t i = 0; i < vote->count; i++)
        if (vote->list[i].label == label)
            return vote->list[i].weight / vote->total;
    return 0;
}

static void find_top_classes(const rg_votes *votes, size_t v, class_sums *sums)
{
    const one_hop_vote *one_hop = &votes->one_hop[v];
    float total = fmaxf(sum_two_hop_vote(votes, v, sums), VOTE_EPSILON);
    for (size_t i = 0; i < one_hop->count; i++)
        add_vote(sums, one_hop->list[i].label, total * one_hop->list[i].weight / one_hop->total);
    rg_top_k top_classes;
    list_top_classes(sums, RG_MAX_CANDIDATES, &top_classes);
    votes->top_classes[v] = (rg_candidates){.count = top_classes.count};
    for (size_t i = 0; i < top_classes.count; i++) {
        int32_t label = (int32_t)top_classes.items[i];
        float combined = top_classes.keys[i] / total,
              two_hop = combined - get_one_hop_fraction(one_hop, label);
        votes->top_classes[v].list[i] =
            (rg_candidate){label, fminf(combined / 2, 1), fminf(fmaxf(two_hop, 0), 1), 0};
    }
    rg_complete_candidates(&votes->top_classes[v], votes->items->classes);
}

static rgraph_status for_each_vertex(const rg_votes *votes, rg_span span,
                                     void (*visit)(const rg_votes *, size_t, class_sums *))
{
    /* With very many classes, calloc() maps pages only where they are touched. */
    RG_AUTO_FREE float *sum = calloc(votes->items->classes, sizeof *sum);
    RG_AUTO_FREE int32_t *labels = rg_allocate(votes->items->classes, sizeof *labels);
    if (!sum || !labels)
        return RGRAPH_OUT_OF_MEMORY;
    class_sums sums = {sum, labels, 0};
    for (size_t v = span.first; v < span.end; v++) {
        visit(votes, v, &sums);
        reset_sums(&sums);
    }
    return RGRAPH_OK;
}

rgraph_status rg_votes_compute_one_hop(const rg_votes *votes, rg_span span)
{
    return for_each_vertex(votes, span, compute_one_hop_vote);
}

rgraph_status rg_votes_compute_two_hop(const rg_votes *votes, rg_span span)
{
    return for_each_vertex(votes, span, find_top_classes);
}

void rg_votes_choose_candidates(const rg_votes *votes, rg_span span)
{
    for (size_t item = span.first; item < span.end; item++) {
        __builtin_prefetch(
            &votes->top_classes[votes->vertex[rg_min(item + PREFETCH_DISTANCE, span.end - 1)]]);
        votes->items->candidates[item] = votes->top_classes[votes->vertex[item]];
    }
}
