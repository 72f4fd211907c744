/* stderr: messages, and under them the progress line that cli.h declares. */
#pragma once

#include "record/desk.h"

/* Any thread. */
void screen_print(const char *label, const char *message);

/* Between these two, the desk's health is shown under the progress line, and a thread of its own
 * writes everything: only cli_progress_end and screen_unwatch wait for a terminal or a pipe that
 * has stalled. Borrows the desk. */
void screen_watch(Desk *desk);
void screen_unwatch(void);
