/* The graph's modules, and the order of their stages. */
#include "core/graph/assemble.h"
#include "core/graph/second_search.h"
#include "core/search/gram.h"
#include "core/search/pca.h"

#include <stdlib.h>

struct rg_graph_builder {
    rg_index index;
    rg_nodes nodes;
    rg_batches batches;
    rg_refinement refinement;
    rg_walk walk;
    rg_second_search second_search;
    rg_assembly assembly;
};

rg_graph_builder *rg_schedule_graph(rg_schedule *schedule, const rg_graph_input *input,
                                    rg_graph_output *output)
{
    rg_graph_builder *b = malloc(sizeof *b);
    if (!b)
        return nullptr;
    *b = (rg_graph_builder){
        .nodes = {.input = input, .index = &b->index, .count = input->source.rows},
        .batches = {.nodes = &b->nodes},
        .refinement = {.batches = &b->batches},
        .walk = {.batches = &b->batches},
        .second_search = {&b->refinement, .walk = &b->walk},
        .assembly = {&b->batches, &b->walk, output},
    };
    rg_index_init(&b->index, &input->source, input->params);
    b->index.partitions.for_routing = input->params->approximate;

    rg_schedule_add(schedule, rg_distinct_stages, &b->nodes);
    rg_schedule_add(schedule, rg_encoding_stages, &b->index);
    rg_schedule_add(schedule, rg_gram_stages, &b->index.dictionary);
    if (!input->params->approximate) /* a routed scan has no use for PCA bounds */
        rg_schedule_add(schedule, rg_pca_stages, &b->index.dictionary);
    rg_schedule_add(schedule, rg_partition_stages, &b->index.partitions);
    rg_schedule_add(schedule, rg_thinning_stages, &b->nodes);
    rg_schedule_add(schedule, rg_sketching_stages, &b->index.sketching);
    rg_schedule_add(schedule, rg_radius_stages, &b->nodes);
    rg_schedule_add(schedule, rg_batch_stages, &b->batches);
    rg_schedule_add(schedule, rg_refinement_stages, &b->refinement);
    rg_schedule_add(schedule, rg_walk_stages, &b->walk);
    rg_schedule_second_search(schedule, &b->second_search);
    rg_schedule_add(schedule, rg_assembly_stages, &b->assembly);
    return b;
}

void rg_graph_builder_free(rg_graph_builder *builder)
{
    if (!builder)
        return;
    rg_walk_clear(&builder->walk);
    rg_chain_clear(&builder->refinement.chain);
    rg_batches_clear(&builder->batches);
    rg_nodes_clear(&builder->nodes);
    rg_index_clear(&builder->index);
    free(builder);
}

size_t rg_estimate_graph_bytes(size_t rows, size_t dims, size_t threads)
{
    /* A row's code, its entries in the node and walk arrays, and a typical code's terms. */
    const size_t bytes_per_row = 120 + 16 * (size_t)RG_BYTES_PER_TERM;
    size_t batch = rg_min(rg_get_max_batch_size(rows), rows);
    size_t solver_bytes = rg_min(rg_count_tiles(rows, rg_max(batch, 1)), threads) *
                          rg_estimate_solver_bytes(batch, rows, dims);
    return rg_estimate_index_bytes(rows, dims) + rg_estimate_gram_bytes(rows, dims) +
           rows * bytes_per_row + solver_bytes;
}

/* Above either limit an exact search takes about twice as long as an approximate one, or more. */
bool rgraph_should_approximate(size_t rows, size_t cols)
{
    const double max_rows = 16384, max_products = 2e13;
    return (double)rows > max_rows || (double)rows * (double)rows * (double)cols > max_products;
}
