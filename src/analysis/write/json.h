/* Serializes a JSON document. */
#ifndef ANALYSIS_WRITE_JSON_H
#define ANALYSIS_WRITE_JSON_H

#include <glib.h>
#include <jansson.h>

/* Serializes to one line, with the shortest round-trip form of each number. Takes ownership of
 * `document`. */
GString *serialize_document(json_t *document);

#endif
