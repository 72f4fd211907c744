#pragma once

#include "rig/rig.h"

/* Whether a GigE Vision device answers at that address. It only reads a register. */
bool probe_camera(const RigLink *link, Ipv4 address, GError **error);
