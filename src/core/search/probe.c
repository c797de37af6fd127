#include "core/search/probe.h"

#include "common/span.h"

#include <math.h>
#include <stdlib.h>

/* Above this count of ambiguous atoms, or this fraction of all rows, a precise scan is cheaper. */
constexpr int MAX_AMBIGUOUS = 4096;
constexpr int ROWS_PER_AMBIGUOUS = 12;

static bool resize_list(rg_probe *probe, size_t capacity)
{
    rg_ranked *list = realloc(probe->list, capacity * sizeof *list);
    if (!list)
        return false;
    probe->list = list;
    probe->capacity = capacity;
    return true;
}

rgraph_status rg_probe_reset(rg_probe *probe)
{
    probe->size = 0;
    probe->bound_slack = 0;
    return resize_list(probe, 2 * probe->requested_count) ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rg_probe_clear(rg_probe *probe)
{
    free(probe->list);
    probe->list = nullptr;
    probe->size = probe->capacity = 0;
}

/* Partitions the list around index `count`, and returns the bound at that index. */
static float select_cutoff(rg_probe *probe, size_t count)
{
    rg_ranked_select(probe->list, probe->size, count);
    return rg_ranked_get_magnitude(probe->list[count]);
}

/* The same around an index near `count`, usually in one pass. Returns that index and sets
 * `*bound`. */
static size_t select_approximate_cutoff(rg_probe *probe, size_t count, float *bound)
{
    constexpr int SAMPLE_SIZE = 16;
    size_t size = probe->size, higher_count = 0, rank = count * SAMPLE_SIZE / size;
    if (count >= 2 * (size_t)SAMPLE_SIZE) {
        float sample[SAMPLE_SIZE], cutoff = 0;
        for (size_t i = 0; i < SAMPLE_SIZE; i++)
            sample[i] = rg_ranked_get_magnitude(probe->list[(2 * i + 1) * size / SAMPLE_SIZE / 2]);
        for (size_t i = 0; i < SAMPLE_SIZE; i++) {
            uint32_t above = 0;
#pragma omp simd reduction(+ : above)
            for (size_t j = 0; j < SAMPLE_SIZE; j++)
                above += sample[j] > sample[i];
            cutoff = above == rank ? sample[i] : cutoff;
        }
        higher_count = rg_ranked_partition(probe->list, size, rg_make_ranked(cutoff, 0));
        if (higher_count > count - count / 4 && higher_count < (count + size) / 2) {
            *bound = cutoff;
            return higher_count;
        }
    }
    if (higher_count > count)
        rg_ranked_select(probe->list, higher_count, count);
    else
        rg_ranked_select(probe->list + higher_count, size - higher_count, count - higher_count);
    *bound = rg_ranked_get_magnitude(probe->list[count]);
    return count;
}

static void truncate_list(rg_probe *probe, size_t count, float cutoff)
{
    probe->size = count;
    probe->cutoff = fmaxf(probe->cutoff, cutoff);
}

void rg_probe_trim(rg_probe *probe, size_t count)
{
    if (probe->size > count)
        truncate_list(probe, count, select_cutoff(probe, count));
}

/* Raises probe->threshold to the cosine of the highest bound among the first `count` entries, if
 * that may take it above `cutoff`, or must raise it. */
static void track_nearest(rg_probe *probe, size_t count, float cutoff,
                          const rg_dictionary *dictionary)
{
    const float rounding_error = 1e-6F; /* the solver computes the same cosine again */
    rg_ranked highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = probe->list[i] > highest ? probe->list[i] : highest;
    if (cutoff <= probe->threshold &&
        rg_ranked_get_magnitude(highest) <= probe->threshold + 2 * probe->bound_slack)
        return;
    float cosine =
        rg_dictionary_dot(dictionary, probe->direction, rg_get_entry_row(dictionary, highest));
    probe->threshold = fmaxf(probe->threshold, fabsf(cosine) - rounding_error);
}

/* Truncates the list at probe->threshold, and grows it. Returns false if it would be too long. */
static bool retain_ambiguous(rg_probe *probe, const rg_dictionary *dictionary)
{
    size_t count =
        rg_ranked_partition(probe->list, probe->size, rg_make_ranked(probe->threshold, 0));
    if (count > rg_min(MAX_AMBIGUOUS, dictionary->rows / ROWS_PER_AMBIGUOUS) ||
        !resize_list(probe, 2 * rg_max(count, probe->requested_count)))
        return false;
    truncate_list(probe, count, probe->threshold);
    return true;
}

void rg_probe_compact(rg_probe *probe, const rg_dictionary *dictionary)
{
    float cutoff = 0;
    size_t kept_count = select_approximate_cutoff(probe, probe->requested_count, &cutoff);
    if (probe->tracks_nearest)
        track_nearest(probe, kept_count, cutoff, dictionary);
    bool ambiguous = probe->cutoff <= probe->threshold && probe->threshold < cutoff &&
                     cutoff < probe->threshold + 2 * probe->bound_slack;
    if (!ambiguous)
        truncate_list(probe, kept_count, cutoff);
    else if (!retain_ambiguous(probe, dictionary))
        rg_probe_trim(probe, probe->requested_count);
}
