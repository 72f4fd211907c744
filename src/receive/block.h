/* One frame on its way in: which packets of its image are here, and which to ask for again.
 * Packet 0 is the leader. Packets after the image are taken if they come, and are not asked for. */
#pragma once

#include "frame/pool.h"
#include "gige/gvsp.h"

typedef struct {
    uint64_t id;
    bool extended_ids;
    Frame *frame; /* NULL before its first packet, and if the pool was empty then */
    bool started; /* false while it is only a gap between two IDs */
    uint64_t ticks;
    MonoTime last_progress;
    bool is_chunks;      /* so only the chunks' own tags tell where the image is */
    size_t end_bytes;    /* of the furthest packet so far */
    uint32_t trailer_id; /* 0 until it comes */

    uint32_t n_packets; /* the leader and those of the image */
    uint32_t n_missing;
    uint32_t n_sent;  /* the camera is known to have sent every packet below this */
    uint32_t n_asked; /* the gaps below this were asked for */
    bool refused;     /* the camera no longer has one of them */
    MonoTime gap_seen;
    MonoTime retry_at;
    int64_t retry_ns;
    bool received[];
} Block;

/* Where requests go, and how many more packets they may name. */
typedef struct {
    void (*ask)(GvcpResend resend, bool extended_ids, void *data);
    void *data;
    int64_t first_retry_ns;
    double allowance;
} Resender;

Block *block_new(uint64_t id, bool extended_ids, uint32_t n_packets, uint32_t most_packets,
                 MonoTime now);
/* Releases its frame, if it still has one. */
void block_free(Block *block);
/* Makes further packets count as missing, up to `most_packets`. */
void block_extend(Block *block, uint32_t n_packets);
/* Whether the trailer and everything before it are here. */
bool block_has_all(const Block *block);

/* For a packet that was missing. */
void block_note_received(Block *block, uint32_t packet_id, MonoTime now);
/* Something later has come, so what is missing below `n_sent` is lost or overtaken. */
void block_note_sent(Block *block, uint32_t n_sent, MonoTime now);
/* Some cameras send the leader long before they expose. */
bool block_awaits_exposure(const Block *block);
/* Makes the requests that are due. */
void block_ask(Block *block, Resender *resender, MonoTime now);
