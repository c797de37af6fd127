#include "images/signature.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

constexpr int SKETCH_SIDE = 8;
constexpr float SKETCH_NORM = INT8_MAX;
constexpr float MIN_LUMA_RANGE = 4;      /* of 255; below it, an image is blank */
constexpr int MAX_CHROMA_DIFFERENCE = 8; /* in percent, plus half of the stronger chroma */
constexpr float MAX_CROP = 0.25f;        /* of an image, at each edge */
constexpr int MAX_GRID_SIDE = 24;
constexpr float WEAK_GRADIENT = 8;             /* between cell sums: a few grey levels of 255 */
constexpr float MIN_DETAIL_CORRELATION = 0.7f; /* edited copies have 0.8 or more */

/* The alignment is refined from coarse to fine, and abandoned once it is too poor. */
static const struct alignment_level {
    int grid_side;
    float step; /* as a fraction of the image's side */
    float min_correlation;
} levels[] = {
    {8, 1 / 16.0f, 0.5f},           {8, 1 / 32.0f, 0.7f},           {16, 1 / 64.0f, 0.75f},
    {MAX_GRID_SIDE, 1 / 128.0f, 0}, {MAX_GRID_SIDE, 1 / 256.0f, 0},
};

/* Creating ------------------------------------------------------------------------------------ */

static void compute_sketch(image_signature *signature)
{
    constexpr int cell_side = SIGNATURE_SIDE / SKETCH_SIDE;
    float cells[SKETCH_SIDE][SKETCH_SIDE] = {}, mean = 0, squares = 0;
    for (int y = 0; y < SIGNATURE_SIDE; y++) {
        for (int x = 0; x < SIGNATURE_SIDE; x++) {
            cells[y / cell_side][x / cell_side] += signature->pixels[y][x];
            mean += signature->pixels[y][x] / (float)(SKETCH_SIDE * SKETCH_SIDE);
        }
    }
    float even[SKETCH_HALF_LENGTH], odd[SKETCH_HALF_LENGTH];
    for (int i = 0; i < SKETCH_HALF_LENGTH; i++) {
        int y = i / (SKETCH_SIDE / 2), x = i % (SKETCH_SIDE / 2);
        even[i] = cells[y][x] + cells[y][SKETCH_SIDE - 1 - x] - 2 * mean;
        odd[i] = cells[y][x] - cells[y][SKETCH_SIDE - 1 - x];
        squares += even[i] * even[i] + odd[i] * odd[i];
    }
    float scale = SKETCH_NORM / sqrtf(fmaxf(squares, 1));
    for (int i = 0; i < SKETCH_HALF_LENGTH; i++) {
        signature->sketch.even[i] = (int8_t)lrintf(even[i] * scale);
        signature->sketch.odd[i] = (int8_t)lrintf(odd[i] * scale);
    }
}

image_signature signature_create(const float *pixels, size_t channels)
{
    float luma[SIGNATURE_SIDE * SIGNATURE_SIDE], low = INFINITY, high = 0, total = 0;
    float chroma[2] = {};
    for (size_t i = 0; i < G_N_ELEMENTS(luma); i++, pixels += channels) {
        float red = pixels[0], green = pixels[channels / 2], blue = pixels[channels - 1];
        total += luma[i] = compute_luma(red, green, blue);
        low = MIN(low, luma[i]);
        high = MAX(high, luma[i]);
        chroma[0] += red - green;
        chroma[1] += blue - green;
    }
    image_signature signature = {};
    if (high - low < MIN_LUMA_RANGE)
        return signature;
    for (size_t i = 0; i < G_N_ELEMENTS(luma); i++)
        signature.pixels[i / SIGNATURE_SIDE][i % SIGNATURE_SIDE] =
            lrintf((luma[i] - low) * UINT8_MAX / (high - low));
    for (size_t k = 0; k < 2; k++)
        signature.chroma[k] = (int8_t)CLAMP(lrintf(100 * chroma[k] / total), INT8_MIN, INT8_MAX);
    compute_sketch(&signature);
    return signature;
}

/* Comparing ----------------------------------------------------------------------------------- */

static int compute_dot_product(const int8_t *a, const int8_t *b)
{
    int sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < SKETCH_HALF_LENGTH; i++)
        sum += a[i] * b[i];
    return sum;
}

float sketch_correlate(const image_sketch *a, const image_sketch *b)
{
    return (compute_dot_product(a->even, b->even) + abs(compute_dot_product(a->odd, b->odd))) *
           (1 / (SKETCH_NORM * SKETCH_NORM));
}

/* sums[y][x] is the sum of the pixels above y and to the left of x. */
typedef struct summed_area_table {
    float sums[SIGNATURE_SIDE + 1][SIGNATURE_SIDE + 1];
} summed_area_table;

typedef enum image_edge {
    EDGE_LEFT,
    EDGE_RIGHT,
    EDGE_TOP,
    EDGE_BOTTOM,
    EDGE_COUNT
} image_edge;

typedef struct image_pair {
    summed_area_table a, b;
    float crops[EDGE_COUNT]; /* a positive fraction is cropped from a, a negative one from b */
} image_pair;

static void sum_areas(const image_signature *image, bool is_mirrored, summed_area_table *table)
{
    for (int y = 0; y < SIGNATURE_SIDE; y++) {
        float row_sum = 0;
        for (int x = 0; x < SIGNATURE_SIDE; x++) {
            row_sum += image->pixels[y][is_mirrored ? SIGNATURE_SIDE - 1 - x : x];
            table->sums[y + 1][x + 1] = table->sums[y][x + 1] + row_sum;
        }
    }
}

/* Locates the `side` + 1 grid lines between two crops, as pixel indices and fractions. */
static void locate_grid_lines(float first_crop, float last_crop, int side, int *indices,
                              float *fractions)
{
    float start = MAX(first_crop, 0), spacing = (1 - start - MAX(last_crop, 0)) / side;
    for (int i = 0; i <= side; i++) {
        float position = (start + i * spacing) * SIGNATURE_SIDE;
        indices[i] = MIN((int)position, SIGNATURE_SIDE - 1);
        fractions[i] = position - indices[i];
    }
}

/* Resizes the image, less `sign` * `crops`, to `side` x `side` by area sums. */
static void sample_grid(const summed_area_table *table, const float *crops, float sign, int side,
                        float cells[MAX_GRID_SIDE][MAX_GRID_SIDE])
{
    int xs[MAX_GRID_SIDE + 1], ys[MAX_GRID_SIDE + 1];
    float x_fractions[MAX_GRID_SIDE + 1], y_fractions[MAX_GRID_SIDE + 1];
    locate_grid_lines(sign * crops[EDGE_LEFT], sign * crops[EDGE_RIGHT], side, xs, x_fractions);
    locate_grid_lines(sign * crops[EDGE_TOP], sign * crops[EDGE_BOTTOM], side, ys, y_fractions);
    for (int y = 0; y < side; y++) {
        const float (*top)[SIGNATURE_SIDE + 1] = &table->sums[ys[y]];
        const float (*bottom)[SIGNATURE_SIDE + 1] = &table->sums[ys[y + 1]];
        float band[SIGNATURE_SIDE + 1], previous = 0;
#pragma omp simd
        for (int x = 0; x <= SIGNATURE_SIDE; x++)
            band[x] = bottom[0][x] + y_fractions[y + 1] * (bottom[1][x] - bottom[0][x]) -
                      (top[0][x] + y_fractions[y] * (top[1][x] - top[0][x]));
        for (int x = 0; x <= side; x++) {
            float sum = band[xs[x]] + x_fractions[x] * (band[xs[x] + 1] - band[xs[x]]);
            if (x > 0)
                cells[y][x - 1] = sum - previous;
            previous = sum;
        }
    }
}

/* Scales a gradient well above WEAK_GRADIENT to a length of about WEAK_GRADIENT. */
static inline void limit_gradient(float *x, float *y)
{
    float scale = WEAK_GRADIENT / (WEAK_GRADIENT + sqrtf(*x * *x + *y * *y));
    *x *= scale;
    *y *= scale;
}

/* Gradients, since the intensities of any two photographs with a similar layout correlate well. */
[[gnu::always_inline]] static inline float correlate_gradients(const image_pair *pair, int side,
                                                               bool is_limited)
{
    float a[MAX_GRID_SIDE][MAX_GRID_SIDE], b[MAX_GRID_SIDE][MAX_GRID_SIDE];
    sample_grid(&pair->a, pair->crops, 1, side, a);
    sample_grid(&pair->b, pair->crops, -1, side, b);
    float aa = 0, ab = 0, bb = 0;
    for (int y = 1; y < side; y++) {
#pragma omp simd reduction(+ : aa, ab, bb)
        for (int x = 1; x < side; x++) {
            float ax = a[y][x] - a[y][x - 1], ay = a[y][x] - a[y - 1][x];
            float bx = b[y][x] - b[y][x - 1], by = b[y][x] - b[y - 1][x];
            if (is_limited) {
                limit_gradient(&ax, &ay);
                limit_gradient(&bx, &by);
            }
            aa += ax * ax + ay * ay;
            ab += ax * bx + ay * by;
            bb += bx * bx + by * by;
        }
    }
    return ab / (sqrtf(aa * bb) + 1);
}

/* Moves one edge at a time by the level's step, until no move raises the correlation. */
static float refine_alignment(image_pair *pair, const struct alignment_level *level)
{
    float best = correlate_gradients(pair, level->grid_side, false);
    for (int move = 0, failure_count = 0; failure_count < 2 * EDGE_COUNT;) {
        float *crop = &pair->crops[move / 2 % EDGE_COUNT], previous = *crop;
        *crop += move % 2 ? level->step : -level->step;
        float correlation =
            fabsf(*crop) <= MAX_CROP ? correlate_gradients(pair, level->grid_side, false) : best;
        if (correlation > best) {
            best = correlation;
            failure_count = 0;
        } else {
            *crop = previous;
            failure_count++;
        }
        move++;
    }
    return best;
}

/* A grey image may be a conversion of any other. */
static bool have_similar_colours(const int8_t *a, const int8_t *b)
{
    int a_norm = abs(a[0]) + abs(a[1]), b_norm = abs(b[0]) + abs(b[1]);
    return a_norm == 0 || b_norm == 0 ||
           abs(a[0] - b[0]) + abs(a[1] - b[1]) <= MAX_CHROMA_DIFFERENCE + MAX(a_norm, b_norm) / 2;
}

/* Fills the zeroed `pair` with the best alignment, and returns the distance there. */
static float align_images(const image_signature *a, const image_signature *b, image_pair *pair)
{
    sum_areas(a, false, &pair->a);
    sum_areas(b, compute_dot_product(a->sketch.odd, b->sketch.odd) < 0, &pair->b);
    float correlation = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        if ((correlation = refine_alignment(pair, &levels[i])) < levels[i].min_correlation)
            return 1;
    return 1 - correlation;
}

float signature_compute_distance(const image_signature *a, const image_signature *b)
{
    return have_similar_colours(a->chroma, b->chroma) ? align_images(a, b, &(image_pair){}) : 1;
}

bool signature_has_same_detail(const image_signature *a, const image_signature *b)
{
    image_pair pair = {};
    align_images(a, b, &pair);
    return correlate_gradients(&pair, MAX_GRID_SIDE, true) >= MIN_DETAIL_CORRELATION;
}
