/* One host's part of a rig that several hosts share. */
#pragma once

#include "rig/rig.h"

/* Leaves only these links, given as "A,B", and their cameras. The trigger settings change so that
 * this host's commands move no other host's camera. NULL keeps the whole rig. */
bool rig_keep_links(Rig *rig, const char *names, GError **error);
/* In the same form. The caller frees it. */
char *rig_list_links(const Rig *rig);
