/* The filesystems that a take is written to. */
#pragma once

#include "store/manifest.h"

#include <sys/types.h>

typedef struct {
    dev_t device;
    char *folder;
    GArray *cameras;         /* of int: those whose frames it gets */
    double load_bytes_per_s; /* of those frames */
    double bytes_per_s;      /* 0 if it was not timed */
} Destination;

/* Of Destination. The first has the index and the journal, and may get no frames. */
GArray *destinations_list(const char *out_dir, const Manifest *manifest, double fps);
