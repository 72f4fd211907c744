/* Whether a rig can work, given what its cameras read back. Pure. `streams` has an item for each
 * camera. */
#pragma once

#include "receive/receiver.h"

/* The rate that sets will really come at. In ptp mode all cameras must keep the same one. */
bool feasible_rate(const Rig *rig, const StreamConfig *streams, Rate *rate, GError **error);
bool feasible_exposures(const Rig *rig, const StreamConfig *streams, GError **error);
/* One broadcast carries one time, so its cameras must count alike. */
bool feasible_ticks(const Rig *rig, const StreamConfig *streams, GError **error);
/* The camera with the shallowest known action queue, or -1. */
int find_shallowest_queue(const Rig *rig, const StreamConfig *streams);
bool feasible_lead(const Rig *rig, const StreamConfig *streams, GError **error);
/* How many sets pools of this many slots absorb while nothing is written. */
int pool_spare_sets(int n_slots);
/* Slots for each camera, from memory_mb or else buffer_ms. */
bool feasible_pools(const Rig *rig, const StreamConfig *streams, int64_t most_sets,
                    size_t available_bytes, int *n_slots, GError **error);
