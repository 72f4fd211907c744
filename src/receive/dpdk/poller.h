/* A thread that reads the headers of all packets in some queues, and has their pixels gathered. */
#pragma once

#include "receive/dpdk/module.h"
#include "receive/reassembly/own_stream.h"

typedef struct {
    DpdkPort *port;
    int number;
    GPtrArray *streams; /* of OwnStream: those that come there, and at least one */
} PolledQueue;

typedef struct Poller Poller;

/* Adds as many pollers as the queues' packets need. They borrow the queues, whose first stream says
 * on which CPUs and GPU they work. `gpu` may be NULL. */
void pollers_start(GPtrArray *pollers, const DpdkOps *ops, const GPtrArray *queues,
                   const GatherOps *gpu);
/* Releases every packet. */
void poller_free(Poller *poller);
