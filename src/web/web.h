/* The dashboard's files, compiled into the binary. The page is plain ES modules that call only the
 * public API, by relative URLs, so the service needs no other knowledge of it. */
#ifndef WEB_WEB_H
#define WEB_WEB_H

#include <stddef.h>

/* The Content-Security-Policy to send with each file. Trusted Types make the browser reject every
 * call that would parse a string as markup, so text from a user's file cannot inject any. The hash
 * is that of the inline script in index.html. */
#define WEB_SECURITY_POLICY                                                                        \
    "default-src 'none'; style-src 'self'; img-src 'self'; "                                       \
    "script-src 'self' 'sha256-Y0XQXim+tYaQcAlmS1dYZNrXaA35dbh2JJjuetb29NM='; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

typedef struct web_file {
    const char *path; /* "assets/main.js" */
    const char *media_type;
    const char *etag;  /* quoted, as in the ETag header */
    const char *bytes; /* followed by a NUL that size does not count */
    size_t size;
} web_file;

/* Returns the file at `path`, which is "/" or starts with "/assets/", or nullptr if there is
 * none. */
const web_file *web_find_file(const char *path);

#endif
