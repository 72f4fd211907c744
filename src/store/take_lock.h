/* Whoever writes to a take holds a lock on its folder. It goes with the process, however that ends.
 */
#pragma once

#include "base/fd.h"

#include <stdbool.h>

/* Held until the descriptor is closed. -1 if another process has it, or there is no such folder. */
Fd take_lock(const char *dir, GError **error);
bool take_is_locked(const char *dir);
