#include "base/clock.h"

#include <errno.h>

int64_t clock_read_ns(int clock_id)
{
    struct timespec now = {0};
    clock_gettime(clock_id, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

MonoTime mono_now(void)
{
    return (MonoTime){clock_read_ns(CLOCK_MONOTONIC)};
}

int64_t utc_now_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME);
}

void mono_sleep_until(MonoTime time)
{
    struct timespec until = timespec_from_ns(time.ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}
