/* How cameras that all expose at once can share a link that is slower than their ports together.
 * Left alone, they send at once too, and the switch drops what its queue cannot hold. Pure. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

/* Resends, control traffic and PTP need the rest. */
#define LINK_USABLE_SHARE 0.95

typedef struct {
    size_t payload_bytes;
    int packet_size;
    double port_bits_per_s; /* 0 is unknown */
} LinkUser;

/* All zero: send at full speed. */
typedef struct {
    int64_t bytes_per_s;
    int64_t packet_delay_ns; /* the gap between its packets that gives that rate */
    int64_t frame_delay_ns;  /* so that the cameras' packets take turns */
} Pacing;

/* On the wire, with every header. */
double link_user_bits_per_s(const LinkUser *user, Rate rate);
/* Gives each user a share in proportion to its need. False if they do not fit. */
bool link_share(const LinkUser *users, int n_users, Rate rate, double link_bits_per_s,
                Pacing *pacings);
