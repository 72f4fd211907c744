/* Copies packets' pixels into frames in batches, on a GPU or the CPU, while the reassembler goes on
 * with the next headers. It keeps the packets and the frames' arrivals until their batch is done.
 * One thread calls. */
#pragma once

#include "pixels/backend.h"
#include "sync/aligner.h"

typedef struct {
    FramePool *pool;
    size_t image_bytes;
    bool is_wanted_on_gpu; /* as in StreamConfig */
    bool is_wanted_on_host;
} GatheredCamera;

typedef struct {
    const GatherOps *gpu; /* or NULL. After it fails, the CPU takes over */
    GatherOptions options;
    int n_cameras;
    const GatheredCamera *cameras;
    void (*on_arrival)(const Arrival *arrival, void *data); /* as in ReceiverConfig */
    void *data;
    void (*release)(void **packets, int n_packets);
} GathererConfig;

typedef struct Gatherer Gatherer;
typedef struct GatherLane GatherLane;

Gatherer *gatherer_new(const GathererConfig *config);
/* Releases the packets. Frames that have not arrived go back to their pools. */
void gatherer_free(Gatherer *gatherer);
GatherLane *gatherer_lane(Gatherer *gatherer, int camera);
/* Any thread. */
bool gatherer_is_on_gpu(const Gatherer *gatherer);

/* How many more packets it can take. */
int gatherer_room(const Gatherer *gatherer);
/* After their pixels were put, and for those that had none. */
void gatherer_keep(Gatherer *gatherer, void **packets, int n_packets);
/* Passes it on once all that was put before is in place. */
void gatherer_report(Gatherer *gatherer, const Arrival *arrival);
/* Starts a batch, and ends those that are done. True while there is more to end. */
bool gatherer_advance(Gatherer *gatherer, MonoTime now);

/* One frame's image. */
typedef struct {
    GatherLane *lane; /* NULL once it is all on the host, for the caller to read and write */
    Frame *frame;
    size_t image_bytes;
    uint8_t *host;
    uint8_t *device;
    bool is_diverted; /* to the CPU, since the GPU was behind when it began */
    uint64_t batch;   /* the last that has a piece of it */
} Gathering;

/* The lane may be NULL. */
Gathering gathering_begin(GatherLane *lane, Frame *frame);
/* Once for each place, and at most once for each packet. */
void gathering_put(Gathering *gathering, size_t offset, const uint8_t *data, size_t bytes);
/* What was put there. NULL if the GPU has lost it. */
const uint8_t *gathering_peek(const Gathering *gathering, size_t offset, size_t bytes);
/* Waits until it is all on the host. False if the GPU has lost it. */
bool gathering_settle(Gathering *gathering);
