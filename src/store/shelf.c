#include "store/shelf.h"

#include <pthread.h>

/* One camera's frames, or its strays. */
typedef struct {
    Segment *open; /* or NULL; changed under the lock */
    int64_t n_frames;
    uint32_t number;
    GArray *sizes; /* of int64_t, by segment number; the syncing thread's */
} Track;

struct Shelf {
    const char *dir;
    const Manifest *manifest;
    Journal *journal;
    int n_tracks;
    Track *tracks;

    pthread_mutex_t lock;
    GQueue retired; /* of Segment: full, not yet sealed. Only the syncing thread frees one. */
};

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
    pthread_mutex_init(&shelf->lock, NULL);
    return shelf;
}

void shelf_free(Shelf *shelf)
{
    shelf_retire_all(shelf);
    g_queue_clear_full(&shelf->retired, (GDestroyNotify)segment_free);
    for (int i = 0; i < shelf->n_tracks; i++) {
        g_array_unref(shelf->tracks[i].sizes);
    }
    pthread_mutex_destroy(&shelf->lock);
    g_free(shelf->tracks);
    g_free(shelf);
}

static void replace_open(Shelf *shelf, Track *track, Segment *next)
{
    pthread_mutex_lock(&shelf->lock);
    if (track->open != NULL) {
        g_queue_push_tail(&shelf->retired, track->open);
    }
    track->open = next;
    pthread_mutex_unlock(&shelf->lock);
}

bool shelf_store(Shelf *shelf, Frame *frame, FrameLocation *location, GError **error)
{
    bool stray = frame->info.set == SET_STRAY;
    Track *track = track_of(shelf, frame->info.camera, stray);
    int64_t number =
        (stray ? track->n_frames : frame->info.set) / shelf->manifest->sets_per_segment;
    if (track->open == NULL || number > track->number) {
        SegmentId id = {.camera = frame->info.camera, .strays = stray, .number = (uint32_t)number};
        Segment *next = segment_create(shelf->dir, shelf->manifest, id, error);
        if (next == NULL) {
            return false;
        }
        replace_open(shelf, track, next);
        track->number = id.number;
    }
    track->n_frames++;
    return segment_append(track->open, frame, location, error);
}

void shelf_retire_all(Shelf *shelf)
{
    for (int i = 0; i < shelf->n_tracks; i++) {
        replace_open(shelf, &shelf->tracks[i], NULL);
    }
}

static bool seal(Shelf *shelf, Segment *segment, GError **error)
{
    bool sealed = segment_seal(segment, error);
    if (!sealed) {
        (void)segment_sync(segment, NULL);
    }
    SegmentId id = segment_id(segment);
    GArray *sizes = track_of(shelf, id.camera, id.strays)->sizes;
    g_array_set_size(sizes, MAX(sizes->len, id.number + 1));
    g_array_index(sizes, int64_t, id.number) = segment_bytes(segment);
    if (sealed && segment_n_frames(segment) > 0) {
        journal_add_segment(shelf->journal, id, segment_n_frames(segment), segment_bytes(segment));
    }
    return sealed;
}

bool shelf_sync(Shelf *shelf, GError **error)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    pthread_mutex_lock(&shelf->lock);
    GQueue retired = shelf->retired;
    g_queue_init(&shelf->retired);
    for (int i = 0; i < shelf->n_tracks; i++) {
        if (shelf->tracks[i].open != NULL) {
            g_ptr_array_add(open, shelf->tracks[i].open);
        }
    }
    pthread_mutex_unlock(&shelf->lock);

    bool good = true;
    for (guint i = 0; i < open->len; i++) {
        good &= segment_sync(open->pdata[i], good ? error : NULL);
    }
    while (!g_queue_is_empty(&retired)) {
        Segment *segment = g_queue_pop_head(&retired);
        if (seal(shelf, segment, good ? error : NULL)) {
            segment_free(segment);
            continue;
        }
        good = false;
        pthread_mutex_lock(&shelf->lock);
        g_queue_push_tail(&shelf->retired, segment);
        pthread_mutex_unlock(&shelf->lock);
    }
    return good;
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
}
