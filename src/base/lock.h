/* A scoped lock guard. Mutexes and condition variables are those of POSIX, since ThreadSanitizer
 * cannot see GLib's. On Linux they are valid when zero-initialized, and need no destruction. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <glib.h>
#include <pthread.h>

static inline pthread_mutex_t *acquire_guard(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void release_guard(pthread_mutex_t **guard)
{
    pthread_mutex_unlock(*guard);
}

/* Locks `mutex` until the end of the enclosing block. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the macro is a declaration. */
#define LOCK_GUARD(mutex)                                                                          \
    [[gnu::cleanup(release_guard), maybe_unused]] pthread_mutex_t *G_PASTE(guard_, __LINE__) =     \
        acquire_guard(mutex)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
