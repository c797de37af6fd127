/* Each test works on the logarithm of one metric. An image fails if it lies beyond a box-plot fence
 * and also differs from the median by the test's `factor`. So a uniformly dim or soft set has no
 * issue, and neither has a slight difference among nearly identical images. */
#include "images/issues.h"
#include "images/photographs.h"

#include "common/statistics.h"
#include "table/splits.h"

#include <float.h>
#include <math.h>

constexpr int TILE_VALUES = 2 << 20;
constexpr double BLANK_CONTRAST = 0.01; /* as a fraction of the median contrast */
constexpr double GREY_CHROMA = 0.02;    /* as a fraction of the image's contrast */
constexpr double MIN_METRIC = 1e-3;     /* as a fraction of the range from black to white */

/* The black and white levels of the image set. */
typedef struct pixel_range {
    double black, white;
} pixel_range;

typedef struct image_test {
    image_issue issue;
    double (*get_metric)(const image_metrics *image, pixel_range set); /* low fails; NaN passes */
    double factor;
    double tail;    /* the box spans the quantiles from `tail` to 1 - `tail` */
    double whisker; /* the distance from the box to the fence, in box lengths */
} image_test;

static double normalize_by_range(double length, pixel_range range)
{
    return fmax(length / (range.white - range.black), MIN_METRIC);
}

static double get_highlights(const image_metrics *image, pixel_range range)
{
    return normalize_by_range(image->highlights - range.black, range);
}

static double get_shadows(const image_metrics *image, pixel_range range)
{
    return normalize_by_range(range.white - image->shadows, range);
}

static double get_headroom(const image_metrics *image, pixel_range range)
{
    return normalize_by_range(range.white - image->mean, range);
}

static double get_contrast(const image_metrics *image, pixel_range range)
{
    return normalize_by_range(image->contrast, range);
}

static double get_sharpness(const image_metrics *image, pixel_range)
{
    return image->sharpness;
}

/* An image gets only the issue of the first test here that it fails. */
static const image_test exposure_tests[] = {
    {ISSUE_DARK, get_highlights, 2.5, 0.25, 2},
    {ISSUE_BRIGHT, get_shadows, 2, 0.25, 2},
    {ISSUE_BRIGHT, get_headroom, 4, 0.25, 2},
    {ISSUE_BLANK, get_contrast, 12, 0.25, 2},
};

/* Blur also dims fine lines, so an image may be both blurry and dark. */
static const image_test blur_test = {ISSUE_BLURRY, get_sharpness, 2, 0.25, 1.5};

static double get_height(const image_metrics *image, pixel_range)
{
    return image->height;
}

static double get_width(const image_metrics *image, pixel_range)
{
    return image->width;
}

static double get_aspect_ratio(const image_metrics *image, pixel_range)
{
    return image->width / image->height;
}

/* These tests are two-sided. The box is wide, since a set often mixes a few standard sizes. */
static const image_test size_tests[] = {
    {ISSUE_ODD_SIZE, get_height, 1.2, 0.1, 1},
    {ISSUE_ODD_SIZE, get_width, 1.2, 0.1, 1},
    {ISSUE_ODD_SIZE, get_aspect_ratio, 1.2, 0.1, 1},
};

typedef struct image_set {
    const image_metrics *images;
    size_t count;
    pixel_range range;
    double *scratch; /* one double per image */
} image_set;

static double compute_quantile(const image_set *set, size_t offset, double probability)
{
    size_t count = 0;
    for (const image_metrics *image = set->images; image < set->images + set->count; image++)
        if (!isnan(image->mean))
            set->scratch[count++] = *(const float *)((const char *)image + offset);
    return rg_compute_quantile(set->scratch, count, probability);
}

/* Metric values in [bounds[0], bounds[1]] pass `test`. */
static void find_bounds(const image_set *set, const image_test *test, double bounds[2])
{
    size_t count = 0;
    for (const image_metrics *image = set->images; image < set->images + set->count; image++) {
        double value = test->get_metric(image, set->range);
        if (!isnan(image->mean) && value > 0 && isfinite(value))
            set->scratch[count++] = value;
    }
    double low = rg_compute_quantile(set->scratch, count, test->tail);
    double high = rg_compute_quantile(set->scratch, count, 1 - test->tail);
    double median = rg_compute_median(set->scratch, count),
           fence_ratio = pow(high / low, test->whisker);
    bounds[0] = count ? fmin(low / fence_ratio, median / test->factor) : 0;
    bounds[1] = count ? fmax(high * fence_ratio, median * test->factor) : INFINITY;
}

/* Skips the images that already have an issue in `skip_mask`. */
static void apply_test(const image_set *set, const image_test *test, uint8_t skip_mask,
                       uint8_t *issues)
{
    double bounds[2];
    find_bounds(set, test, bounds);
    for (size_t i = 0; i < set->count; i++)
        if (!(issues[i] & skip_mask) && !isnan(set->images[i].mean) &&
            test->get_metric(&set->images[i], set->range) < bounds[0])
            issues[i] |= 1 << test->issue;
}

static void detect_pixel_issues(const image_set *set, uint8_t *issues)
{
    double max_blank_contrast =
        BLANK_CONTRAST * compute_quantile(set, offsetof(image_metrics, contrast), 0.5);
    for (size_t i = 0; i < set->count; i++)
        if (!isnan(set->images[i].mean) && set->images[i].contrast <= max_blank_contrast)
            issues[i] |= 1 << ISSUE_BLANK;
    for (size_t t = 0; t < G_N_ELEMENTS(exposure_tests); t++)
        apply_test(set, &exposure_tests[t], UINT8_MAX, issues);
    apply_test(set, &blur_test, 1 << ISSUE_BLANK, issues);
}

/* Photographs are resized for any use, so a high resolution is no issue in them. */
static void detect_size_issues(const image_set *set, bool has_photographs, uint8_t *issues)
{
    for (size_t t = 0; t < G_N_ELEMENTS(size_tests); t++) {
        double bounds[2];
        find_bounds(set, &size_tests[t], bounds);
        if (has_photographs && size_tests[t].get_metric != get_aspect_ratio)
            bounds[1] = INFINITY;
        for (size_t i = 0; i < set->count; i++) {
            double value = size_tests[t].get_metric(&set->images[i], set->range);
            if (value > 0 && (value < bounds[0] || value > bounds[1]))
                issues[i] |= 1 << size_tests[t].issue;
        }
    }
}

/* Resizing and cropping remove pixels, conversion to grey removes channels, darkening removes
 * contrast, and compression removes bytes. */
static float estimate_quality(const image_metrics *image)
{
    int channel_count = image->chroma > GREY_CHROMA * image->contrast ? 3 : 1;
    return log2f(1 + image->height * image->width * channel_count) +
           log2f(fmaxf(image->contrast, FLT_MIN)) + log2f(1 + image->file_size) / 4;
}

bool images_detect_issues(table *data, const image_metrics *metrics, uint8_t *issues,
                          problem *error)
{
    size_t count = data->matrix.rows;
    float *priorities = table_get_priorities(data, error);
    g_auto(region) scratch = {};
    if (!priorities || !region_resize(&scratch, count * sizeof(double), error))
        return false;
    image_set set = {metrics, count, .scratch = (double *)scratch.bytes};
    set.range.black = compute_quantile(&set, offsetof(image_metrics, shadows), 0.1);
    set.range.white = compute_quantile(&set, offsetof(image_metrics, highlights), 0.9);
    detect_pixel_issues(&set, issues);
    detect_size_issues(&set, report_has_photographs(data->report), issues);
    for (size_t i = 0; i < count; i++)
        priorities[i] += !issues[i] * PRIORITY_NO_ISSUE + estimate_quality(&metrics[i]);
    return true;
}

typedef struct inspection_state {
    const rgraph_table *data;
    size_t rows_per_tile;
    image_metrics *metrics;
} inspection_state;

static bool measure_rows(void *context, size_t tile, problem *error)
{
    const inspection_state *state = context;
    const rgraph_matrix *matrix = &state->data->matrix;
    const size_t *dimensions = state->data->image_shape;
    g_auto(region) scratch = {};
    if (!region_resize(&scratch, matrix->cols * (sizeof(double) + sizeof(float)), error))
        return false;
    size_t end = MIN(matrix->rows, (tile + 1) * state->rows_per_tile);
    for (size_t row = tile * state->rows_per_tile; row < end; row++) {
        double *values = (double *)scratch.bytes;
        float *pixels = (float *)(values + matrix->cols);
        rgraph_matrix_row(matrix, row, values);
        for (size_t i = 0; i < matrix->cols; i++)
            pixels[i] = values[i];
        state->metrics[row] =
            image_measure(pixels, (picture_shape){dimensions[0], dimensions[1], dimensions[2]});
    }
    return true;
}

/* An array does not state its black and white levels, so they are taken from the whole set. */
static bool report_value_range(parse_context *upload, const image_metrics *metrics)
{
    const rgraph_matrix *matrix = &upload->result->matrix;
    g_auto(region) scratch = {};
    if (!region_resize(&scratch, matrix->rows * sizeof(double), upload->error))
        return false;
    image_set set = {metrics, matrix->rows, .scratch = (double *)scratch.bytes};
    double black = compute_quantile(&set, offsetof(image_metrics, shadows), 0.02),
           white = compute_quantile(&set, offsetof(image_metrics, highlights), 0.98);
    if (matrix->dtype != RGRAPH_UINT8 && white > black && isfinite(white - black))
        parse_set_report(upload, "value_range", json_pack("[ff]", black, white));
    return true;
}

bool images_inspect(parse_context *upload)
{
    table *data = upload->result;
    if (data->core.image_shape[0] == 0 || data->issues || upload->reference_table)
        return true;
    size_t rows = data->matrix.rows;
    g_auto(region) metrics = {};
    uint8_t *issues = table_allocate(data, rows, upload->error);
    data->issues = issues;
    if (!issues || !region_resize(&metrics, rows * sizeof(image_metrics), upload->error))
        return false;
    inspection_state state = {&data->core, TILE_VALUES / data->matrix.cols + 1,
                              (image_metrics *)metrics.bytes};
    size_t tile_count = (rows + state.rows_per_tile - 1) / state.rows_per_tile;
    return work_for_each(upload->work, tile_count, measure_rows, &state, upload->error) &&
           photographs_detect(data, false, upload->error) &&
           report_value_range(upload, state.metrics) &&
           images_detect_issues(data, state.metrics, issues, upload->error);
}
