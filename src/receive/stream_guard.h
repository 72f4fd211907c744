/* Keeps from Aravis's socket the packets that it cannot be trusted with. Aravis takes any sender's
 * packets as the camera's, sizes an allocation from a trailer's packet ID, and in 0.8.31 crashes on
 * a format or payload type that it does not know. */
#pragma once

#include "base/fd.h"
#include "receive/receiver.h"

/* Returns a second socket, which those packets go to and which drops them, so that socket_n_drops
 * counts them apart from overflows; or -1. Close it after the guarded one. */
Fd stream_guard_open(int guarded, const StreamConfig *config, GError **error);
