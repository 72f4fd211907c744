/* What every receiver is told of a camera's stream, and what it tells of it. */
#pragma once

#include "base/placement.h"
#include "camera/camera.h"
#include "host/nic.h"
#include "pixels/shared_pool.h"
#include "sync/aligner.h"

/* What a receiver asks of a pool beyond the camera's payload. Zeros are nothing. */
typedef struct {
    size_t payload_bytes;
    int n_slots;
} PoolNeeds;

typedef struct {
    int index; /* the camera's place in the rig */
    Camera *camera;
    CameraFacts facts;
    const RigCamera *config;
    const RigLink *link;
    const Placement *placement;
    const Nic *nic;
    PoolNeeds pool_needs;
    FramePool *pool;
    PoolUse pool_use; /* `is_written` lets a receiver have the GPU put frames together */
    /* Where it should then put them. The host gets those for which the GPU has no room. */
    bool is_wanted_on_gpu;
    bool is_wanted_on_host;
} StreamConfig;

static inline double stream_bytes_per_s(const StreamConfig *stream, Rate rate)
{
    return (double)stream->facts.payload_bytes * rate_fps(rate);
}

/* A row of the table of receivers, in choice.c. NULL leaves the choice to each link's key. */
typedef const struct ReceiverOps *ReceiverKind;

typedef struct {
    ReceiverKind kind;
    Host host;
    int n_streams;
    const StreamConfig *streams; /* borrowed */
    Rate rate;
    int64_t resend_wait_ns;
    /* On a receiving thread, for each frame, whole or not. It must not wait. A frame that
     * waited for resends may come after later ones. The token of a whole
     * frame is its Frame, which this takes; that of any other is NULL. */
    void (*on_arrival)(const Arrival *arrival, void *data);
    void *data;
} ReceiverConfig;

typedef struct {
    ReceiverKind kind;          /* that serves this stream now */
    const char *reason;         /* why that one; lasts as long as the receiver */
    bool gro;                   /* whether the kernel still merges its packets */
    size_t socket_buffer_bytes; /* as granted */
    uint64_t n_packets;
    uint64_t n_resent_packets;
    uint64_t n_rejected_packets; /* malformed, from another address, or of an impossible place */
    uint64_t n_kernel_drops;     /* from a full buffer */
    uint64_t n_nic_drops;        /* of all streams on its port, which the NIC does not tell apart */
    const char *gathered_by;     /* "cpu" or "cuda"; NULL for a receiver that reads sockets */

    /* A producer tells of buffers, and not of packets. */
    const char *buffers_in; /* "host" or "gpu"; NULL for other receivers */
    uint64_t n_buffers;
    uint64_t n_incomplete_buffers;
    uint64_t n_moved_frames;
    int n_queued_slots; /* taken from the pool, but empty */
    bool misuses_gpu_buffers;
} StreamStats;

typedef struct DirectStream DirectStream;

/* A way to receive one camera's stream. `self` is what `open` returned. */
typedef struct ReceiverOps {
    const char *name;
    bool gathers; /* and can have a GPU do that */
    /* Optional: before there is a pool. */
    bool (*ask_needs)(const StreamConfig *config, PoolNeeds *needs, GError **error);
    /* Points the camera's stream at this host. It borrows both configs. */
    void *(*open)(const ReceiverConfig *receiver, const StreamConfig *config, GError **error);
    /* No arrival follows, and every slot that it held is back in its pool. */
    void (*close)(void *self);
    /* Any thread. The reason is NULL unless another receiver has taken over. */
    StreamStats (*stats)(void *self);
    /* Optional: what all its streams share, from after their `open` to before their `close`. */
    void *(*start)(const ReceiverConfig *receiver, GPtrArray *selves, GError **error);
    void (*stop)(void *shared);
    /* Optional: a socket that the link's threads read for it. */
    DirectStream *(*polled)(void *self);
    /* Optional: see receiver_forget_block_ids. */
    void (*forget_block_ids)(void *self);
} ReceiverOps;
