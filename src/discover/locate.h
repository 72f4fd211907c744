#pragma once

#include "rig/rig.h"

/* Fills in the address of each camera that the rig file names by serial alone, by discovery on its
 * link. Sends nothing if there is no such camera. */
bool locate_cameras(Rig *rig, GError **error);
