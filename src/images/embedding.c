/* The network gets the centre of each image, which ranks off-topic photographs better than the
 * whole image does, whether stretched or in its own proportions. */
#include "images/embedding.h"

#include "images/thumbnail.h"

#include <math.h>

/* ImageNet's statistics, which nearly all published networks expect. */
static const float channel_means[] = {0.485f, 0.456f, 0.406f};
static const float channel_deviations[] = {0.229f, 0.224f, 0.225f};

typedef struct sample_position {
    size_t low, high;
    float fraction;
} sample_position;

static sample_position locate_sample(size_t index, size_t count, size_t source_count)
{
    float position = fmaxf((index + 0.5f) * source_count / count - 0.5f, 0);
    size_t low = position;
    return (sample_position){low, MIN(low + 1, source_count - 1), position - low};
}

static float interpolate_row(const float *row, sample_position x, size_t channels)
{
    return row[x.low * channels] + x.fraction * (row[x.high * channels] - row[x.low * channels]);
}

/* Enlarges `pixels` bilinearly, since area averaging would give blocks with false edges. */
static void fill_input(const network *loaded, const float *pixels, picture_shape shape,
                       float *input)
{
    size_t stride = shape.width * shape.channels;
    for (size_t y = 0; y < loaded->height; y++) {
        sample_position row = locate_sample(y, loaded->height, shape.height);
        for (size_t x = 0; x < loaded->width; x++) {
            sample_position column = locate_sample(x, loaded->width, shape.width);
            for (size_t channel = 0; channel < 3; channel++) {
                const float *plane = pixels + MIN(channel, shape.channels - 1);
                float top = interpolate_row(plane + row.low * stride, column, shape.channels);
                float bottom = interpolate_row(plane + row.high * stride, column, shape.channels);
                float value = (top + row.fraction * (bottom - top)) / UINT8_MAX;
                input[(channel * loaded->height + y) * loaded->width + x] =
                    (value - channel_means[channel]) / channel_deviations[channel];
            }
        }
    }
}

/* Only an embedding's direction describes the image, so its length must not affect the score. */
static void normalize_length(float *values, size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    for (size_t i = 0; squares > 0 && i < count; i++)
        values[i] /= sqrt(squares);
}

static bool embed_row(const embedding_work *work, size_t row, problem *error)
{
    const network *loaded = work->network;
    float *output = work->values + row * loaded->output_size;
    const bool *excluded = work->images->core.left_out_rows;
    if (excluded && excluded[row]) {
        for (size_t i = 0; i < loaded->output_size; i++)
            output[i] = NAN;
        return true;
    }
    picture_shape shape = {loaded->height, loaded->width, 3};
    g_auto(region) input = {};
    g_auto(region) pixels = {};
    if (!region_resize(&input, count_shape_values(shape) * sizeof(float), error) ||
        !thumbnail_load(work->images, row, EXTENT_CENTRE, &shape, &pixels, error))
        return false;
    fill_input(loaded, (const float *)pixels.bytes, shape, (float *)input.bytes);
    if (!network_run(loaded, (float *)input.bytes, output, error))
        return false;
    normalize_length(output, loaded->output_size);
    return true;
}

static rgraph_status run_tile(void *context, size_t tile)
{
    embedding_work *work = context;
    size_t end = MIN((tile + 1) * EMBEDDING_TILE_ROWS, work->images->matrix.rows);
    problem error = {};
    for (size_t row = tile * EMBEDDING_TILE_ROWS; row < end; row++) {
        if (embed_row(work, row, &error))
            continue;
        if (!atomic_flag_test_and_set(&work->has_failed))
            work->error = error;
        return RGRAPH_BAD_ARGUMENT;
    }
    return RGRAPH_OK;
}

tile_set embedding_get_tiles(embedding_work *work)
{
    size_t count = (work->images->matrix.rows + EMBEDDING_TILE_ROWS - 1) / EMBEDDING_TILE_ROWS;
    return (tile_set){.count = count, .run = run_tile, .context = work};
}

/* Tables -------------------------------------------------------------------------------------- */

void table_set_embedding(table *view, const char *network_id, size_t size, const float *values)
{
    view->embedding = (table_embedding){.has_thumbnails = view->thumbnail_offsets != nullptr};
    g_strlcpy(view->embedding.network, network_id, NETWORK_ID_SIZE);
    for (size_t i = 0; i < G_N_ELEMENTS(view->core.image_shape); i++) {
        view->embedding.image_shape[i] = view->core.image_shape[i];
        view->core.image_shape[i] = 0;
    }
    view->matrix = (rgraph_matrix){RGRAPH_FLOAT32, view->matrix.rows, size, values};
    if (view->features) /* the pixels were columns of a text file */
        view->schema = (table_schema){.missing = view->schema.missing};
    view->schema.means = nullptr;
    view->thumbnail_offsets = nullptr;
    view->features = nullptr;
    view->core.columns = nullptr;
    view->imputed = nullptr;
    view->invalid = (invalid_cell_list){};
}

table table_get_image_schema(const table *reference)
{
    table view = *reference;
    view.matrix = (rgraph_matrix){.dtype = RGRAPH_UINT8, .cols = 1};
    for (size_t i = 0; i < G_N_ELEMENTS(view.core.image_shape); i++)
        view.matrix.cols *= view.core.image_shape[i] = reference->embedding.image_shape[i];
    view.core.ignored_columns = nullptr;
    view.schema.missing = MISSING_DROP;
    return view;
}

bool embedding_check_network(const table *reference, const network *loaded, problem *error)
{
    const char *expected = reference->embedding.network;
    return (g_str_equal(network_get_checksum(expected), network_get_checksum(loaded->id)) &&
            loaded->output_size == reference->matrix.cols) ||
           problem_set(error, PROBLEM_CONFLICT,
                       "The reference images were embedded by the network %s, but this service "
                       "has %s. Set embedding_model to the former, or run the job again.",
                       expected, loaded->id);
}

bool table_embed(table *images, const network *loaded, const work_context *work, problem *error)
{
    g_auto(region) values = {};
    if (!region_resize(&values, images->matrix.rows * loaded->output_size * sizeof(float), error))
        return false;
    embedding_work state = {.network = loaded, .images = images, .values = (float *)values.bytes};
    tile_set tiles = embedding_get_tiles(&state);
    if (work_run_tiles(work, &tiles) != RGRAPH_OK) {
        *error = state.error;
        return error->kind == PROBLEM_NONE && work_check_active(work, error) &&
               problem_set(error, PROBLEM_UNAVAILABLE, "The embedding was canceled. Try again.");
    }
    region_clear(&images->memory);
    images->memory = region_steal(&values);
    table_set_embedding(images, loaded->id, loaded->output_size, state.values);
    return true;
}
