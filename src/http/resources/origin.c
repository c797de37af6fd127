/* Distinguishes a retry from a different request with the same Idempotency-Key. The fingerprint
 * covers the parsed input, not the raw bytes, because a retry may differ in its multipart boundary
 * or gzip timestamp. */
#include "http/resources/resources.h"

#include "table/saved.h"

#include <sodium.h>

static bool add_to_hash(void *state, const void *bytes, size_t size)
{
    return crypto_generichash_update(state, bytes, size) == 0;
}

static bool compute_fingerprint(request *req, fingerprint_inputs inputs, store_origin *origin)
{
    json_auto_t *summary = json_pack("[s, O?]", req->route->pattern, inputs.document);
    g_autofree char *serialized = json_dumps(summary, JSON_SORT_KEYS);

    crypto_generichash_state state;
    unsigned char hash[sizeof origin->fingerprint / 2];
    crypto_generichash_init(&state, nullptr, 0, sizeof hash);
    add_to_hash(&state, serialized, strlen(serialized));
    if (inputs.bytes)
        add_to_hash(&state, inputs.bytes, inputs.size);
    if (inputs.parsed) {
        if (!table_save(inputs.parsed, TABLE_WHOLE, add_to_hash, &state))
            return problem_set(&req->error, PROBLEM_UNAVAILABLE,
                               "Cannot allocate memory to hash the dataset's metadata. Try again.");
        add_to_hash(&state, inputs.parsed->matrix.values, table_get_values_size(inputs.parsed));
    }
    crypto_generichash_final(&state, hash, sizeof hash);
    sodium_bin2hex(origin->fingerprint, sizeof origin->fingerprint, hash, sizeof hash);
    return true;
}

bool read_origin(request *req, fingerprint_inputs inputs, store_origin *origin)
{
    const char *key = request_get_header(req, "Idempotency-Key");
    *origin = (store_origin){.owner = req->owner, .request_id = req->id, .key = key};
    if (!key)
        return true;
    if (!http_is_valid_name(key))
        return problem_set(&req->error, PROBLEM_BAD_REQUEST,
                           "The Idempotency-Key must be text of 1 to %d bytes.",
                           HTTP_MAX_NAME_BYTES);
    return compute_fingerprint(req, inputs, origin);
}
