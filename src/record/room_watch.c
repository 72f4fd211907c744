#include "record/room_watch.h"

#include "base/error.h"
#include "host/destination.h"
#include "store/disk.h"
#include "store/index.h"

#include <math.h>
#include <stdatomic.h>

#define LOOK_NS (50 * NS_PER_MS)
#define WARNING_S 60.0
/* From one look until the triggers have ended after the next, on a busy host. */
#define BRAKING_S 0.25
/* A frame's part of its segment's summary; a trigger's line in the journal; a loss's line. */
enum { SUMMARY_BYTES = 96, TRIGGER_BYTES = 80, LOSS_BYTES = 160 };

/* The camera's thread writes them. */
typedef struct {
    atomic_llong n_sets;     /* its latest stored set, plus one */
    atomic_llong slot_bytes; /* what its latest frames took of the disk, on average */
} CameraUse;

/* A compressed scene can turn to noise at any time, so only raw frames are sure to fit. */
typedef enum { FRAMES_AS_LATELY, FRAMES_RAW } FrameSize;

struct RoomWatch {
    const Manifest *manifest;
    GArray *destinations;
    bool *warned; /* by destination */
    double fps;
    int64_t n_sets;
    CameraUse *cameras;
    MonoTime next_look;
    _Atomic double left_s;
};

static const Destination *destination_at(const RoomWatch *watch, guint place)
{
    return &g_array_index(watch->destinations, Destination, place);
}

RoomWatch *room_watch_new(const char *out_dir, const Manifest *manifest, double fps, int64_t n_sets)
{
    RoomWatch *watch = g_new(RoomWatch, 1);
    *watch = (RoomWatch){.manifest = manifest,
                         .destinations = destinations_of_take(out_dir, manifest, fps),
                         .fps = fps,
                         .left_s = -1,
                         .n_sets = n_sets,
                         .cameras = g_new0(CameraUse, manifest->n_cameras)};
    for (int camera = 0; camera < manifest->n_cameras; camera++) {
        watch->cameras[camera].slot_bytes =
            (int64_t)destination_frame_bytes(manifest->cameras[camera].shape, manifest->store);
    }
    g_autofree char *guess =
        manifest->store == STORE_LOSSLESS
            ? g_strdup_printf("if the scene compresses %g:1, ", ASSUMED_LOSSLESS_RATIO)
            : g_strdup("");
    watch->warned = g_new0(bool, watch->destinations->len);
    for (guint i = 0; i < watch->destinations->len; i++) {
        const Destination *disk = destination_at(watch, i);
        int64_t free_bytes = disk_free_bytes(disk->folder);
        double needed_bytes = disk->load_bytes_per_s * (double)n_sets / fps;
        if (needed_bytes > (double)free_bytes) {
            g_autofree char *needed = g_format_size((guint64)MIN(needed_bytes, (double)INT64_MAX));
            g_autofree char *room = g_format_size((guint64)free_bytes);
            double left_s = (double)free_bytes / disk->load_bytes_per_s;
            g_warning(
                "%sthe take needs %s in %s, where %s is free, so it will end after about %.1f s; "
                "make room, or choose another disk",
                guess, needed, disk->folder, room, left_s);
            watch->warned[i] = left_s < WARNING_S && manifest->store != STORE_LOSSLESS;
        }
    }
    return watch;
}

void room_watch_free(RoomWatch *watch)
{
    g_array_unref(watch->destinations);
    g_free(watch->warned);
    g_free(watch->cameras);
    g_free(watch);
}

void room_watch_note_stored(RoomWatch *watch, int camera, int64_t set, size_t stored_bytes)
{
    CameraUse *use = &watch->cameras[camera];
    /* The first frame replaces the guess, and the mean then reaches back about a second. */
    int64_t weight = MIN(use->n_sets, (int64_t)watch->fps) + 1;
    use->slot_bytes += ((int64_t)frame_slot_bytes(stored_bytes) - use->slot_bytes) / weight;
    use->n_sets = MAX(use->n_sets, set + 1);
}

/* How many sets fit after those that have been triggered. Blocks that are allocated ahead count as
 * used; there are few of them on a disk that is nearly full. */
static double sets_that_fit(const RoomWatch *watch, guint place, int64_t free_bytes,
                            const LedgerCounts *counts, FrameSize size)
{
    const Manifest *manifest = watch->manifest;
    const Destination *disk = destination_at(watch, place);
    double set_bytes = 0;
    double owed_bytes = 0;
    if (place == 0) {
        set_bytes = (double)index_record_bytes(manifest->n_cameras) + TRIGGER_BYTES;
        double n_unwritten = (double)(counts->n_triggers - counts->n_closed_sets) + watch->fps;
        owed_bytes = n_unwritten * (set_bytes + (double)manifest->n_cameras * LOSS_BYTES);
    }
    for (guint i = 0; i < disk->cameras->len; i++) {
        int camera = g_array_index(disk->cameras, int, i);
        const CameraUse *use = &watch->cameras[camera];
        double slot_bytes =
            size == FRAMES_RAW ? destination_frame_bytes(manifest->cameras[camera].shape, STORE_RAW)
                               : (double)use->slot_bytes;
        int64_t n_done = MAX(use->n_sets, counts->n_closed_sets);
        set_bytes += slot_bytes + SUMMARY_BYTES;
        owed_bytes += (double)(counts->n_triggers - n_done) * slot_bytes + 2.0 * FRAME_PAGE_BYTES +
                      (double)MIN(counts->n_triggers, manifest->sets_per_segment) * SUMMARY_BYTES;
    }
    return ((double)free_bytes - owed_bytes) / set_bytes;
}

static double braking_sets(const RoomWatch *watch)
{
    return ceil(BRAKING_S * watch->fps) + 1;
}

double room_watch_measure_left_s(const RoomWatch *watch)
{
    double least_fit = INFINITY;
    for (guint i = 0; i < watch->destinations->len; i++) {
        int64_t free_bytes = disk_free_bytes(destination_at(watch, i)->folder);
        double n_fit = sets_that_fit(watch, i, free_bytes, &(LedgerCounts){0}, FRAMES_AS_LATELY);
        least_fit = MIN(least_fit, n_fit);
    }
    return MAX(least_fit - braking_sets(watch), 0) / watch->fps;
}

double room_watch_left_s(const RoomWatch *watch)
{
    return watch->left_s;
}

bool room_watch_check(RoomWatch *watch, const LedgerCounts *counts, GError **error)
{
    double n_to_come = watch->n_sets > 0 ? (double)(watch->n_sets - counts->n_triggers) : INFINITY;
    if (mono_now().ns < watch->next_look.ns || n_to_come <= 0) {
        return true;
    }
    watch->next_look = mono_after(mono_now(), LOOK_NS);
    double n_braking = braking_sets(watch);
    double least_fit = INFINITY;
    for (guint i = 0; i < watch->destinations->len; i++) {
        const char *folder = destination_at(watch, i)->folder;
        int64_t free_bytes = disk_free_bytes(folder);
        double n_fit = sets_that_fit(watch, i, free_bytes, counts, FRAMES_AS_LATELY);
        double n_sure = sets_that_fit(watch, i, free_bytes, counts, FRAMES_RAW);
        least_fit = MIN(least_fit, n_fit);
        if (n_sure >= n_to_come) {
            continue;
        }
        if (n_sure < n_braking) {
            return fail(error,
                        "the disk of %s is nearly full, so the take was ended; make room, or "
                        "choose another disk",
                        folder);
        }
        double left_s = (n_fit - n_braking) / watch->fps;
        /* Of a scene that is compressed, the warning waits for the first frames. */
        bool is_known = watch->manifest->store != STORE_LOSSLESS || counts->n_closed_sets > 0;
        if (is_known && n_fit < n_to_come && left_s < WARNING_S && !watch->warned[i]) {
            watch->warned[i] = true;
            g_warning("the disk of %s has room for about %.1f s more, and the take will end then; "
                      "make room to go on",
                      folder, left_s);
        }
    }
    watch->left_s = MAX(least_fit - n_braking, 0) / watch->fps;
    return true;
}
