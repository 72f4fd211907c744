/* The control thread: hands packets to cameras in the order in which they arrived, and wakes each
 * camera when something is due. */
#pragma once

#include "emulator/peer.h"

typedef struct Switchboard Switchboard;

/* Borrows the array of Peer. */
Switchboard *switchboard_start(const GPtrArray *peers, GError **error);
/* Joins the thread. */
void switchboard_free(Switchboard *board);
