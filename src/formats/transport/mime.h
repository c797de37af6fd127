/* Headers of the form `value; name=parameter`, of a request or of a form's part. */
#ifndef FORMATS_TRANSPORT_MIME_H
#define FORMATS_TRANSPORT_MIME_H

/* Whether `header`, which may be nullptr, equals `value`, ignoring case and parameters. */
bool mime_has_value(const char *header, const char *value);

/* Returns the parameter `name` of `header`, to be freed with g_free(), or nullptr. */
char *mime_get_parameter(const char *header, const char *name);

#endif
