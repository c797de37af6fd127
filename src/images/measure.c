#include "images/issues.h"

#include <math.h>

constexpr int BIN_COUNT = 128;
constexpr int MIN_SAMPLES = 400; /* for the percentiles */
constexpr int LANE_COUNT = 24;   /* a multiple of the channel count and of the vector width */
constexpr int BLOCK_VALUES = 256 * LANE_COUNT; /* per single-precision partial sum */

constexpr double TAIL_FRACTION = 0.01;

typedef struct channel_moments {
    double sums[3], squares; /* of the differences from the first pixel */
    float min_value, max_value;
} channel_moments;

static void remove_alpha(float *pixels, picture_shape *shape)
{
    size_t stride = shape->channels, channels = stride >= 3 ? 3 : 1;
    for (size_t i = 0; channels < stride && i < shape->height * shape->width; i++)
        for (size_t k = 0; k < channels; k++)
            pixels[i * channels + k] = pixels[i * stride + k];
    shape->channels = channels;
}

/* A step that is coprime with `width` samples every column equally. */
static size_t choose_sampling_step(size_t count, size_t width)
{
    for (size_t step = MAX(count / MIN_SAMPLES, 1);; step++) {
        size_t a = step, b = width;
        while (b > 0) {
            size_t remainder = a % b;
            a = b;
            b = remainder;
        }
        if (a == 1)
            return step;
    }
}

/* Returns how many bins, from `*bin` in steps of `direction`, lie wholly within the tail. */
static size_t count_tail_bins(const uint32_t *bin, ptrdiff_t direction, size_t sample_count)
{
    size_t count = 0;
    for (size_t total = *bin; total <= TAIL_FRACTION * sample_count; total += *bin, count++)
        bin += direction;
    return count;
}

static void compute_percentiles(const float *pixels, picture_shape shape, float min_value,
                                float max_value, image_metrics *metrics)
{
    uint32_t darkest[BIN_COUNT] = {}, brightest[BIN_COUNT] = {};
    size_t count = shape.height * shape.width, step = choose_sampling_step(count, shape.width);
    size_t sample_count = 0;
    double bin_width = ((double)max_value - min_value) / (BIN_COUNT - 1);
    double scale = bin_width > 0 ? 1 / bin_width : 0, chroma_sum = 0;
    for (size_t i = 0; i < count; i += step, sample_count++) {
        const float *pixel = pixels + i * shape.channels;
        float low = pixel[0], high = pixel[0];
        for (size_t k = 1; k < shape.channels; k++) {
            low = MIN(low, pixel[k]);
            high = MAX(high, pixel[k]);
        }
        darkest[(int)(((double)low - min_value) * scale + 0.5)]++;
        brightest[(int)(((double)high - min_value) * scale + 0.5)]++;
        chroma_sum += high - low;
    }
    metrics->chroma = chroma_sum / sample_count;
    metrics->shadows = min_value + bin_width * count_tail_bins(darkest, 1, sample_count);
    metrics->highlights =
        max_value - bin_width * count_tail_bins(brightest + BIN_COUNT - 1, -1, sample_count);
}

/* Accumulates the squared first and second differences of pixels that are `step` apart. */
static void add_differences(const float *pixels, size_t count, size_t step, double energy[2])
{
    float first = 0, second = 0;
#pragma omp simd reduction(+ : first, second)
    for (size_t i = 0; i < count; i++) {
        float before = pixels[i + step] - pixels[i],
              after = pixels[i + 2 * step] - pixels[i + step];
        first += before * before + after * after;
        second += (after - before) * (after - before);
    }
    energy[0] += first / 2;
    energy[1] += second;
}

/* Blur attenuates high frequencies most. The ratio is invariant to brightness and contrast. */
static float compute_sharpness(const float *pixels, picture_shape shape)
{
    double energy[2] = {};
    size_t stride = shape.width * shape.channels;
    if (shape.height > 2)
        add_differences(pixels, (shape.height - 2) * stride, stride, energy);
    for (size_t y = 0; shape.width > 2 && y < shape.height; y++)
        add_differences(pixels + y * stride, stride - 2 * shape.channels, shape.channels, energy);
    return energy[1] / energy[0];
}

/* `values` starts at a pixel. Lane k accumulates channel k % channels. */
static void add_moments(const float *values, size_t count, const float *origin, size_t channels,
                        channel_moments *moments)
{
    float origins[LANE_COUNT], lows[LANE_COUNT], highs[LANE_COUNT];
    float sums[LANE_COUNT] = {}, squares[LANE_COUNT] = {};
    for (size_t k = 0; k < LANE_COUNT; k++)
        origins[k] = lows[k] = highs[k] = origin[channels == 1 ? 0 : k % 3];
    for (size_t first = 0; first < count; first += LANE_COUNT) {
        size_t lane_count = MIN(count - first, LANE_COUNT);
#pragma omp simd
        for (size_t k = 0; k < lane_count; k++) {
            float value = values[first + k];
            sums[k] += value - origins[k];
            squares[k] += (value - origins[k]) * (value - origins[k]);
            lows[k] = MIN(lows[k], value);
            highs[k] = MAX(highs[k], value);
        }
    }
    for (size_t k = 0; k < LANE_COUNT; k++) {
        moments->sums[channels == 1 ? 0 : k % 3] += sums[k];
        moments->squares += squares[k];
        moments->min_value = MIN(moments->min_value, lows[k]);
        moments->max_value = MAX(moments->max_value, highs[k]);
    }
}

image_metrics image_measure(float *pixels, picture_shape shape)
{
    remove_alpha(pixels, &shape);
    size_t count = count_shape_values(shape), channels = shape.channels;
    channel_moments moments = {.min_value = INFINITY, .max_value = -INFINITY};
    for (size_t first = 0; first < count; first += BLOCK_VALUES)
        add_moments(pixels + first, MIN(count - first, BLOCK_VALUES), pixels, channels, &moments);
    if (!isfinite(moments.squares))
        return (image_metrics){.mean = NAN};
    image_metrics metrics = {.mean = INFINITY, .sharpness = compute_sharpness(pixels, shape)};
    double variance = moments.squares / count;
    for (size_t k = 0; k < channels; k++) {
        double shift = moments.sums[k] * channels / count;
        metrics.mean = fmin(metrics.mean, pixels[k] + shift);
        variance -= shift * shift / channels;
    }
    metrics.contrast = sqrt(fmax(variance, 0));
    compute_percentiles(pixels, shape, moments.min_value, moments.max_value, &metrics);
    return metrics;
}
