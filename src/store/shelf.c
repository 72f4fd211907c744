#include "store/shelf.h"

#include "base/parallel.h"
#include "store/layout.h"
#include "store/sealed_list.h"

#include <pthread.h>
#include <stdatomic.h>

/* Syncs that wait together share a commit of the filesystem's log, and several disks work at once.
 */
enum { SYNC_THREADS = 16 };

/* One camera's frames, or its strays. */
typedef struct {
    /* Changed under the lock. */
    Segment *open; /* or NULL */
    Segment *next; /* opened ahead, or NULL */
    SegmentId next_id;
    bool opening; /* it is queued for the opener, or in its hands */

    /* The camera's thread's. */
    int64_t n_frames;
    uint32_t number;
    bool next_asked;

    GArray *sizes; /* of int64_t, by segment number; the syncing thread's */
} Track;

struct Shelf {
    const char *dir;
    const Manifest *manifest;
    Journal *journal;
    int n_tracks;
    Track *tracks;
    WriteQueue **queues; /* by camera */
    GThread *opener;
    atomic_bool fallback_told;
    bool sync_has_failed; /* the syncing thread's */

    pthread_mutex_t lock;
    pthread_cond_t has_work; /* for the opener */
    pthread_cond_t has_opened;
    bool closing;
    GQueue to_open; /* of Track */
    GQueue retired; /* of Segment: done with, not yet sealed. Only the syncing thread frees one. */
};

/* One segment's part in a round of syncing. */
typedef struct {
    Segment *segment;
    bool retired;
    GError *error;
} SyncJob;

static Track *track_of(Shelf *shelf, int camera, bool strays)
{
    return &shelf->tracks[2 * camera + strays];
}

Shelf *shelf_new(const char *dir, const Manifest *manifest, Journal *journal)
{
    Shelf *shelf = g_new(Shelf, 1);
    *shelf = (Shelf){
        .dir = dir, .manifest = manifest, .journal = journal, .n_tracks = 2 * manifest->n_cameras};
    shelf->tracks = g_new0(Track, shelf->n_tracks);
    for (int i = 0; i < shelf->n_tracks; i++) {
        shelf->tracks[i].sizes = g_array_new(FALSE, TRUE, sizeof(int64_t));
    }
    shelf->queues = g_new0(WriteQueue *, manifest->n_cameras);
    pthread_mutex_init(&shelf->lock, NULL);
    pthread_cond_init(&shelf->has_work, NULL);
    pthread_cond_init(&shelf->has_opened, NULL);
    return shelf;
}

/* Even a take that is left unfinished keeps no empty file. */
static void discard(void *segment)
{
    if (segment_n_frames(segment) == 0) {
        (void)segment_seal(segment, NULL);
    }
    segment_free(segment);
}

void shelf_free(Shelf *shelf)
{
    shelf_retire_all(shelf);
    g_queue_clear_full(&shelf->retired, discard);
    g_queue_clear(&shelf->to_open);
    for (int i = 0; i < shelf->n_tracks; i++) {
        g_array_unref(shelf->tracks[i].sizes);
    }
    for (int camera = 0; camera < shelf->manifest->n_cameras; camera++) {
        g_clear_pointer(&shelf->queues[camera], write_queue_free);
    }
    pthread_cond_destroy(&shelf->has_work);
    pthread_cond_destroy(&shelf->has_opened);
    pthread_mutex_destroy(&shelf->lock);
    g_free((void *)shelf->queues);
    g_free(shelf->tracks);
    g_free(shelf);
}

/* A failure is no news yet: the camera's thread tries again when it needs the file. */
static void *run_opener(void *data)
{
    Shelf *shelf = data;
    pthread_mutex_lock(&shelf->lock);
    while (!shelf->closing) {
        Track *track = g_queue_pop_head(&shelf->to_open);
        if (track == NULL) {
            pthread_cond_wait(&shelf->has_work, &shelf->lock);
            continue;
        }
        pthread_mutex_unlock(&shelf->lock);
        Segment *next = segment_create(shelf->dir, shelf->manifest, track->next_id, NULL);
        pthread_mutex_lock(&shelf->lock);
        track->next = next;
        track->opening = false;
        pthread_cond_broadcast(&shelf->has_opened);
    }
    pthread_mutex_unlock(&shelf->lock);
    return NULL;
}

void shelf_start(Shelf *shelf)
{
    for (int camera = 0; camera < shelf->manifest->n_cameras; camera++) {
        size_t pixel_bytes = image_bytes(shelf->manifest->cameras[camera].shape);
        shelf->queues[camera] = write_queue_new(frame_slot_bytes(pixel_bytes));
        track_of(shelf, camera, false)->next =
            segment_create(shelf->dir, shelf->manifest, (SegmentId){.camera = camera}, NULL);
    }
    shelf->opener = g_thread_new("take-open", run_opener, shelf);
}

static void ask_for_next(Shelf *shelf, Track *track)
{
    track->next_asked = true;
    pthread_mutex_lock(&shelf->lock);
    track->next_id = segment_id(track->open);
    track->next_id.number++;
    track->opening = true;
    g_queue_push_tail(&shelf->to_open, track);
    pthread_cond_signal(&shelf->has_work);
    pthread_mutex_unlock(&shelf->lock);
}

/* Under the lock. */
static void retire(Shelf *shelf, Segment **segment)
{
    if (*segment != NULL) {
        g_queue_push_tail(&shelf->retired, g_steal_pointer(segment));
    }
}

/* NULL unless that very segment was opened ahead. */
static Segment *take_next(Shelf *shelf, Track *track, uint32_t number)
{
    pthread_mutex_lock(&shelf->lock);
    /* An opener that has not got this far may be stuck on another disk. */
    if (track->opening && g_queue_remove(&shelf->to_open, track)) {
        track->opening = false;
    }
    while (track->opening) {
        pthread_cond_wait(&shelf->has_opened, &shelf->lock);
    }
    if (track->next_id.number != number) {
        retire(shelf, &track->next);
    }
    Segment *next = g_steal_pointer(&track->next);
    pthread_mutex_unlock(&shelf->lock);
    return next;
}

static bool change_segment(Shelf *shelf, Track *track, SegmentId id, GError **error)
{
    Segment *next = take_next(shelf, track, id.number);
    next = next != NULL ? next : segment_create(shelf->dir, shelf->manifest, id, error);
    if (next == NULL) {
        return false;
    }
    pthread_mutex_lock(&shelf->lock);
    retire(shelf, &track->open);
    track->open = next;
    pthread_mutex_unlock(&shelf->lock);
    track->number = id.number;
    track->next_asked = false;
    return true;
}

static void tell_of_fallback(Shelf *shelf, int camera)
{
    const char *fallback = write_queue_fallback(shelf->queues[camera]);
    if (fallback != NULL && !atomic_exchange(&shelf->fallback_told, true)) {
        g_message("camera '%s': %s, so writing may be slower",
                  shelf->manifest->cameras[camera].name, fallback);
    }
}

bool shelf_store(Shelf *shelf, Frame *frame, const FrameStream *stream, PtpTime scheduled,
                 FrameLocation *location, GError **error)
{
    int camera = frame->info.camera;
    bool stray = frame->info.set == SET_STRAY;
    Track *track = track_of(shelf, camera, stray);
    int64_t n_sets = shelf->manifest->sets_per_segment;
    int64_t place = stray ? track->n_frames : frame->info.set;
    SegmentId id = {.camera = camera, .strays = stray, .number = (uint32_t)(place / n_sets)};
    if ((track->open == NULL || id.number > track->number) &&
        !change_segment(shelf, track, id, error)) {
        return false;
    }
    if (!track->next_asked && place - track->number * n_sets >= n_sets / 2) {
        ask_for_next(shelf, track);
    }
    track->n_frames++;
    if (!segment_append(track->open, shelf->queues[camera], frame, stream, scheduled, location,
                        error)) {
        return false;
    }
    tell_of_fallback(shelf, camera);
    return true;
}

void shelf_retire_all(Shelf *shelf)
{
    pthread_mutex_lock(&shelf->lock);
    shelf->closing = true;
    pthread_cond_signal(&shelf->has_work);
    pthread_mutex_unlock(&shelf->lock);
    if (shelf->opener != NULL) {
        g_thread_join(g_steal_pointer(&shelf->opener));
    }
    pthread_mutex_lock(&shelf->lock);
    for (int i = 0; i < shelf->n_tracks; i++) {
        retire(shelf, &shelf->tracks[i].open);
        retire(shelf, &shelf->tracks[i].next);
    }
    pthread_mutex_unlock(&shelf->lock);
}

static GArray *list_jobs(Shelf *shelf)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(SyncJob));
    pthread_mutex_lock(&shelf->lock);
    for (int i = 0; i < shelf->n_tracks; i++) {
        if (shelf->tracks[i].open != NULL) {
            g_array_append_vals(jobs, &(SyncJob){.segment = shelf->tracks[i].open}, 1);
        }
    }
    while (!g_queue_is_empty(&shelf->retired)) {
        SyncJob job = {.segment = g_queue_pop_head(&shelf->retired), .retired = true};
        g_array_append_val(jobs, job);
    }
    pthread_mutex_unlock(&shelf->lock);
    return jobs;
}

static bool run_job(int index, void *jobs, GError **error G_GNUC_UNUSED)
{
    SyncJob *job = (SyncJob *)jobs + index;
    if (!job->retired) {
        segment_yield_room(job->segment);
        (void)segment_sync(job->segment, &job->error);
    } else if (!segment_seal(job->segment, &job->error)) {
        (void)segment_sync(job->segment, NULL);
    }
    return true;
}

static void conclude_seal(Shelf *shelf, Segment *segment, bool sealed)
{
    SegmentId id = segment_id(segment);
    if (segment_n_frames(segment) > 0) {
        GArray *sizes = track_of(shelf, id.camera, id.strays)->sizes;
        g_array_set_size(sizes, MAX(sizes->len, id.number + 1));
        g_array_index(sizes, int64_t, id.number) = segment_bytes(segment);
    }
    if (!sealed) {
        pthread_mutex_lock(&shelf->lock);
        retire(shelf, &segment);
        pthread_mutex_unlock(&shelf->lock);
        return;
    }
    if (segment_n_frames(segment) > 0) {
        journal_add_segment(shelf->journal, id, segment_n_frames(segment), segment_bytes(segment));
    }
    /* A sync that passes after one that failed proves nothing. */
    if (segment_n_frames(segment) > 0 && !shelf->sync_has_failed) {
        g_autofree char *file =
            layout_segment_file(shelf->manifest->cameras[id.camera].name, id.strays, id.number);
        sealed_list_add(shelf->dir, file);
    }
    segment_free(segment);
}

bool shelf_sync(Shelf *shelf, GError **error)
{
    g_autoptr(GArray) jobs = list_jobs(shelf);
    parallel_run((int)jobs->len, SYNC_THREADS, run_job, jobs->data, NULL);
    bool good = true;
    for (guint i = 0; i < jobs->len; i++) {
        SyncJob *job = &g_array_index(jobs, SyncJob, i);
        if (job->retired) {
            conclude_seal(shelf, job->segment, job->error == NULL);
        }
        if (job->error != NULL) {
            g_propagate_error(good ? error : NULL, job->error);
            good = false;
            shelf->sync_has_failed = true;
        }
    }
    return good;
}

static JsonObject *writers_by_camera(const Shelf *shelf)
{
    JsonObject *cameras = json_object_new();
    for (int camera = 0; camera < shelf->manifest->n_cameras; camera++) {
        const WriteQueue *queue = shelf->queues[camera];
        if (queue == NULL || write_queue_method(queue) == NULL) {
            continue;
        }
        JsonObject *writer = json_object_new();
        json_object_set_string_member(writer, "method", write_queue_method(queue));
        if (write_queue_fallback(queue) != NULL) {
            json_object_set_string_member(writer, "fallback", write_queue_fallback(queue));
        }
        json_object_set_object_member(cameras, shelf->manifest->cameras[camera].name, writer);
    }
    return cameras;
}

static JsonObject *sizes_by_camera(Shelf *shelf, bool strays)
{
    JsonObject *cameras = json_object_new();
    for (int camera = 0; camera < shelf->manifest->n_cameras; camera++) {
        const GArray *sizes = track_of(shelf, camera, strays)->sizes;
        if (sizes->len == 0) {
            continue;
        }
        JsonArray *list = json_array_sized_new(sizes->len);
        for (guint i = 0; i < sizes->len; i++) {
            json_array_add_int_element(list, g_array_index(sizes, int64_t, i));
        }
        json_object_set_array_member(cameras, shelf->manifest->cameras[camera].name, list);
    }
    return cameras;
}

void shelf_describe(Shelf *shelf, JsonObject *finished)
{
    json_object_set_object_member(finished, "segment_bytes", sizes_by_camera(shelf, false));
    json_object_set_object_member(finished, "stray_segment_bytes", sizes_by_camera(shelf, true));
    json_object_set_object_member(finished, "writers", writers_by_camera(shelf));
}
