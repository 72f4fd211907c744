/* The filesystems that get a rig's frames. */
#pragma once

#include "host/host.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    dev_t device;
    char *folder;
    double load_bytes_per_s;
    double bytes_per_s; /* 0 if it was not timed */
} Destination;

/* Of Destination. */
GArray *destinations_new(void);
/* The one that holds this folder; it is added if it is new. */
Destination *destinations_find(GArray *destinations, const char *folder);

/* Writes for a fraction of a second, and leaves nothing. One that is nearly full is not timed. */
bool destination_time(Destination *destination, GError **error);
/* Below 1, the pools fill. */
double destination_share_carried(const Destination *destination);
/* The NUMA node of its disk; of the first, if it lies on several. */
int destination_node(const Host *host, const Destination *destination);
