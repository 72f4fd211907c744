#include "record/forecast.h"

#include "capture/feasibility.h"
#include "record/destination.h"
#include "store/disk.h"
#include "store/disk_probe.h"

#include <math.h>

/* Any disk that one would record to takes this much. */
#define EASY_BYTES_PER_S 50e6
#define PROBE_NS (300 * NS_PER_MS)
enum { PROBE_WRITERS = 2, PROBE_WRITE_BYTES = 8 << 20, PROBE_MOST_WRITES = 64 };

static void time_disk(Destination *destination)
{
    int64_t most_writes =
        disk_free_bytes(destination->folder) / 4 / PROBE_WRITERS / PROBE_WRITE_BYTES;
    if (destination->load_bytes_per_s <= EASY_BYTES_PER_S || most_writes == 0) {
        return;
    }
    DiskLoad load = {PROBE_WRITERS, PROBE_WRITE_BYTES, MIN(most_writes, PROBE_MOST_WRITES),
                     PROBE_NS};
    g_autoptr(GError) error = NULL;
    if (!disk_probe(destination->folder, &load, &destination->bytes_per_s, &error)) {
        g_warning("could not time the disk: %s", error->message);
    }
}

static double share_carried(const Destination *destination)
{
    return destination->bytes_per_s / destination->load_bytes_per_s;
}

/* Of those that were timed, the one that falls behind first; or NULL. */
static const Destination *survey(GArray *destinations)
{
    const Destination *weakest = NULL;
    for (guint i = 0; i < destinations->len; i++) {
        Destination *each = &g_array_index(destinations, Destination, i);
        time_disk(each);
        if (each->bytes_per_s > 0 &&
            (weakest == NULL || share_carried(each) < share_carried(weakest))) {
            weakest = each;
        }
    }
    return weakest;
}

static char *format_pools(const Session *session)
{
    size_t total_bytes = 0;
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        size_t bytes = 0;
        frame_pool_memory(session->streams[camera].pool, &bytes);
        total_bytes += bytes;
    }
    return g_format_size(total_bytes);
}

void forecast_take(const char *out_dir, const Manifest *manifest, const Session *session,
                   int64_t n_sets)
{
    double fps = rate_fps(session->rate);
    double take_s = (double)n_sets / fps;
    double stall_s = pool_spare_sets(frame_pool_n_slots(session->streams[0].pool)) / fps;
    g_autofree char *pools = format_pools(session);
    if (manifest->store == STORE_NONE) {
        g_message("the pools take %s and hold %.2f s of frames", pools, stall_s);
        return;
    }
    g_autoptr(GArray) destinations = destinations_list(out_dir, manifest, fps);
    const Destination *disk = survey(destinations);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "the pools take %s and last %.2f s%s with a stalled disk", pools, stall_s,
                    n_sets > 0 && stall_s >= take_s ? " (the whole take)" : "");
    double lasts_s = INFINITY;
    if (disk != NULL && share_carried(disk) < 1) {
        lasts_s = stall_s / (1 - share_carried(disk));
        g_string_append_printf(line, ", %.2f s", lasts_s);
    } else if (disk != NULL) {
        g_string_append(line, ", and never fill");
    }
    if (disk != NULL) {
        g_string_append_printf(line, " at the %.0f MB/s measured in %s (%.0f MB/s will come)",
                               disk->bytes_per_s / 1e6, disk->folder, disk->load_bytes_per_s / 1e6);
    }
    g_message("%s", line->str);
    if (isfinite(lasts_s) && (n_sets == 0 || take_s > lasts_s)) {
        g_warning("the disk is slower than the cameras, so frames will be lost after about %.1f s; "
                  "record less, raise %s, or spread the cameras over disks with the key 'disk'",
                  lasts_s, session->rig->memory_mb.given ? "memory_mb" : "buffer_ms");
    }
}
