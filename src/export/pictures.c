#include "export/export.h"

#include "base/error.h"
#include "store/take.h"

#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

/* Each thread holds a frame and its RGB. The queue holds only locations. */
enum { MAX_THREADS = 64, MAX_QUEUED = 4 * MAX_THREADS };

static bool check_format(const Manifest *manifest, PictureFormat format, GError **error)
{
    if (manifest->store == STORE_NONE) {
        return fail_usage(error, "the take was recorded with --store none and holds no pixels; "
                                 "use --format csv");
    }
    for (int camera = 0; format == PICTURE_PGM && camera < manifest->n_cameras; camera++) {
        if (manifest->cameras[camera].shape.format == PIXEL_RGB8) {
            return fail_usage(error,
                              "camera '%s' is stored as RGB, which PGM cannot hold; "
                              "use --format png",
                              manifest->cameras[camera].name);
        }
    }
    return true;
}

static bool debayers(const Manifest *manifest, PictureFormat format)
{
    for (int camera = 0; format == PICTURE_PNG && camera < manifest->n_cameras; camera++) {
        if (pixel_format_is_bayer(manifest->cameras[camera].shape.format)) {
            return true;
        }
    }
    return false;
}

/* Until no more than `n_left` pictures are unwritten. */
static bool wait_for(PictureWriter *writer, int64_t n_left, const ExportRequest *request,
                     GError **error)
{
    for (bool reached = false; !reached;) {
        reached = picture_writer_wait(writer, n_left, PROGRESS_PERIOD_NS) <= n_left;
        if (!picture_writer_check(writer, error)) {
            return false;
        }
        if (!request->progress(picture_writer_n_written(writer), request->progress_data)) {
            return fail(error, "interrupted; %s holds only some of the pictures",
                        request->out_path);
        }
    }
    return true;
}

/* Tools pair cameras by file name, so an older picture in a gap would pass for this take's. It may
 * also be the only good copy of a damaged frame, so it stays. */
static bool warn_of_older_picture(const PictureWriter *writer, int camera, int64_t set)
{
    g_autofree char *path = picture_writer_path(writer, camera, set);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (exists) {
        g_warning("%s was there before, and this take has no such frame; "
                  "export to an empty folder to keep takes apart",
                  path);
    }
    return exists;
}

static bool write_sets(Take *take, PictureWriter *writer, const ExportRequest *request,
                       GError **error)
{
    bool warned = false;
    for (int64_t number = 0; number < take_n_sets(take); number++) {
        const FrameSet *set = take_read_set(take, number);
        for (int camera = 0; camera < set->n_cameras; camera++) {
            if (status_is_whole(set->entries[camera].status)) {
                picture_writer_add_stored(writer, camera, number, set->entries[camera].location);
            } else {
                warned = warned || warn_of_older_picture(writer, camera, number);
            }
        }
        if (!wait_for(writer, MAX_QUEUED, request, error)) {
            return false;
        }
    }
    if (!warned) {
        (void)warn_of_older_picture(writer, 0, take_n_sets(take));
    }
    return wait_for(writer, 0, request, error);
}

bool export_pictures(const ExportRequest *request, PictureFormat format, ExportResult *result,
                     GError **error)
{
    g_autoptr(Take) take = take_open(request->take_dir, error);
    if (take == NULL || !check_format(take_manifest(take), format, error)) {
        return false;
    }
    PictureOptions options = {
        .take_dir = request->take_dir,
        .manifest = take_manifest(take),
        .out_dir = request->out_path,
        .format = format,
        .backend = request->backend,
        .n_threads = MIN((int)g_get_num_processors(), MAX_THREADS),
        .skip_damaged = true,
    };
    if (options.backend == BACKEND_AUTO && !debayers(options.manifest, format)) {
        options.backend = BACKEND_CPU;
    } else if (!backend_resolve(&options.backend, error)) {
        return false;
    }
    g_autoptr(PictureWriter) writer = picture_writer_new(&options, error);
    if (writer == NULL || !write_sets(take, writer, request, error)) {
        return false;
    }
    *result = (ExportResult){picture_writer_n_written(writer), picture_writer_n_skipped(writer)};
    return true;
}
