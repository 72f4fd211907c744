#include "capture/ledger.h"

#include <pthread.h>

/* After this process has stood still, frames wait in the sockets. They are not missing yet. */
#define STALL_NS (500 * NS_PER_MS)
#define CATCH_UP_NS NS_PER_S

struct Ledger {
    pthread_mutex_t lock;
    Aligner *aligner; /* NULL between captures */
    int n_cameras;
    LedgerSink sink;
    LedgerCounts counts;
    MonoTime last_tick;
    MonoTime caught_up;
};

Ledger *ledger_new(void)
{
    Ledger *ledger = g_new0(Ledger, 1);
    /* The trigger thread may be real-time, and must not wait behind a preempted receiver. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&ledger->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_assert(ledger->aligner == NULL);
    pthread_mutex_destroy(&ledger->lock);
    g_free(ledger);
}

static void on_verdict(const Verdict *verdict, void *data)
{
    Ledger *ledger = data;
    const LedgerSink *sink = &ledger->sink;
    if (verdict->set == SET_STRAY && sink->on_stray != NULL) {
        sink->on_stray(&verdict->arrival, sink->data);
    }
    Frame *frame = verdict->arrival.token;
    if (frame == NULL) {
        return;
    }
    frame->info.set = verdict->set;
    frame->info.status = verdict->status;
    frame->info.cause = verdict->cause;
    if (verdict->set >= 0) {
        ledger->counts.n_whole_frames++;
        ledger->counts.n_bytes += (int64_t)image_bytes(frame->info.shape);
    }
    if (verdict->set != SET_OUTSIDE && sink->on_frame != NULL) {
        sink->on_frame(frame, sink->data);
        return;
    }
    if (verdict->set >= 0) {
        aligner_stored(ledger->aligner, verdict->set, frame->info.camera, (FrameLocation){0},
                       CAUSE_NONE);
    }
    frame_release(frame);
}

void ledger_open(Ledger *ledger, const AlignerConfig *config, const LedgerSink *sink)
{
    AlignerConfig own = *config;
    own.on_verdict = on_verdict;
    own.data = ledger;
    pthread_mutex_lock(&ledger->lock);
    ledger->aligner = aligner_new(&own);
    ledger->n_cameras = config->n_cameras;
    ledger->sink = *sink;
    ledger->counts = (LedgerCounts){0};
    ledger->last_tick = mono_now();
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_close(Ledger *ledger)
{
    pthread_mutex_lock(&ledger->lock);
    g_assert(aligner_n_open(ledger->aligner) == 0);
    aligner_flush(ledger->aligner);
    g_clear_pointer(&ledger->aligner, aligner_free);
    pthread_mutex_unlock(&ledger->lock);
}

int64_t ledger_add_trigger(Ledger *ledger, PtpTime scheduled, MonoTime due, bool acks_expected)
{
    pthread_mutex_lock(&ledger->lock);
    int64_t set = aligner_add_trigger(ledger->aligner, scheduled, due, acks_expected);
    ledger->counts.n_triggers++;
    ledger->counts.last_due.ns = MAX(ledger->counts.last_due.ns, due.ns);
    if (ledger->sink.on_trigger != NULL) {
        ledger->sink.on_trigger(set, scheduled, ledger->sink.data);
    }
    pthread_mutex_unlock(&ledger->lock);
    return set;
}

void ledger_begin_at(Ledger *ledger, PtpTime first)
{
    pthread_mutex_lock(&ledger->lock);
    aligner_begin_at(ledger->aligner, first);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_end_before(Ledger *ledger, PtpTime next)
{
    pthread_mutex_lock(&ledger->lock);
    aligner_end_before(ledger->aligner, next);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_add_ack(Ledger *ledger, int64_t set, int camera, Cause refusal)
{
    pthread_mutex_lock(&ledger->lock);
    aligner_add_ack(ledger->aligner, set, camera, refusal);
    ledger->counts.n_late_acks += refusal == CAUSE_ACTION_LATE;
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_add_send_fault(Ledger *ledger, int64_t set, int camera, Cause fault)
{
    pthread_mutex_lock(&ledger->lock);
    aligner_add_send_fault(ledger->aligner, set, camera, fault);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_stored(Ledger *ledger, const FrameInfo *frame, FrameLocation location, Cause failure)
{
    pthread_mutex_lock(&ledger->lock);
    aligner_stored(ledger->aligner, frame->set, frame->camera, location, failure);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_judge_clocks(Ledger *ledger, const ClockJudgement *judgements)
{
    pthread_mutex_lock(&ledger->lock);
    for (int camera = 0; camera < ledger->n_cameras; camera++) {
        aligner_judge_clock(ledger->aligner, camera, judgements[camera].until,
                            judgements[camera].fault);
    }
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_add_arrival(const Arrival *arrival, void *data)
{
    Ledger *ledger = data;
    pthread_mutex_lock(&ledger->lock);
    if (ledger->aligner != NULL) {
        aligner_add(ledger->aligner, arrival, mono_now());
    } else if (arrival->token != NULL) {
        frame_release(arrival->token);
    }
    pthread_mutex_unlock(&ledger->lock);
}

static void close_final_sets(Ledger *ledger, MonoTime now)
{
    aligner_advance(ledger->aligner, now);
    FrameSet set;
    while (aligner_poll(ledger->aligner, now, &set)) {
        ledger->counts.n_closed_sets++;
        ledger->counts.n_complete_sets += frame_set_is_complete(&set);
        if (ledger->sink.on_set != NULL) {
            ledger->sink.on_set(&set, ledger->sink.data);
        }
    }
}

LedgerCounts ledger_tick(Ledger *ledger)
{
    pthread_mutex_lock(&ledger->lock);
    MonoTime now = mono_now();
    if (now.ns - ledger->last_tick.ns > STALL_NS && now.ns >= ledger->caught_up.ns) {
        ledger->caught_up = mono_after(now, CATCH_UP_NS);
    }
    ledger->last_tick = now;
    if (now.ns >= ledger->caught_up.ns) {
        close_final_sets(ledger, now);
    }
    LedgerCounts counts = ledger->counts;
    pthread_mutex_unlock(&ledger->lock);
    return counts;
}
