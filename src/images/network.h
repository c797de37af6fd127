/* The pretrained network that embeds images, on ONNX Runtime. A process has at most one, and loads
 * neither it nor the runtime before network_load(). */
#ifndef IMAGES_NETWORK_H
#define IMAGES_NETWORK_H

#include "base/problem.h"
#include "table/table.h"

/* Selects the ONNX file at `path`. For nullptr, selects the bundled network if there is one, and
 * for "none", no network. Must be called before any thread starts. */
[[nodiscard]] bool network_select(const char *path, problem *error);

/* Returns the selected file's name without its extension, or nullptr if there is no network. */
const char *network_get_name(void);

/* Returns the length of an embedding. It is an estimate until the network has been loaded once. */
size_t network_get_output_size(void);

/* Returns the memory of the loaded network while it runs on `thread_count` threads. */
size_t network_estimate_bytes(unsigned thread_count);

/* Immutable, so threads may share it. */
typedef struct network {
    char id[NETWORK_ID_SIZE];
    size_t height, width, output_size;
    struct network_session *session;
} network;

[[nodiscard]] network *network_load(problem *error);
void network_free(network *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(network, network_free)

/* Runs on the calling thread. `input` is three planes of height x width normalized values. */
[[nodiscard]] bool network_run(const network *self, float *input, float *output, problem *error);

/* An id is NAME@CHECKSUM. Only the checksum of the file identifies a network. */
const char *network_get_checksum(const char *id);

#endif
