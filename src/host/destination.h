/* The filesystems that get a rig's frames. */
#pragma once

#include "frame/format.h"
#include "host/host.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    dev_t device;
    char *folder;
    GArray *cameras;         /* of int: those whose frames it gets */
    double load_bytes_per_s; /* of those frames */
    double bytes_per_s;      /* 0 if it was not timed */
} Destination;

/* Of Destination. */
GArray *destinations_new(void);
/* The one that holds this folder; it is added if it is new. */
Destination *destinations_find(GArray *destinations, const char *folder);
void destination_add_camera(Destination *destination, int camera, ImageShape shape, double fps);

/* Writes for a fraction of a second, and leaves nothing. One that is nearly full is not timed. */
bool destination_time(Destination *destination, GError **error);
/* Below 1, the pools fill. */
double destination_share_carried(const Destination *destination);
/* Fails, with the mend, if pools that absorb a stall of `stall_s` fill within `take_s`. `key` is
 * the one that sizes them. */
bool destination_keeps_up(const Destination *destination, double stall_s, double take_s,
                          const char *key, GError **error);
/* The NUMA node of its disk; of the first, if it lies on several. */
int destination_node(const Host *host, const Destination *destination);
