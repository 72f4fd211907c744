/* Progress through a known amount of work, with the time left. */
#pragma once

#include "base/clock.h"

typedef struct {
    const char *unit; /* "picture" */
    MonoTime start;
    MonoTime next_line;
} ProgressBar;

ProgressBar progress_bar_start(const char *unit);
/* Call it as often as you like, and cli_progress_end after the last time. `n_done` includes
 * `n_free`, which cost no time and so say nothing of the time left. */
void progress_bar_show(ProgressBar *bar, int64_t n_done, int64_t n_free, int64_t n_total);
