#pragma once

#include "base/placement.h"

#include <sys/resource.h>

/* Called on the thread. Other work can wait in the pool, but packets wait in a socket buffer, and
 * cost more to copy once they have left the cache. Without the right, the priority stays. */
static inline void receiving_thread_enter(const Placement *placement)
{
    enum { RECEIVING_NICENESS = -5 };
    placement_enter(placement);
    if (getpriority(PRIO_PROCESS, 0) > RECEIVING_NICENESS) {
        setpriority(PRIO_PROCESS, 0, RECEIVING_NICENESS);
    }
}
