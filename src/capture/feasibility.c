#include "capture/feasibility.h"

#include "base/error.h"
#include "sync/schedule.h"

#include <math.h>

/* One being filled, one ready for the next frame, one with the aligner, one being written. */
enum { WORKING_SLOTS = 4, SPARE_FOR_STRAYS = 32, MOST_SLOTS = 1 << 20 };

#define AMPLE_SOCKET_BUFFER_MS 250
#define BYTES_PER_MB 1000000
/* What the recorder needs beside its pools. */
#define OWN_BYTES ((size_t)200 * BYTES_PER_MB)

static bool same_rate(Rate a, Rate b)
{
    return (__int128)a.num * b.den == (__int128)b.num * a.den;
}

bool feasible_rate(const Rig *rig, const StreamConfig *streams, Rate *rate, GError **error)
{
    *rate = rig->fps;
    if (!rig_triggering(rig)->self_paced) {
        return true;
    }
    int first = 0;
    while (first + 1 < rig->n_cameras && rig->cameras[first].is_wired) {
        first++;
    }
    *rate = streams[first].facts.paced_rate;
    for (int camera = first + 1; camera < rig->n_cameras; camera++) {
        Rate own = streams[camera].facts.paced_rate;
        if (!rig->cameras[camera].is_wired && !same_rate(own, *rate)) {
            return fail(
                error,
                "camera '%s' would pace itself at %.9g fps and '%s' at %.9g, and they would "
                "drift apart; choose an fps whose period is whole microseconds, such as 25 "
                "or 40, or use mode = action",
                rig->cameras[first].name, rate_fps(*rate), rig->cameras[camera].name,
                rate_fps(own));
        }
    }
    if (!same_rate(*rate, rig->fps)) {
        g_message("the cameras round the rate to %.9g fps; the take follows them", rate_fps(*rate));
    }
    return true;
}

bool feasible_exposure(const Rig *rig, const StreamConfig *stream, GError **error)
{
    double period_us = 1e6 / rate_fps(rig->fps);
    if (rig_keeps_fps(rig) && stream->facts.exposure_us > period_us) {
        return fail(error,
                    "its exposure of %.0f us is longer than the period of %.0f us, so it would "
                    "skip triggers; lower exposure_us or fps",
                    stream->facts.exposure_us, period_us);
    }
    return camera_check_rate(rig, &stream->facts, error);
}

bool advisable_scheduling(const Rig *rig, const StreamConfig *stream, GError **error)
{
    return rig_triggering(rig)->self_paced || !stream->facts.denies_scheduling ||
           fail(error, "it says that it cannot schedule action commands (register 0x934), so it "
                       "may expose when each arrives, a lead too early; update its firmware, or "
                       "use mode = ptp");
}

static uint64_t effective_tick_hz(const StreamConfig *stream)
{
    return stream->facts.tick_hz != 0 ? stream->facts.tick_hz : NS_PER_S;
}

static bool hear_same_packet(const Rig *rig, const StreamConfig *a, const StreamConfig *b)
{
    return rig_camera_triggering(rig, a->config)->is_scheduled &&
           rig_camera_triggering(rig, b->config)->is_scheduled &&
           (rig_triggering(rig)->follows_pulses ||
            (rig->trigger.delivery == DELIVERY_BROADCAST &&
             g_str_equal(a->link->interface, b->link->interface)));
}

bool feasible_ticks(const Rig *rig, const StreamConfig *streams, GError **error)
{
    for (const StreamConfig *a = streams; a < streams + rig->n_cameras; a++) {
        for (const StreamConfig *b = streams; b < a; b++) {
            if (effective_tick_hz(a) != effective_tick_hz(b) && hear_same_packet(rig, a, b)) {
                return fail(error,
                            "camera '%s' counts %" G_GUINT64_FORMAT " ticks a second and '%s' "
                            "%" G_GUINT64_FORMAT ", so one command cannot serve both; use mode = "
                            "action with delivery = unicast",
                            a->config->name, effective_tick_hz(a), b->config->name,
                            effective_tick_hz(b));
            }
        }
    }
    return true;
}

int find_shallowest_queue(const Rig *rig, const StreamConfig *streams)
{
    int found = -1;
    for (int camera = 0; camera < rig->n_cameras; camera++) {
        int depth = streams[camera].facts.action_queue;
        if (depth > 0 && (found < 0 || depth < streams[found].facts.action_queue)) {
            found = camera;
        }
    }
    return found;
}

bool feasible_queue(const Rig *rig, const StreamConfig *stream, GError **error)
{
    int64_t pending = actions_pending(rig->fps, rig->trigger.lead_ns);
    int depth = stream->facts.action_queue;
    return depth == 0 || pending <= depth ||
           fail(error,
                "a lead of %g ms at %g fps keeps %" G_GINT64_FORMAT " actions waiting, but its "
                "action queue holds %d; lower lead_ms to %.3f or less, or lower fps",
                ns_to_ms(rig->trigger.lead_ns), rate_fps(rig->fps), pending, depth,
                floor(ns_to_ms(longest_lead_ns(rig->fps, depth)) * 1e3) / 1e3);
}

bool advisable_queue(const Rig *rig, const StreamConfig *stream, GError **error)
{
    int64_t pending = actions_pending(rig->fps, rig->trigger.lead_ns);
    return stream->facts.action_queue > 0 || pending <= 1 ||
           !rig_camera_triggering(rig, stream->config)->is_scheduled ||
           fail(error,
                "does not tell whether its queue holds the %" G_GINT64_FORMAT
                " actions that this lead keeps waiting; set action_queue if you know",
                pending);
}

bool feasible_lead(const Rig *rig, const StreamConfig *streams, GError **error)
{
    int camera = find_shallowest_queue(rig, streams);
    if (camera >= 0 && !feasible_queue(rig, &streams[camera], error)) {
        g_prefix_error(error, "camera '%s': ", rig->cameras[camera].name);
        return false;
    }
    for (camera = 0; camera < rig->n_cameras; camera++) {
        g_autoptr(GError) doubt = NULL;
        if (!advisable_queue(rig, &streams[camera], &doubt)) {
            g_warning("camera '%s' %s", rig->cameras[camera].name, doubt->message);
            break;
        }
    }
    return true;
}

int pool_spare_sets(int n_slots)
{
    return MAX(n_slots - WORKING_SLOTS, 0);
}

static bool slots_in_budget(const Rig *rig, size_t set_bytes, size_t available_bytes,
                            int64_t *n_slots, GError **error)
{
    size_t budget_mb = (size_t)rig->memory_mb.value;
    size_t most_mb = (available_bytes - MIN(available_bytes, OWN_BYTES)) / BYTES_PER_MB;
    if (budget_mb > most_mb) {
        g_autofree char *mend = most_mb * BYTES_PER_MB >= set_bytes * WORKING_SLOTS
                                    ? g_strdup_printf("lower memory_mb to %zu or less", most_mb)
                                    : g_strdup("raise any limit on memory, such as Slurm's --mem");
        return fail(error,
                    "memory_mb is %zu, but %zu MB is free and the recorder needs %zu MB beside its "
                    "pools; %s, or close other programs",
                    budget_mb, available_bytes / BYTES_PER_MB, OWN_BYTES / BYTES_PER_MB, mend);
    }
    *n_slots = (int64_t)(budget_mb * BYTES_PER_MB / set_bytes);
    return *n_slots >= WORKING_SLOTS ||
           fail(error,
                "memory_mb is %zu, too little for %d frames a camera; raise it to %zu or more",
                budget_mb, WORKING_SLOTS, (set_bytes * WORKING_SLOTS - 1) / BYTES_PER_MB + 1);
}

size_t pools_set_bytes(const Rig *rig, const StreamConfig *streams)
{
    size_t set_bytes = 0;
    for (int camera = 0; camera < rig->n_cameras; camera++) {
        set_bytes += frame_slot_bytes(streams[camera].facts.payload_bytes);
    }
    return set_bytes;
}

int64_t pools_affordable_slots(size_t set_bytes, size_t available_bytes)
{
    /* A quarter stays free, for socket buffers, debayered frames and everything else. */
    return (int64_t)(available_bytes / 4 * 3 / set_bytes);
}

bool feasible_pools(const Rig *rig, const StreamConfig *streams, int64_t most_sets,
                    size_t available_bytes, PoolPlan *plan, GError **error)
{
    size_t set_bytes = pools_set_bytes(rig, streams);
    g_assert(set_bytes > 0);
    /* Strays take slots too. */
    int64_t most_frames = most_sets + MIN(most_sets, SPARE_FOR_STRAYS);
    int64_t most_slots =
        (most_sets > 0 ? MIN(most_frames, MOST_SLOTS) : MOST_SLOTS) + WORKING_SLOTS;
    if (rig->memory_mb.given) {
        int64_t budgeted = 0;
        bool fits = slots_in_budget(rig, set_bytes, available_bytes, &budgeted, error);
        int n_slots = (int)MIN(budgeted, most_slots);
        *plan = (PoolPlan){n_slots, n_slots, set_bytes};
        return fits;
    }
    /* Frames also pile up behind one that waits for resends. */
    int64_t wanted =
        sets_in_duration(rig->fps, MAX(rig->buffer_ms, rig->resend_wait_ms) * NS_PER_MS);
    wanted = MIN(wanted + WORKING_SLOTS, most_slots);
    int64_t affordable = pools_affordable_slots(set_bytes, available_bytes);
    if (affordable < WORKING_SLOTS) {
        return fail(error,
                    "the rig needs %zu MB of memory at the least, and %zu MB is free; close other "
                    "programs, raise any limit such as 'ulimit -v', or record smaller frames",
                    set_bytes * WORKING_SLOTS / 3 * 4 / BYTES_PER_MB,
                    available_bytes / BYTES_PER_MB);
    }
    *plan = (PoolPlan){(int)MIN(wanted, affordable), (int)wanted, set_bytes};
    return true;
}

bool advisable_pools(const Rig *rig, const PoolPlan *plan, GError **error)
{
    return plan->n_slots >= plan->n_slots_wanted ||
           fail(error,
                "free memory holds %.0f ms of frames, not the %d ms of buffer_ms; close other "
                "programs, or lower buffer_ms",
                floor(1e3 * pool_spare_sets(plan->n_slots) / rate_fps(rig->fps)), rig->buffer_ms);
}

size_t pools_free_bytes_needed(const Rig *rig, const PoolPlan *plan)
{
    return rig->memory_mb.given ? (size_t)rig->memory_mb.value * BYTES_PER_MB + OWN_BYTES
                                : (plan->set_bytes * plan->n_slots_wanted + 2) / 3 * 4;
}

bool advisable_socket_buffer(const StreamConfig *stream, Rate rate, size_t granted_bytes,
                             GError **error)
{
    size_t wanted = (size_t)stream->link->socket_buffer_mb << 20;
    double holds_ms = 1e3 * (double)granted_bytes / stream_bytes_per_s(stream, rate);
    return granted_bytes >= wanted || holds_ms >= AMPLE_SOCKET_BUFFER_MS ||
           fail(error,
                "the kernel granted a socket buffer of %zu kB, not %zu kB; that is %.0f ms of "
                "frames. For more: sysctl -w net.core.rmem_max=%zu",
                granted_bytes >> 10, wanted >> 10, holds_ms, wanted);
}
