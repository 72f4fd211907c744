#include "receive/block.h"

/* An overtaken packet arrives within this time, and need not be asked for. */
#define REORDER_NS NS_PER_MS

enum { MIN_PROBE_PACKETS = 32, MOST_PROBES = 16 };

Block *block_new(uint64_t id, bool extended_ids, uint32_t n_packets, uint32_t most_packets,
                 MonoTime now)
{
    Block *block = g_malloc0(sizeof *block + most_packets * sizeof *block->received);
    block->id = id;
    block->extended_ids = extended_ids;
    block->n_packets = n_packets;
    block->n_missing = n_packets;
    block->last_progress = now;
    return block;
}

void block_free(Block *block)
{
    g_clear_pointer(&block->frame, frame_release);
    g_free(block);
}

void block_note_sent(Block *block, uint32_t n_sent, MonoTime now)
{
    n_sent = MIN(n_sent, block->n_packets);
    if (n_sent > block->n_sent) {
        block->n_sent = n_sent;
        if (block->gap_seen.ns == 0) {
            block->gap_seen = now;
        }
    }
}

void block_note_received(Block *block, uint32_t packet_id, MonoTime now)
{
    block_note_sent(block, packet_id, now);
    block->n_sent = MAX(block->n_sent, packet_id + 1);
    block->received[packet_id] = true;
    block->n_missing--;
    block->last_progress = now;
}

bool block_awaits_exposure(const Block *block)
{
    return block->n_sent == 1 && block->received[0];
}

static uint32_t count_missing(const Block *block, uint32_t first, uint32_t end)
{
    uint32_t n_missing = 0;
    for (uint32_t id = first; id < end; id++) {
        n_missing += !block->received[id];
    }
    return n_missing;
}

void block_extend(Block *block, uint32_t n_packets)
{
    block->n_missing += count_missing(block, block->n_packets, n_packets);
    block->n_packets = MAX(block->n_packets, n_packets);
}

bool block_has_all(const Block *block)
{
    return block->trailer_id != 0 && count_missing(block, 0, block->trailer_id) == 0;
}

/* All or none: half of the gaps would load the link and mend nothing. */
static void ask_for_gaps(const Block *block, Resender *resender, uint32_t first, uint32_t end)
{
    bool only_time_matters = block->refused || (block->started && block->frame == NULL);
    if (only_time_matters || count_missing(block, first, end) > resender->allowance) {
        end = MIN(end, 1);
    }
    for (uint32_t id = first; id < end && resender->allowance >= 1; id++) {
        if (!block->received[id]) {
            GvcpResend resend = {.block_id = block->id, .first_packet_id = id};
            while (id + 1 < end && !block->received[id + 1]) {
                id++;
            }
            resend.last_packet_id = id;
            resender->allowance -= id + 1 - resend.first_packet_id;
            resender->ask(resend, block->extended_ids, resender->data);
        }
    }
}

static void retry(Block *block, Resender *resender, MonoTime now)
{
    ask_for_gaps(block, resender, 0, block->n_asked);
    /* Its end is lost, or the camera only pauses. A little at a time costs least in both cases. */
    bool quiet = now.ns - block->last_progress.ns >= resender->first_retry_ns;
    if (quiet && block->n_sent < block->n_packets) {
        uint32_t end = block->n_sent + MAX(MIN_PROBE_PACKETS, block->n_packets / MOST_PROBES);
        ask_for_gaps(block, resender, block->n_sent, MIN(end, block->n_packets));
    }
    block->retry_ns = quiet ? block->retry_ns * 3 / 2 : resender->first_retry_ns;
    block->retry_at = mono_after(now, block->retry_ns);
}

void block_ask(Block *block, Resender *resender, MonoTime now)
{
    if (block_awaits_exposure(block)) {
        return;
    }
    bool new_gaps = block->gap_seen.ns != 0 && now.ns - block->gap_seen.ns >= REORDER_NS;
    if (new_gaps) {
        ask_for_gaps(block, resender, block->n_asked, block->n_sent);
        block->n_asked = block->n_sent;
        block->gap_seen.ns = 0;
    }
    if (new_gaps || block->retry_ns == 0) {
        block->retry_ns = resender->first_retry_ns;
        block->retry_at = mono_after(now, block->retry_ns);
    } else if (now.ns >= block->retry_at.ns) {
        retry(block, resender, now);
    }
}
