/* Shared by the files that make up a Reel. */
#pragma once

#include "record/reel.h"

#include <pthread.h>

#define NO_END INT64_MAX

typedef struct {
    Frame *held; /* until a take wants it, or none can */
    bool done;
    FrameLocation location;
    Cause failure;
} Spot;

typedef struct {
    PtpTime scheduled;
    PtpTime time;      /* the same, within reason */
    SetEntry *entries; /* once it is judged */
    Spot spots[];
} ReelSet;

struct Cut {
    Reel *reel;
    Recording *recording; /* once it is attached */
    int64_t first;
    int64_t end;
    int64_t n_planned;
    PtpTime from;
    PtpTime until;
    int64_t next_trigger; /* that the recording is to get */
    int64_t next_set;
};

struct Reel {
    int n_cameras;
    Rate rate;
    int64_t pre_roll_ns;

    pthread_mutex_t lock;
    GPtrArray *sets; /* of ReelSet, from `oldest` to the latest trigger */
    int64_t oldest;
    int64_t kept_from; /* outside a cut, the frames of earlier sets are gone */
    int64_t n_begun;   /* sets whose time has come */
    int64_t n_judged;
    int64_t spent; /* no cut begins before this set or this time */
    PtpTime spent_time;
    GQueue notes;
    GQueue cuts; /* oldest first */
};

static inline int64_t n_triggers(const Reel *reel)
{
    return reel->oldest + reel->sets->len;
}

static inline ReelSet *set_at(const Reel *reel, int64_t number)
{
    return reel->sets->pdata[number - reel->oldest];
}

static inline bool is_done(const Cut *cut)
{
    return cut->recording != NULL && cut->next_set == cut->end;
}

/* These expect the lock to be held. */

void reel_release_held(const Reel *reel, ReelSet *set);
/* Or NULL. */
Cut *reel_cut_of(const Reel *reel, int64_t set);
/* From `number` on, the first set that is not before that time; or else the next to be triggered.
 */
int64_t reel_first_set_from(const Reel *reel, int64_t number, PtpTime time);
/* Where a cut that is asked for then would begin, and how long before the request that is. */
int64_t reel_first_free_set(const Reel *reel, PtpTime asked);
int64_t reel_reach_ns(const Reel *reel, int64_t first, PtpTime asked);
/* Gives its recording the triggers and sets that are ready. */
void cut_feed(Cut *cut);
/* Gives a cut that was just attached the notes of its time. */
void notes_offer_all(Cut *cut);
/* Keeps what a cut from that time on would want. */
void notes_drop_before(Reel *reel, PtpTime time);

/* This one takes the lock itself. */
void notes_add_stray_frame(Reel *reel, Frame *frame, PtpTime now);
