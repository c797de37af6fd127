#include "base/bundle.h"

#include <dlfcn.h>

char *bundle_find_file(const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", nullptr);
    if (!program)
        return nullptr;
    /* An installed program is in PREFIX/bin. In a build tree, lib is beside the program. */
    g_autofree char *directory = g_path_get_dirname(program);
    const char *prefix = g_str_has_suffix(directory, "/bin") ? ".." : ".";
    g_autofree char *path = g_build_filename(directory, prefix, "lib/rgraph", name, nullptr);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : nullptr;
}

void *bundle_load_symbol(const char *library, const char *symbol, problem *error)
{
    g_autofree char *path = bundle_find_file(library);
    void *handle = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
    void *address = handle ? dlsym(handle, symbol) : nullptr;
    if (!address)
        problem_set(error, PROBLEM_INTERNAL, "Cannot load lib/rgraph/%s: %s.", library,
                    path ? dlerror() : "it is not installed");
    return address;
}
