/* An image's candidates are its neighbours by sketch. A candidate is a duplicate if their distance
 * is within the tolerance of both. Where distinct images are very similar, as faces under different
 * lighting are, the tolerance is small. */
#include "images/duplicates.h"

#include "common/random.h"
#include "common/union_find.h"
#include "images/neighbours.h"
#include "table/table.h"

#include <math.h>
#include <string.h>

constexpr float MAX_TOLERANCE = 0.15f;
constexpr float MIN_TOLERANCE = 0.005f;
constexpr float MIN_TOLERANCE_CORRELATION = 0.985f; /* of sketches within MIN_TOLERANCE */
constexpr float MAX_DISTANCE_RATIO = 0.05f;         /* to the last neighbour's, at MIN_TOLERANCE */
constexpr float ROUNDING_DISTANCE = 1e-4f;
constexpr float ALIGNED_CORRELATION = 0.35f; /* of the sketches of a random pair */
constexpr float ALIGNED_DISTANCE = 0.3f;     /* to the nearest image */
constexpr int SAMPLE_SIZE = 64;
constexpr int ROWS_PER_TILE = 64;

static_assert(sizeof(image_signature) == IMAGE_SIGNATURE_BYTES);

typedef struct duplicate_search {
    image_signature *signatures;
    size_t count;
    const image_signature *references; /* `signatures`, unless those are of new rows */
    size_t reference_count;
    neighbour_list *lists;
    int32_t *matches; /* of new rows */
} duplicate_search;

static float get_tolerance(const image_signature *signature)
{
    return fmaxf(MIN_TOLERANCE, MAX_TOLERANCE * signature->isolation / UINT8_MAX);
}

static float compute_neighbour_distance(const duplicate_search *search, size_t row,
                                        const neighbour_list *list, size_t index)
{
    return list->correlations[index] > 0
               ? signature_compute_distance(&search->signatures[row],
                                            &search->references[list->rows[index]])
               : 1;
}

/* A set is aligned if its images share a layout, and most have a close neighbour. Photographs of
 * one kind of object may meet the first condition, and a set of mostly duplicates the second. */
static bool is_aligned_set(const duplicate_search *search)
{
    size_t count = search->count, size = MIN(count, SAMPLE_SIZE), close_count = 0;
    double correlation = 0;
    for (size_t i = 0; i < size; i++) {
        size_t row = rg_sample_item(count, size, i, 0);
        for (size_t k = 0; k < i; k++)
            correlation +=
                sketch_correlate(&search->signatures[row].sketch,
                                 &search->signatures[rg_sample_item(count, size, k, 0)].sketch);
        close_count +=
            compute_neighbour_distance(search, row, &search->lists[row], 0) < ALIGNED_DISTANCE;
    }
    return 2 * correlation > ALIGNED_CORRELATION * size * (size - 1) && 2 * close_count > size;
}

static bool measure_isolation(void *context, size_t tile, problem *)
{
    const duplicate_search *search = context;
    for (size_t row = tile * ROWS_PER_TILE; row < MIN(search->count, (tile + 1) * ROWS_PER_TILE);
         row++) {
        float distance =
            compute_neighbour_distance(search, row, &search->lists[row], NEIGHBOUR_COUNT - 1);
        search->signatures[row].isolation = (int)(UINT8_MAX * MIN(distance * distance, 1));
    }
    return true;
}

/* Removes the neighbours that are not duplicates of `row`, and returns the nearest duplicate. */
static int32_t verify_neighbours(const duplicate_search *search, size_t row, neighbour_list *list)
{
    int32_t nearest = RGRAPH_NONE;
    float min_distance = INFINITY;
    for (size_t i = 0; i < NEIGHBOUR_COUNT; i++) {
        float tolerance = fminf(get_tolerance(&search->signatures[row]),
                                get_tolerance(&search->references[list->rows[i]]));
        float distance =
            tolerance > MIN_TOLERANCE || list->correlations[i] > MIN_TOLERANCE_CORRELATION
                ? compute_neighbour_distance(search, row, list, i)
                : 1;
        /* Views of a symmetric object are all within MIN_TOLERANCE, so none stands out. */
        if (tolerance == MIN_TOLERANCE && distance <= tolerance)
            tolerance = ROUNDING_DISTANCE +
                        MAX_DISTANCE_RATIO *
                            compute_neighbour_distance(search, row, list, NEIGHBOUR_COUNT - 1);
        if (distance > tolerance ||
            (distance > MIN_TOLERANCE &&
             !signature_has_same_detail(&search->signatures[row],
                                        &search->references[list->rows[i]]))) {
            list->correlations[i] = 0;
        } else if (distance < min_distance) {
            min_distance = distance;
            nearest = (int32_t)list->rows[i];
        }
    }
    return nearest;
}

static bool verify_tile(void *context, size_t tile, problem *)
{
    const duplicate_search *search = context;
    for (size_t row = tile * ROWS_PER_TILE; row < MIN(search->count, (tile + 1) * ROWS_PER_TILE);
         row++)
        verify_neighbours(search, row, &search->lists[row]);
    return true;
}

static bool match_new_row(void *context, size_t row, problem *)
{
    const duplicate_search *search = context;
    neighbour_list list = {};
    for (size_t other = 0; other < search->reference_count; other++)
        neighbours_insert(
            &list, other,
            sketch_correlate(&search->signatures[row].sketch, &search->references[other].sketch));
    search->signatures[row].isolation = UINT8_MAX; /* the reference's tolerance alone applies */
    search->matches[row] = verify_neighbours(search, row, &list);
    return true;
}

static bool group_duplicates(duplicate_search *search, uint32_t *groups, const work_context *work,
                             problem *error)
{
    size_t count = search->count, tile_count = (count + ROWS_PER_TILE - 1) / ROWS_PER_TILE;
    g_auto(region) lists = {};
    if (!region_resize(&lists, count * sizeof(neighbour_list), error))
        return false;
    search->lists = memset(lists.bytes, 0, lists.size);
    if (!neighbours_find_all(search->signatures, count, search->lists, work, error) ||
        !(is_aligned_set(search) ||
          work_for_each(work, tile_count, measure_isolation, search, error)) ||
        !work_for_each(work, tile_count, verify_tile, search, error))
        return false;
    rg_init_sets(groups, count);
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < NEIGHBOUR_COUNT; i++)
            if (search->lists[row].correlations[i] > 0)
                rg_union_sets(groups, row, search->lists[row].rows[i]);
    return true;
}

bool images_find_duplicates(parse_context *upload, image_signature *signatures)
{
    table *data = upload->result;
    size_t count = data->matrix.rows;
    duplicate_search search = {signatures, count, signatures, count, nullptr, nullptr};
    void *indices = table_allocate(data, count * sizeof(int32_t), upload->error);
    if (!indices)
        return false;
    const table *reference_table = upload->reference_table;
    if (reference_table) {
        search.references = reference_table->signatures.items;
        search.reference_count = reference_table->signatures.count;
        data->matches.rows = search.matches = indices;
        data->matches.reference_ids = reference_table->ids;
        return work_for_each(upload->work, count, match_new_row, &search, upload->error);
    }
    data->signatures.items = signatures;
    data->signatures.count = count;
    data->core.duplicate_groups = indices;
    return group_duplicates(&search, indices, upload->work, upload->error);
}
