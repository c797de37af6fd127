/* Images are aligned if their edges coincide. That is measured as the mean cosine between the
 * gradients of two images: unlike the pixels, these ignore a bright sky or a white background. */
#include "images/photographs.h"

#include "images/thumbnail.h"

#include <math.h>

constexpr size_t GRID_SIZE = 16;
constexpr size_t GRADIENT_SIZE = 2 * GRID_SIZE * (GRID_SIZE - 1);
constexpr size_t SAMPLE_ROWS = 256;
constexpr size_t MIN_PIXELS = 32 * 32;
/* Sets of one kind of object in photographs have up to 0.06, and aligned sets at least 0.09. */
constexpr double MIN_ALIGNMENT = 0.07;
/* The correlation of adjacent cells is about 0.75 in photographs, and 0 in noise. */
constexpr double MIN_SMOOTHNESS = 0.4;

typedef struct gradient_sums {
    double directions[GRADIENT_SIZE], smoothness;
    size_t count;
} gradient_sums;

static void add_image(gradient_sums *sums, const float cells[GRID_SIZE * GRID_SIZE])
{
    double gradient[GRADIENT_SIZE], energy = 0, mean = 0, variance = 0;
    for (size_t i = 0, k = 0; i < GRID_SIZE * GRID_SIZE; i++) {
        mean += cells[i] / (GRID_SIZE * GRID_SIZE);
        if (i % GRID_SIZE > 0)
            gradient[k++] = cells[i] - cells[i - 1];
        if (i >= GRID_SIZE)
            gradient[k++] = cells[i] - cells[i - GRID_SIZE];
    }
    for (size_t i = 0; i < GRID_SIZE * GRID_SIZE; i++)
        variance += (cells[i] - mean) * (cells[i] - mean) / (GRID_SIZE * GRID_SIZE);
    for (size_t k = 0; k < GRADIENT_SIZE; k++)
        energy += gradient[k] * gradient[k];
    if (!(energy > 1))
        return; /* a blank image */
    for (size_t k = 0; k < GRADIENT_SIZE; k++)
        sums->directions[k] += gradient[k] / sqrt(energy);
    sums->smoothness += 1 - energy / GRADIENT_SIZE / (2 * variance);
    sums->count++;
}

/* The squared norm of a sum of n unit vectors is n plus the sum of the cosines of all pairs. */
static double compute_alignment(const gradient_sums *sums)
{
    double squared_norm = 0, count = sums->count;
    for (size_t k = 0; k < GRADIENT_SIZE; k++)
        squared_norm += sums->directions[k] * sums->directions[k];
    return (squared_norm - count) / (count * (count - 1));
}

bool photographs_detect(table *data, bool has_mixed_proportions, problem *error)
{
    const size_t *dimensions = data->core.image_shape;
    bool is_candidate = dimensions[0] * dimensions[1] >= MIN_PIXELS &&
                        MIN(dimensions[0], dimensions[1]) >= GRID_SIZE && table_has_pictures(data);
    table rows = *data;
    rows.thumbnail_offsets = nullptr;
    gradient_sums sums = {};
    g_auto(region) cells = {};
    for (size_t row = 0; is_candidate && row < data->matrix.rows;
         row += data->matrix.rows / SAMPLE_ROWS + 1) {
        if (!thumbnail_load(&rows, row, EXTENT_WHOLE, &(picture_shape){GRID_SIZE, GRID_SIZE, 1},
                            &cells, error))
            return false;
        add_image(&sums, (const float *)cells.bytes);
    }
    json_object_set_new(
        data->report, "photographs",
        json_boolean(sums.count > 1 && sums.smoothness >= MIN_SMOOTHNESS * sums.count &&
                     (has_mixed_proportions || compute_alignment(&sums) < MIN_ALIGNMENT)));
    return true;
}
