#include "sync/schedule.h"

Schedule schedule_from(Rate rate, PtpTime start)
{
    return (Schedule){.rate = rate, .origin = start};
}

Schedule schedule_on_grid(Rate rate, PtpTime earliest)
{
    return (Schedule){.rate = rate, .first_slot = sets_in_duration(rate, earliest.ns)};
}

PtpTime schedule_set_time(const Schedule *schedule, int64_t set)
{
    /* Counted from the origin, so rounding at 30000/1001 fps never adds up. */
    int64_t offset_ns =
        mul_div(schedule->first_slot + set, schedule->rate.den * NS_PER_S, schedule->rate.num);
    return (PtpTime){schedule->origin.ns + offset_ns};
}

int64_t sets_in_duration(Rate rate, int64_t duration_ns)
{
    return duration_ns <= 0 ? 0 : actions_pending(rate, duration_ns - 1);
}

int64_t actions_pending(Rate rate, int64_t lead_ns)
{
    return mul_div(lead_ns, rate.num, rate.den * NS_PER_S) + 1;
}

int64_t longest_lead_ns(Rate rate, int queue_depth)
{
    int64_t full_ns = mul_div(queue_depth, rate.den * NS_PER_S, rate.num);
    return (full_ns - 1) / NS_PER_US * NS_PER_US;
}
