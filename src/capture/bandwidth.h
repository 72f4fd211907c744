/* Fits a rig's cameras to its links. `streams` has an item for each camera. */
#pragma once

#include "receive/receiver.h"

/* Refuses a link that cannot carry its cameras. Fills in a pacing for each camera. */
bool bandwidth_plan(const Rig *rig, const StreamConfig *streams, Pacing *pacings, GError **error);
