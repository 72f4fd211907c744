#include "record/reel.h"

#include "sync/schedule.h"

#include <pthread.h>

#define NO_END INT64_MAX
/* A heard command with a wild time must not hold the pools for good. */
#define FURTHEST_AHEAD_NS (10 * NS_PER_S)
/* So that a take's clock log begins with the look before its first set. */
#define LOOK_BEFORE_NS (1500 * NS_PER_MS)
/* A stray whose timestamp is older than this has a wrong one. */
#define OLDEST_STRAY_NS (5 * NS_PER_S)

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

/* What belongs to a time and not to a set. It is one of the three. */
typedef struct {
    PtpTime time;
    JsonObject *clock_look;
    Arrival *stray;
    Frame *stray_frame;
} Note;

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

static int64_t n_triggers(const Reel *reel)
{
    return reel->oldest + reel->sets->len;
}

static ReelSet *set_at(const Reel *reel, int64_t number)
{
    return reel->sets->pdata[number - reel->oldest];
}

static void release_held(const Reel *reel, ReelSet *set)
{
    for (int camera = 0; camera < reel->n_cameras; camera++) {
        g_clear_pointer(&set->spots[camera].held, frame_release);
    }
}

static void drop_sets_before(Reel *reel, int64_t end)
{
    for (int64_t number = reel->oldest; number < end; number++) {
        release_held(reel, set_at(reel, number));
        g_free(set_at(reel, number)->entries);
    }
    g_ptr_array_remove_range(reel->sets, 0, (guint)(end - reel->oldest));
    reel->oldest = end;
}

static void note_free(void *data)
{
    Note *note = data;
    g_clear_pointer(&note->clock_look, json_object_unref);
    g_clear_pointer(&note->stray_frame, frame_release);
    g_free(note->stray);
    g_free(note);
}

int64_t reel_kept_sets(Rate rate, int64_t pre_roll_ns)
{
    return pre_roll_ns > 0 ? sets_in_duration(rate, pre_roll_ns) + 1 : 0;
}

Reel *reel_new(int n_cameras, Rate rate, int64_t pre_roll_ns)
{
    Reel *reel = g_new(Reel, 1);
    *reel = (Reel){.n_cameras = n_cameras,
                   .rate = rate,
                   .pre_roll_ns = pre_roll_ns,
                   .sets = g_ptr_array_new_with_free_func(g_free)};
    pthread_mutex_init(&reel->lock, NULL);
    return reel;
}

void reel_free(Reel *reel)
{
    g_assert(g_queue_is_empty(&reel->cuts));
    drop_sets_before(reel, n_triggers(reel));
    g_ptr_array_unref(reel->sets);
    g_queue_clear_full(&reel->notes, note_free);
    pthread_mutex_destroy(&reel->lock);
    g_free(reel);
}

static Cut *cut_of(const Reel *reel, int64_t set)
{
    for (const GList *item = reel->cuts.head; item != NULL; item = item->next) {
        Cut *cut = item->data;
        if (set >= cut->first && set < cut->end) {
            return cut;
        }
    }
    return NULL;
}

static bool is_done(const Cut *cut)
{
    return cut->recording != NULL && cut->next_set == cut->end;
}

/* Joins what the ledger and the disk made of a set. False while either has yet to say. */
static bool settle(const Reel *reel, ReelSet *set)
{
    for (int camera = 0; camera < reel->n_cameras; camera++) {
        if (set->entries == NULL ||
            (status_is_whole(set->entries[camera].status) && !set->spots[camera].done)) {
            return false;
        }
    }
    for (int camera = 0; camera < reel->n_cameras; camera++) {
        const Spot *spot = &set->spots[camera];
        if (spot->failure == CAUSE_NONE) {
            set->entries[camera].location = spot->location;
        } else {
            set->entries[camera].status = STATUS_MISSING;
            set->entries[camera].cause = spot->failure;
        }
    }
    return true;
}

/* A trigger is journalled when its time comes and not a lead before, so that a stop is exact. */
static void feed_cut(void *data, void *unused G_GNUC_UNUSED)
{
    Cut *cut = data;
    const Reel *reel = cut->reel;
    if (cut->recording == NULL) {
        return;
    }
    for (; cut->next_trigger < MIN(cut->end, reel->n_begun); cut->next_trigger++) {
        const ReelSet *set = set_at(reel, cut->next_trigger);
        recording_add_trigger(cut->recording, cut->next_trigger, set->scheduled);
        if (cut->next_trigger + 1 == cut->end) {
            cut->until.ns = MIN(cut->until.ns, set->time.ns + rate_period_ns(reel->rate));
        }
    }
    for (; cut->next_set < cut->next_trigger && settle(reel, set_at(reel, cut->next_set));
         cut->next_set++) {
        const ReelSet *set = set_at(reel, cut->next_set);
        recording_add_set(cut->recording, &(FrameSet){cut->next_set, set->scheduled,
                                                      reel->n_cameras, set->entries});
    }
}

static void feed_cuts(Reel *reel)
{
    g_queue_foreach(&reel->cuts, feed_cut, NULL);
}

static bool covers(const Cut *cut, PtpTime time)
{
    return time.ns >= cut->from.ns && time.ns < cut->until.ns;
}

static void offer_note(void *data, void *to)
{
    Note *note = data;
    const Cut *cut = to;
    if (note->clock_look != NULL && note->time.ns >= cut->from.ns - LOOK_BEFORE_NS) {
        recording_add_event(cut->recording, "clock", json_object_ref(note->clock_look));
    } else if (note->stray != NULL && covers(cut, note->time)) {
        recording_add_stray(cut->recording, note->stray);
        g_clear_pointer(&note->stray, g_free);
    } else if (note->stray_frame != NULL && covers(cut, note->time)) {
        recording_add_frame(cut->recording, g_steal_pointer(&note->stray_frame));
    }
}

static void add_note(Reel *reel, Note content)
{
    Note *note = g_memdup2(&content, sizeof content);
    bool awaited = false;
    pthread_mutex_lock(&reel->lock);
    for (const GList *item = reel->cuts.head; item != NULL; item = item->next) {
        Cut *cut = item->data;
        if (cut->recording == NULL) {
            awaited = awaited || covers(cut, note->time);
        } else if (!is_done(cut)) {
            offer_note(note, cut);
        }
    }
    /* The pools have no room for a pre-roll's strays. */
    if (!awaited) {
        g_clear_pointer(&note->stray_frame, frame_release);
    }
    g_queue_push_tail(&reel->notes, note);
    pthread_mutex_unlock(&reel->lock);
}

static PtpTime stray_time(PtpTime timestamp, PtpTime now)
{
    return timestamp.ns <= now.ns && timestamp.ns > now.ns - OLDEST_STRAY_NS ? timestamp : now;
}

void reel_add_stray(Reel *reel, const Arrival *arrival, PtpTime now)
{
    add_note(reel, (Note){.time = stray_time(arrival->timestamp, now),
                          .stray = g_memdup2(arrival, sizeof *arrival)});
}

void reel_add_clock_look(Reel *reel, JsonObject *look, PtpTime now)
{
    add_note(reel, (Note){.time = now, .clock_look = look});
}

void reel_add_trigger(Reel *reel, PtpTime scheduled, PtpTime now)
{
    ReelSet *set = g_malloc0(sizeof(ReelSet) + (size_t)reel->n_cameras * sizeof(Spot));
    set->scheduled = scheduled;
    set->time.ns = MIN(scheduled.ns, now.ns + FURTHEST_AHEAD_NS);
    pthread_mutex_lock(&reel->lock);
    g_ptr_array_add(reel->sets, set);
    pthread_mutex_unlock(&reel->lock);
}

void reel_add_frame(Reel *reel, Frame *frame, PtpTime now)
{
    int64_t number = frame->info.set;
    if (number == SET_STRAY) {
        add_note(reel,
                 (Note){.time = stray_time(frame->info.timestamp, now), .stray_frame = frame});
        return;
    }
    pthread_mutex_lock(&reel->lock);
    reel->n_begun = MAX(reel->n_begun, number + 1);
    Cut *cut = cut_of(reel, number);
    if (cut != NULL && cut->recording != NULL) {
        feed_cut(cut, NULL);
        recording_add_frame(cut->recording, frame);
    } else if (cut != NULL || number >= reel->kept_from) {
        set_at(reel, number)->spots[frame->info.camera].held = frame;
    } else {
        frame_release(frame);
    }
    pthread_mutex_unlock(&reel->lock);
}

void reel_add_set(Reel *reel, const FrameSet *set)
{
    pthread_mutex_lock(&reel->lock);
    reel->n_judged = set->number + 1;
    reel->n_begun = MAX(reel->n_begun, reel->n_judged);
    if (set->number >= reel->oldest) {
        set_at(reel, set->number)->entries =
            g_memdup2(set->entries, (size_t)reel->n_cameras * sizeof(SetEntry));
    }
    pthread_mutex_unlock(&reel->lock);
}

void reel_note_done(const FrameInfo *frame, FrameLocation location, Cause failure, void *data)
{
    Reel *reel = data;
    pthread_mutex_lock(&reel->lock);
    set_at(reel, frame->set)->spots[frame->camera] =
        (Spot){.done = true, .location = location, .failure = failure};
    pthread_mutex_unlock(&reel->lock);
}

/* The next set to be triggered, if there is no such set yet. */
static int64_t first_set_from(const Reel *reel, int64_t number, PtpTime time)
{
    while (number < n_triggers(reel) && set_at(reel, number)->time.ns < time.ns) {
        number++;
    }
    return number;
}

void reel_advance(Reel *reel, PtpTime now)
{
    pthread_mutex_lock(&reel->lock);
    reel->n_begun = first_set_from(reel, reel->n_begun, now);
    feed_cuts(reel);

    PtpTime horizon = {now.ns - reel->pre_roll_ns};
    /* By count too, since a sender may pulse faster than the pools were sized for. */
    int64_t most_sets = reel_kept_sets(reel->rate, reel->pre_roll_ns);
    int64_t kept_from = MAX(first_set_from(reel, reel->kept_from, horizon),
                            first_set_from(reel, reel->kept_from, now) - most_sets);
    for (; reel->kept_from < kept_from; reel->kept_from++) {
        if (cut_of(reel, reel->kept_from) == NULL) {
            release_held(reel, set_at(reel, reel->kept_from));
        }
    }
    int64_t needed_from = kept_from;
    for (const GList *item = reel->cuts.head; item != NULL; item = item->next) {
        const Cut *cut = item->data;
        needed_from = is_done(cut) ? needed_from : MIN(needed_from, cut->next_set);
        horizon.ns = cut->recording != NULL ? horizon.ns : MIN(horizon.ns, cut->from.ns);
    }
    drop_sets_before(reel, needed_from);
    while (!g_queue_is_empty(&reel->notes) &&
           ((Note *)reel->notes.head->data)->time.ns < horizon.ns - LOOK_BEFORE_NS) {
        note_free(g_queue_pop_head(&reel->notes));
    }
    pthread_mutex_unlock(&reel->lock);
}

void reel_forget_before(Reel *reel, PtpTime time)
{
    pthread_mutex_lock(&reel->lock);
    reel->spent_time.ns = MAX(reel->spent_time.ns, time.ns);
    pthread_mutex_unlock(&reel->lock);
}

static int64_t first_free_set(const Reel *reel, PtpTime asked)
{
    const Cut *last = reel->cuts.tail != NULL ? reel->cuts.tail->data : NULL;
    int64_t free_from = MAX(reel->spent, last != NULL ? last->end : 0);
    PtpTime from = {MAX(asked.ns - reel->pre_roll_ns, reel->spent_time.ns)};
    return first_set_from(reel, MAX(reel->kept_from, free_from), from);
}

static int64_t reach_ns(const Reel *reel, int64_t first, PtpTime asked)
{
    return first < n_triggers(reel) ? MAX(asked.ns - set_at(reel, first)->time.ns, 0) : 0;
}

int64_t reel_pre_roll_ns(Reel *reel, PtpTime now)
{
    pthread_mutex_lock(&reel->lock);
    int64_t pre_roll_ns = reach_ns(reel, first_free_set(reel, now), now);
    pthread_mutex_unlock(&reel->lock);
    return pre_roll_ns;
}

bool reel_cuts_are_judged(Reel *reel)
{
    pthread_mutex_lock(&reel->lock);
    const Cut *last = g_queue_peek_tail(&reel->cuts);
    bool judged = last == NULL || last->end <= reel->n_judged;
    pthread_mutex_unlock(&reel->lock);
    return judged;
}

Cut *cut_new(Reel *reel, PtpTime asked, int64_t n_sets)
{
    Cut *cut = g_new(Cut, 1);
    pthread_mutex_lock(&reel->lock);
    int64_t first = first_free_set(reel, asked);
    g_assert(first <= n_triggers(reel));
    int64_t end = n_sets > 0 ? first_set_from(reel, first, asked) + n_sets : NO_END;
    *cut = (Cut){.reel = reel,
                 .first = first,
                 .end = end,
                 .n_planned = n_sets > 0 ? end - first : 0,
                 .from = {asked.ns - reach_ns(reel, first, asked)},
                 .until = {NO_END},
                 .next_trigger = first,
                 .next_set = first};
    g_queue_push_tail(&reel->cuts, cut);
    pthread_mutex_unlock(&reel->lock);
    return cut;
}

void cut_free(Cut *cut)
{
    Reel *reel = cut->reel;
    pthread_mutex_lock(&reel->lock);
    g_queue_remove(&reel->cuts, cut);
    if (cut->recording != NULL) {
        reel->spent = MAX(reel->spent, cut->end);
    }
    /* What it held and did not use may have grown too old meanwhile. */
    for (int64_t number = MAX(cut->first, reel->oldest); number < reel->kept_from; number++) {
        if (cut_of(reel, number) == NULL) {
            release_held(reel, set_at(reel, number));
        }
    }
    pthread_mutex_unlock(&reel->lock);
    g_free(cut);
}

int64_t cut_first_set(const Cut *cut)
{
    return cut->first;
}

int64_t cut_n_sets_planned(const Cut *cut)
{
    return cut->n_planned;
}

void cut_attach(Cut *cut, Recording *recording)
{
    Reel *reel = cut->reel;
    pthread_mutex_lock(&reel->lock);
    cut->recording = recording;
    feed_cut(cut, NULL);
    g_queue_foreach(&reel->notes, offer_note, cut);
    for (int64_t number = cut->first; number < cut->next_trigger; number++) {
        Spot *spots = set_at(reel, number)->spots;
        for (Spot *spot = spots; spot < spots + reel->n_cameras; spot++) {
            if (spot->held != NULL) {
                recording_add_frame(cut->recording, g_steal_pointer(&spot->held));
            }
        }
    }
    pthread_mutex_unlock(&reel->lock);
}

void cut_end(Cut *cut, PtpTime time)
{
    Reel *reel = cut->reel;
    pthread_mutex_lock(&reel->lock);
    cut->end = MIN(cut->end, first_set_from(reel, MAX(cut->next_trigger, reel->oldest), time));
    cut->until.ns = MIN(cut->until.ns, time.ns);
    pthread_mutex_unlock(&reel->lock);
}

bool cut_has_ended(Cut *cut)
{
    pthread_mutex_lock(&cut->reel->lock);
    bool ended = cut->until.ns != NO_END;
    pthread_mutex_unlock(&cut->reel->lock);
    return ended;
}

bool cut_is_done(Cut *cut)
{
    pthread_mutex_lock(&cut->reel->lock);
    feed_cut(cut, NULL);
    bool done = is_done(cut);
    pthread_mutex_unlock(&cut->reel->lock);
    return done;
}
