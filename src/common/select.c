#include "common/select.h"

#include "common/random.h"

static void swap_entries(rg_ranked *a, rg_ranked *b)
{
    rg_ranked saved = *a;
    *a = *b;
    *b = saved;
}

/* Swaps unconditionally, since a branch on the comparison would be unpredictable. */
size_t rg_ranked_partition(rg_ranked *entries, size_t count, rg_ranked pivot)
{
    size_t above_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t is_above = entries[i] > pivot;
        swap_entries(&entries[i], &entries[above_count]);
        above_count += is_above;
    }
    return above_count;
}

void rg_ranked_select(rg_ranked *entries, size_t count, size_t rank)
{
    uint64_t seed = count;
    while (count > 1) {
        rg_ranked *last = &entries[count - 1];
        swap_entries(&entries[(rg_next_random(&seed) >> 32) * count >> 32], last);
        size_t index = rg_ranked_partition(entries, count - 1, *last);
        swap_entries(&entries[index], last);
        size_t end = index + 1;
        if (rank >= end && index < count / 8) /* unbalanced: skip ties with the pivot */
            end += entries[index]
                       ? rg_ranked_partition(entries + end, count - end, entries[index] - 1)
                       : count - end;
        if (rank < index) {
            count = index;
        } else if (rank >= end) {
            entries += end;
            count -= end;
            rank -= end;
        } else {
            return;
        }
    }
}
