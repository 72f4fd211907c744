/* The network behind one interface, reached by broadcast whatever the addresses on it. */
#pragma once

#include "base/fd.h"
#include "gige/discovery.h"

typedef struct {
    char *name;
    int mtu;
    bool is_loopback;
    GArray *subnets; /* of IpSettings: this host's addresses there; there may be none */
    Fd socket;
    Fd tap; /* hears what the reverse path filter drops; -1 without CAP_NET_RAW */
} Segment;

Segment *segment_open(const char *interface, GError **error);
void segment_free(Segment *segment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Segment, segment_free)

/* The host's subnet that has room for this address, or NULL. */
const IpSettings *segment_subnet_of(const Segment *segment, Ipv4 address);
bool segment_host_owns(const Segment *segment, Ipv4 address);
/* Whether answers from other subnets are lost: there is no tap, and the filter is on. */
bool segment_is_half_deaf(const Segment *segment);

bool segment_broadcast(const Segment *segment, const uint8_t *packet, size_t bytes, GError **error);
/* Reads one packet from each socket into `found`, and returns how many were answers. */
int segment_read_answers(const Segment *segment, DeviceInfo found[2]);

/* Makes the kernel ask who has that address. A moment later, segment_neighbour tells. */
void segment_call(const Segment *segment, Ipv4 address);
/* The MAC address that the kernel has for it, or 0. */
uint64_t segment_neighbour(const Segment *segment, Ipv4 address);

/* The Nth subnet of 192.168.10.1/24, 192.168.11.1/24, ... that this host does not use. */
Ipv4 unused_host_address(int n);
