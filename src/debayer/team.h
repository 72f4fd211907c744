/* Threads that debayer one frame together, with the fastest version that the CPU has. They are
 * started once and sleep between frames. One thread at a time may call. */
#pragma once

#include "base/placement.h"
#include "debayer/colour.h"

typedef struct DebayerTeam DebayerTeam;

/* Borrows `placement`, which may be NULL. A `background` team yields to the rest of the program. */
DebayerTeam *debayer_team_new(int n_threads, const Placement *placement, bool background);
/* Waits for a frame that is still in hand. */
void debayer_team_free(DebayerTeam *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebayerTeam, debayer_team_free)

/* How many of `n_cpus` are worth waking for a frame of this size; at least one. */
int debayer_team_size(size_t n_pixels, int n_cpus);

/* Waits for the frame before, but not for this one. `colour` may be NULL. */
void debayer_team_start(DebayerTeam *team, ImageShape shape, const Colour *colour,
                        const uint8_t *mosaic, uint8_t *rgb);
void debayer_team_wait(DebayerTeam *team);
