#include "core/graph/second_search.h"

#include "core/graph/masses.h"

constexpr size_t SAMPLE_SIZE = 4096;

/* The largest walk scale, relative to unreliable_walk_scale, at which the walk's errors matter. It
 * is that of a reliability near 0.3. */
constexpr double MAX_RELATIVE_SCALE = 1.22;

static double estimate_walk_scale(const rg_walk *walk, const rg_parameters *p)
{
    const rg_nodes *nodes = walk->batches->nodes;
    size_t count = rg_min(nodes->count, SAMPLE_SIZE);
    rg_masses masses = {p, walk->mean_mass, nodes->count};
    double measures[SAMPLE_SIZE];
    for (size_t i = 0; i < count; i++) {
        uint32_t atom = nodes->atoms[i];
        const rg_code *code = &walk->batches->codes[atom];
        measures[i] =
            rg_compute_walk_measure(&masses, walk->mean_mass[atom], code->terms, code->size);
    }
    return rg_compute_walk_scale(p, measures, count);
}

static rgraph_status plan_search(void *state, size_t)
{
    rg_second_search *search = state;
    rg_batches *batches = search->refinement->batches;
    const rg_parameters *p = &rg_default_parameters;
    if (!rg_can_search_again(batches) ||
        estimate_walk_scale(search->walk, p) > MAX_RELATIVE_SCALE * p->unreliable_walk_scale)
        return RGRAPH_OK;
    rg_walk_clear(search->walk);
    rg_batches_clear(batches);
    *search->walk = (rg_walk){.batches = batches};
    *batches = (rg_batches){.nodes = batches->nodes, .is_second_search = true};
    rg_schedule_add(&search->schedule, rg_batch_stages, batches);
    rg_schedule_add(&search->schedule, rg_refinement_stages, search->refinement);
    rg_schedule_add(&search->schedule, rg_walk_stages, search->walk);
    search->nested = &search->schedule;
    return RGRAPH_OK;
}

void rg_schedule_second_search(rg_schedule *schedule, rg_second_search *search)
{
    static const rg_stage planning_stages[] = {{.name = "walk", .run = plan_search}, {}};
    rg_schedule_add(schedule, planning_stages, search);
    rg_schedule_add_nested(schedule, "audit", &search->nested);
}
