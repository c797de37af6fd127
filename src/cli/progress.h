/* A line of progress on standard error. It appears only on a terminal, and only once the work has
 * taken a noticeable time. A process has one. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "runtime/executor.h"

void progress_start(void);

/* Erases the line. It may be called more than once. */
void progress_stop(void);

/* Erases the line without stopping its thread. Async-signal-safe. */
void progress_erase(void);

/* Names the current step. Its fraction is that of `detection`, which must outlive the progress, or
 * for nullptr that of the current tiles. */
void progress_set_step(const char *label, executor_job *detection);

/* Starts a set of `count` tiles, and counts one that has finished. The second is thread-safe. */
void progress_begin_tiles(size_t count);
void progress_count_tile(void);

#endif
