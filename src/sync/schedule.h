/* When each set is exposed, at a steady rate. Pure. */
#pragma once

#include "base/clock.h"

typedef struct {
    Rate rate;
    PtpTime origin;
    int64_t first_slot; /* periods from the origin to set 0 */
} Schedule;

/* Set 0 is at `start`. */
Schedule schedule_from(Rate rate, PtpTime start);
/* Sets lie on whole periods since PTP time 0, where cameras that pace themselves put them. Set 0 is
 * the first that is not before `earliest`. */
Schedule schedule_on_grid(Rate rate, PtpTime earliest);
PtpTime schedule_set_time(const Schedule *schedule, int64_t set);

/* How many sets begin within that time. */
int64_t sets_in_duration(Rate rate, int64_t duration_ns);
/* How many commands wait in a camera at once. */
int64_t actions_pending(Rate rate, int64_t lead_ns);
/* The longest lead, in whole microseconds, that a queue of this depth takes. */
int64_t longest_lead_ns(Rate rate, int queue_depth);
