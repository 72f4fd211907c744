/* Matches frames to triggers by timestamp, and gives every trigger and camera a status.
 *
 * Pure: it sees no pixels, takes the time as an argument, and has no lock. */
#pragma once

#include "frame/pool.h"
#include "sync/evidence.h"

/* A live set waits this long for a frame, beyond exposure, readout and resends. */
#define LIVE_SLACK_NS (500 * NS_PER_MS)

typedef struct {
    int camera;
    Cause loss; /* CAUSE_NONE for a whole frame */
    bool has_timestamp;
    PtpTime timestamp;
    uint64_t block_id; /* explains gaps; never places a frame */
    void *token;       /* the caller's */
    /* The rest is not a receiver's to say. */
    FrameFacts facts;
    int64_t uncertainty_ns; /* of its timestamp, which the tolerance gets on top */
    Cause doubt;            /* makes a whole frame mistimed */
    bool knows_set;
    int64_t set; /* or SET_STRAY, or SET_OUTSIDE */
} Arrival;

/* When its exposure began, given its camera's timestamp offset. */
static inline int64_t arrival_exposed_ns(const Arrival *arrival, int64_t timestamp_offset_ns)
{
    return arrival->timestamp.ns - timestamp_offset_ns - arrival->facts.extra_offset_ns;
}

/* A frame from before or after the take, while cameras run by themselves. */
#define SET_OUTSIDE INT64_C(-2)

typedef struct {
    Arrival arrival;
    int64_t set; /* or SET_STRAY, or SET_OUTSIDE */
    FrameStatus status;
    Cause cause;
    MonoTime arrived;
} Verdict;

typedef struct {
    int n_cameras;
    const int64_t *timestamp_offsets_ns; /* borrowed */
    int64_t period_ns;
    int64_t tolerance_ns;
    int64_t rival_wait_ns;  /* how long a damaged or mistimed frame waits for a better one */
    int64_t resend_wait_ns; /* how much longer a mistimed one does */
    int64_t set_wait_ns;    /* how long after its first frame a live set waits for the rest */
    int64_t frame_wait_ns;  /* how long after its trigger a frame may still arrive */
    /* Once for each arrival; at once for a whole frame within tolerance. */
    void (*on_verdict)(const Verdict *verdict, void *data);
    void *data;
    bool is_immediate;   /* no exposure comes before its command */
    int64_t exposure_ns; /* the longest */
} AlignerConfig;

/* A camera's sets since its last whole frame. */
typedef struct {
    int64_t first_set;
    MonoTime since; /* when that was due; INT64_MAX until it is triggered */
    Cause cause;    /* its cause, as far as that is known yet */
    bool acknowledged;
    bool has_strays;
    bool has_delivered; /* before these sets */
} Silence;

typedef struct Aligner Aligner;

Aligner *aligner_new(const AlignerConfig *config);
void aligner_free(Aligner *aligner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aligner, aligner_free)

/* Opens the next set and returns its number. `due` is `scheduled` on this host's clock. */
int64_t aligner_add_trigger(Aligner *aligner, PtpTime scheduled, MonoTime due, bool acks_expected);
/* Frames that belong before this trigger time, or to it and later, are not of the take. */
void aligner_begin_at(Aligner *aligner, PtpTime first);
void aligner_end_before(Aligner *aligner, PtpTime next);
/* The rig's time has jumped, and later triggers are in the new one. */
void aligner_note_jump(Aligner *aligner, int64_t jump_ns);

/* These two only supply causes. */
void aligner_add_ack(Aligner *aligner, int64_t set, int camera, Cause refusal);
void aligner_add_send_fault(Aligner *aligner, int64_t set, int camera, Cause fault);

void aligner_add(Aligner *aligner, const Arrival *arrival, MonoTime now);
/* Judges the camera's clock for the sets due by `until` that are not yet judged. A whole frame
 * keeps its set open until then, because a lost lock shows only at the next look. */
void aligner_judge_clock(Aligner *aligner, int camera, MonoTime until, Cause fault);
/* Says that the camera was out of the rig for the sets from its last frame until then. */
void aligner_note_absence(Aligner *aligner, int camera, MonoTime until, Absence absence);

/* Gives the verdicts that have waited long enough. */
void aligner_advance(Aligner *aligner, MonoTime now);
/* The next set, once its frames are in or the wait is over, with its statuses so far. Valid until
 * the next call on the aligner. */
bool aligner_poll_live(Aligner *aligner, MonoTime now, FrameSet *set);
/* The same once nothing about it can change, which is after it was polled live. */
bool aligner_poll(Aligner *aligner, MonoTime now, FrameSet *set);
/* Gives every verdict that is left, without waiting for rivals. */
void aligner_flush(Aligner *aligner);
Silence aligner_silence(const Aligner *aligner, int camera);
int64_t aligner_n_open(const Aligner *aligner);
