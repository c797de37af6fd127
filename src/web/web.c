#include "web/web.h"

#include <string.h>

extern const web_file web_files[]; /* written by rgraph_embed() */

const web_file *web_find(const char *path)
{
    if (path[0] != '/')
        return nullptr;
    const char *name = path[1] ? path + 1 : "index.html";
    for (const web_file *file = web_files; file->path; file++)
        if (strcmp(file->path, name) == 0)
            return file;
    return nullptr;
}
