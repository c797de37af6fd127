/* Each call embeds one image on one thread, so an embedding depends on neither the thread count nor
 * the other images, as it would with a batch's shared quantization range. */
#include "images/network.h"

#include "base/bundle.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <xxhash.h>

static const char runtime_library[] = "libonnxruntime.so.1", default_file[] = "dinov2-small.onnx";
constexpr size_t RUNTIME_BYTES = 32 << 20;
constexpr size_t THREAD_BYTES = 8 << 20;
constexpr int WEIGHT_COPY_COUNT = 3; /* the file, and the parsed and the packed weights */

static struct {
    char path[PATH_MAX], name[NETWORK_ID_SIZE - sizeof "@0123456789abcdef"];
    size_t file_size;
    atomic_size_t output_size;
} selected = {.output_size = 384};

static bool report_no_network(problem *error)
{
    return problem_set(error, PROBLEM_CONFLICT,
                       "This service has no network to embed images with. Build it after "
                       "scripts/bundle has succeeded, and check the setting embedding_model.");
}

const char *network_get_name(void)
{
    return *selected.name ? selected.name : nullptr;
}

size_t network_get_output_size(void)
{
    return selected.output_size;
}

size_t network_estimate_bytes(unsigned thread_count)
{
    return RUNTIME_BYTES + WEIGHT_COPY_COUNT * selected.file_size + thread_count * THREAD_BYTES;
}

const char *network_get_checksum(const char *id)
{
    return strrchr(id, '@') ? strrchr(id, '@') + 1 : id;
}

#ifdef HAS_ONNX_RUNTIME
#include <onnxruntime_c_api.h>

constexpr bool has_runtime_api = true;
constexpr int DEFAULT_INPUT_SIZE = 224; /* for a network that accepts any */
constexpr int MAX_INPUT_SIZE = 1024;
constexpr int MAX_OUTPUT_SIZE = 16384;
constexpr int MAX_RANK = 4;

typedef struct network_session {
    const OrtApi *api;
    OrtEnv *environment;
    OrtSession *session;
    OrtAllocator *allocator;
    OrtMemoryInfo *memory;
    char *input_name, *output_name;
} network_session;

static bool check_call(const OrtApi *api, OrtStatus *status, problem *error)
{
    if (!status)
        return true;
    problem_set(error, PROBLEM_INTERNAL, "The network %s (embedding_model) failed: %.300s",
                selected.name, api->GetErrorMessage(status));
    api->ReleaseStatus(status);
    return false;
}

/* Requires `api` and `error` in scope. */
#define CALL(function, ...) check_call(api, api->function(__VA_ARGS__), error)

static bool reject_network(const char *expected, problem *error)
{
    return problem_set(error, PROBLEM_INTERNAL, "The network %s (embedding_model) must have %s.",
                       selected.name, expected);
}

/* Sets `*rank` to 0 unless the tensor has floats in at most MAX_RANK dimensions. */
static bool read_shape(const OrtApi *api, const OrtTensorTypeAndShapeInfo *tensor,
                       int64_t shape[MAX_RANK], size_t *rank, problem *error)
{
    ONNXTensorElementDataType type;
    if (!CALL(GetTensorElementType, tensor, &type) || !CALL(GetDimensionsCount, tensor, rank))
        return false;
    if (type != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT || *rank > MAX_RANK)
        *rank = 0;
    return CALL(GetDimensions, tensor, shape, *rank);
}

static bool read_input_size(network *self, problem *error)
{
    const OrtApi *api = self->session->api;
    OrtTypeInfo *type = nullptr;
    const OrtTensorTypeAndShapeInfo *tensor = nullptr;
    int64_t shape[MAX_RANK] = {};
    size_t rank = 0;
    bool ok = CALL(SessionGetInputTypeInfo, self->session->session, 0, &type) &&
              CALL(CastTypeInfoToTensorInfo, type, &tensor) &&
              (!tensor || read_shape(api, tensor, shape, &rank, error));
    api->ReleaseTypeInfo(type);
    self->height = shape[2] > 0 ? shape[2] : DEFAULT_INPUT_SIZE;
    self->width = shape[3] > 0 ? shape[3] : DEFAULT_INPUT_SIZE;
    return ok && ((rank == 4 && (shape[1] == 3 || shape[1] < 0) &&
                   MAX(self->height, self->width) <= MAX_INPUT_SIZE) ||
                  reject_network("a float input of shape [1, 3, height, width], of at most 1024 x "
                                 "1024 pixels",
                                 error));
}

/* The caller releases `*result`, even on failure. Of a sequence of tokens, `*size` covers only the
 * first, which is the class token. */
static bool run_session(const network *self, float *input, OrtValue **result, size_t *size,
                        problem *error)
{
    const network_session *state = self->session;
    const OrtApi *api = state->api;
    int64_t shape[MAX_RANK] = {1, 3, self->height, self->width};
    OrtValue *image = nullptr;
    OrtTensorTypeAndShapeInfo *tensor = nullptr;
    size_t rank = 0;
    bool ok = CALL(CreateTensorWithDataAsOrtValue, state->memory, input,
                   3 * self->height * self->width * sizeof *input, shape, MAX_RANK,
                   ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &image) &&
              CALL(Run, state->session, nullptr, (const char *const *)&state->input_name,
                   (const OrtValue *const *)&image, 1, (const char *const *)&state->output_name, 1,
                   result) &&
              CALL(GetTensorTypeAndShape, *result, &tensor) &&
              CALL(GetTensorShapeElementCount, tensor, size) &&
              read_shape(api, tensor, shape, &rank, error);
    api->ReleaseTensorTypeAndShapeInfo(tensor);
    api->ReleaseValue(image);
    if (rank == 3 && *size > 0)
        *size = shape[2];
    return ok && ((rank > 0 && *size > 0 && *size <= MAX_OUTPUT_SIZE) ||
                  reject_network("a first output of 1 to 16384 floats for each image", error));
}

bool network_run(const network *self, float *input, float *output, problem *error)
{
    const OrtApi *api = self->session->api;
    OrtValue *result = nullptr;
    const float *values = nullptr;
    size_t size = 0;
    bool ok = run_session(self, input, &result, &size, error) &&
              CALL(GetTensorMutableData, result, (void **)&values) &&
              (size == self->output_size || reject_network("an output of constant size", error));
    for (size_t i = 0; ok && i < size; i++)
        ok = isfinite(output[i] = values[i]) || reject_network("finite outputs", error);
    api->ReleaseValue(result);
    return ok;
}

static bool create_session(network_session *state, const void *bytes, size_t size, problem *error)
{
    const OrtApi *api = state->api;
    OrtSessionOptions *options = nullptr;
    /* The runtime's log is not JSON, and its arena would never return memory. Its memory pattern is
     * one block above the mmap threshold, whose pages would fault again for each image. */
    bool ok =
        CALL(CreateEnv, ORT_LOGGING_LEVEL_FATAL, "rgraph", &state->environment) &&
        CALL(DisableTelemetryEvents, state->environment) && CALL(CreateSessionOptions, &options) &&
        CALL(SetIntraOpNumThreads, options, 1) && CALL(DisableCpuMemArena, options) &&
        CALL(DisableMemPattern, options) &&
        CALL(CreateSessionFromArray, state->environment, bytes, size, options, &state->session) &&
        CALL(CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault, &state->memory) &&
        CALL(GetAllocatorWithDefaultOptions, &state->allocator) &&
        CALL(SessionGetInputName, state->session, 0, state->allocator, &state->input_name) &&
        CALL(SessionGetOutputName, state->session, 0, state->allocator, &state->output_name);
    api->ReleaseSessionOptions(options);
    return ok;
}

/* The declared shape of the output may be symbolic, so this runs the network once. */
static bool measure_output_size(network *self, problem *error)
{
    g_autofree float *input = g_new0(float, 3 * self->height * self->width);
    OrtValue *result = nullptr;
    bool ok = run_session(self, input, &result, &self->output_size, error);
    self->session->api->ReleaseValue(result);
    if (ok)
        selected.output_size = self->output_size;
    return ok;
}

static const OrtApi *load_api(problem *error)
{
    typeof(OrtGetApiBase) *get_base = bundle_load_symbol(runtime_library, "OrtGetApiBase", error);
    const OrtApi *api = get_base ? get_base()->GetApi(ORT_API_VERSION) : nullptr;
    if (get_base && !api)
        problem_set(error, PROBLEM_INTERNAL, "ONNX Runtime %s is older than 1.%d.",
                    get_base()->GetVersionString(), ORT_API_VERSION);
    return api;
}

network *network_load(problem *error)
{
    const OrtApi *api = network_get_name() || report_no_network(error) ? load_api(error) : nullptr;
    if (!api)
        return nullptr;
    g_autoptr(GError) cause = nullptr;
    g_autoptr(GMappedFile) file = g_mapped_file_new(selected.path, false, &cause);
    if (!file) {
        problem_set(error, PROBLEM_INTERNAL, "Cannot read embedding_model: %s.", cause->message);
        return nullptr;
    }
    const char *bytes = g_mapped_file_get_contents(file);
    size_t size = g_mapped_file_get_length(file);
    g_autoptr(network) self = g_new0(network, 1);
    self->session = g_new0(network_session, 1);
    self->session->api = api;
    g_snprintf(self->id, sizeof self->id, "%s@%016" PRIx64, selected.name,
               XXH3_64bits(bytes, size));
    return create_session(self->session, bytes, size, error) && read_input_size(self, error) &&
                   measure_output_size(self, error)
               ? g_steal_pointer(&self)
               : nullptr;
}

void network_free(network *self)
{
    network_session *state = self->session;
    if (state->allocator) {
        state->allocator->Free(state->allocator, state->input_name);
        state->allocator->Free(state->allocator, state->output_name);
    }
    state->api->ReleaseMemoryInfo(state->memory);
    state->api->ReleaseSession(state->session);
    state->api->ReleaseEnv(state->environment);
    g_free(state);
    g_free(self);
}

#else

constexpr bool has_runtime_api = false;

network *network_load(problem *error)
{
    report_no_network(error);
    return nullptr;
}

bool network_run(const network *, float *, float *, problem *error)
{
    return report_no_network(error);
}

void network_free(network *)
{
}

#endif

bool network_select(const char *path, problem *error)
{
    g_autofree char *runtime = has_runtime_api ? bundle_find_file(runtime_library) : nullptr;
    g_autofree char *file = path ? g_strdup(path) : bundle_find_file(default_file);
    if (path ? g_str_equal(path, "none") : !file || !runtime)
        return true;
    struct stat status;
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "embedding_model must be an ONNX file, or none, not '%s'.", file);
    if (!runtime)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "embedding_model requires ONNX Runtime, which this build lacks. Run "
                           "scripts/bundle, and build again.");
    g_autofree char *name = g_path_get_basename(file);
    if (g_str_has_suffix(name, ".onnx") && *name != '.')
        *strrchr(name, '.') = '\0';
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-", '_');
    g_strlcpy(selected.name, name, sizeof selected.name);
    g_strlcpy(selected.path, file, sizeof selected.path);
    selected.file_size = status.st_size;
    return true;
}
