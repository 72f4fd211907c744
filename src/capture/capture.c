#include "capture/capture.h"

#include "capture/diagnosis.h"
#include "capture/rejoiner.h"
#include "capture/trigger/trigger_thread.h"

#include <stdatomic.h>

#define TICK_NS (10 * NS_PER_MS)
#define RIVAL_WAIT_NS (100 * NS_PER_MS)
/* Beyond exposure, readout and resends: a receiving thread may be behind. */
#define FRAME_SLACK_NS (1500 * NS_PER_MS)

struct Capture {
    Session *session;
    TriggerPlan plan;
    TriggerThread *triggers;
    atomic_bool over;
    _Atomic int64_t final_look_ns; /* when the last set is due, once that is known */
};

Capture *capture_new(Session *session, const TriggerPlan *plan, GError **error)
{
    TriggerThread *triggers = trigger_thread_new(session, plan, error);
    if (triggers == NULL) {
        return NULL;
    }
    Capture *capture = g_new0(Capture, 1);
    capture->session = session;
    capture->plan = *plan;
    capture->triggers = triggers;
    capture->final_look_ns = INT64_MAX;
    return capture;
}

void capture_free(Capture *capture)
{
    g_clear_pointer(&capture->triggers, trigger_thread_free);
    g_free(capture);
}

static void *watch_clocks(void *data)
{
    Capture *capture = data;
    Session *session = capture->session;
    g_autofree ClockJudgement *judgements = g_new0(ClockJudgement, session->rig->n_cameras);
    g_autoptr(Rejoiner) rejoiner = rejoiner_new(session);
    MonoTime last_look = {INT64_MIN / 2};
    while (!capture->over) {
        MonoTime now = mono_now();
        /* The last sets need not wait for the next regular look. */
        int64_t final_ns = capture->final_look_ns;
        if (now.ns - last_look.ns < CLOCK_LOOK_NS &&
            (now.ns < final_ns || last_look.ns >= final_ns)) {
            mono_sleep_until(mono_after(now, TICK_NS));
            continue;
        }
        last_look = now;
        int64_t jumped_ns = host_clock_jumped_ns(session->host_clock);
        g_autoptr(JsonObject) entry = clock_watch_look(session->clock_watch, judgements);
        set_tracker_add_look(session->tracker, entry, judgements,
                             host_clock_jumped_ns(session->host_clock) - jumped_ns);
        rejoiner_update(rejoiner, judgements);
        for (int camera = 0; camera < session->rig->n_cameras; camera++) {
            last_look.ns = judgements[camera].doubtful ? INT64_MIN / 2 : last_look.ns;
        }
    }
    return NULL;
}

static AlignerConfig aligner_config(const Capture *capture)
{
    const Session *session = capture->session;
    double exposure_us = capture->plan.exposure_may_change ? 1e6 / rate_fps(capture->plan.rate) : 0;
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        exposure_us = MAX(exposure_us, session->streams[camera].facts.exposure_us);
    }
    int64_t period_ns = rate_period_ns(capture->plan.rate);
    int64_t resend_wait_ns = session->rig->resend_wait_ms * NS_PER_MS;
    int64_t delivery_ns = (int64_t)(exposure_us * 1e3) + period_ns + resend_wait_ns;
    return (AlignerConfig){.n_cameras = session->rig->n_cameras,
                           .timestamp_offsets_ns = session->timestamp_offsets_ns,
                           .period_ns = period_ns,
                           .tolerance_ns = session->rig->trigger.tolerance_ns,
                           .is_immediate = session->rig->trigger.mode == TRIGGER_SOFTWARE,
                           .exposure_ns = (int64_t)(exposure_us * 1e3),
                           .rival_wait_ns = RIVAL_WAIT_NS,
                           .resend_wait_ns = resend_wait_ns,
                           .set_wait_ns = delivery_ns + LIVE_SLACK_NS,
                           .frame_wait_ns = delivery_ns + FRAME_SLACK_NS};
}

bool capture_start(Capture *capture, GError **error)
{
    Session *session = capture->session;
    AlignerConfig config = aligner_config(capture);
    bool prepared = trigger_thread_prepare(capture->triggers, error);
    set_tracker_open(session->tracker, &config);
    if (!prepared || !trigger_thread_start(capture->triggers, error)) {
        set_tracker_report(session->tracker, (TrackerReport){.kind = REPORT_LAST_TRIGGER});
        return false;
    }
    /* A sender starts last, once this host listens. */
    bool started = session_start(session, START_ALL, error);
    if (!started) {
        trigger_thread_stop(capture->triggers);
    }
    return started;
}

static CaptureCounts run_until_over(Capture *capture, const CaptureCaller *caller)
{
    const TriggerPlan *plan = &capture->plan;
    g_autoptr(DeliveryWatch) watch = delivery_watch_new(
        capture->session, rig_triggering(capture->session->rig)->follows_pulses &&
                              !plan->stand_in_sender && plan->start.ns == 0);
    for (;;) {
        CaptureCounts counts = set_tracker_counts(capture->session->tracker);
        if (!caller->explains_silence) {
            delivery_watch_update(watch, mono_now());
        }
        if (!caller->on_tick(&counts, caller->data)) {
            trigger_thread_stop(capture->triggers);
        }
        if (counts.is_over) {
            return counts;
        }
        if (counts.has_all_triggers) {
            capture->final_look_ns = counts.last_due.ns;
        }
        mono_sleep_until(mono_after(mono_now(), TICK_NS));
    }
}

CaptureCounts capture_run(Capture *capture, const CaptureCaller *caller)
{
    GThread *clock_thread = g_thread_new("clock-watch", watch_clocks, capture);
    CaptureCounts counts = run_until_over(capture, caller);
    capture->over = true;
    g_thread_join(clock_thread);
    g_clear_pointer(&capture->triggers, trigger_thread_free);
    return counts;
}

bool capture_try(Session *session, const TriggerPlan *plan, EventHandler on_event,
                 const CaptureCaller *caller, CaptureCounts *counts, GError **error)
{
    g_autoptr(Capture) capture = capture_new(session, plan, error);
    if (capture == NULL) {
        return false;
    }
    if (on_event != NULL) {
        set_stream_subscribe(session->stream,
                             (Subscriber){.on_event = on_event, .data = caller->data});
    }
    bool started = capture_start(capture, error);
    *counts = capture_run(capture, caller);
    set_stream_unsubscribe(session->stream, caller->data);
    return started;
}
