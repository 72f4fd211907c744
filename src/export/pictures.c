#include "export/export.h"

#include "base/error.h"
#include "export/picture_writer.h"

#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

/* The queue holds only locations. */
enum { MAX_QUEUED = 256 };

static bool check_format(const Manifest *manifest, PictureFormat format, GError **error)
{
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
static bool wait_for(PictureWriter *writer, int64_t n_left, const Export *export, GError **error)
{
    for (bool reached = false; !reached;) {
        reached = picture_writer_wait(writer, n_left, PROGRESS_PERIOD_NS) <= n_left;
        if (!picture_writer_check(writer, error)) {
            return false;
        }
        if (!export_progress(export, picture_writer_n_written(writer), 0,
                             export->tally.n_whole_frames, error)) {
            return false;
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

static bool write_sets(PictureWriter *writer, const Export *export, GError **error)
{
    bool warned = false;
    int64_t cursor = 0;
    for (const FrameSet *set;
         (set = selection_next(export->selection, export->take, &cursor)) != NULL;) {
        for (int i = 0; i < export->selection->n_cameras; i++) {
            int camera = export->selection->cameras[i];
            if (status_is_whole(set->entries[camera].status)) {
                picture_writer_add_stored(writer, camera, set->number,
                                          set->entries[camera].location);
            } else {
                warned = warned || warn_of_older_picture(writer, camera, set->number);
            }
        }
        if (!wait_for(writer, MAX_QUEUED, export, error)) {
            return false;
        }
    }
    if (!warned) {
        (void)warn_of_older_picture(writer, 0, take_n_sets(export->take));
    }
    return wait_for(writer, 0, export, error);
}

static bool export_pictures(const Export *export, PictureFormat format, ExportResult *result,
                            GError **error)
{
    const ExportRequest *request = export->request;
    if (!check_format(export->manifest, format, error)) {
        return false;
    }
    PictureOptions options = {
        .take_dir = request->take_dir,
        .manifest = export->manifest,
        .out_dir = request->out_path,
        .format = format,
        .backend = request->backend,
        .n_threads = export->n_threads,
        .colours = export->colours,
        .skip_damaged = true,
    };
    if (options.backend == BACKEND_AUTO && !debayers(options.manifest, format)) {
        options.backend = BACKEND_CPU;
    } else if (!backend_resolve(&options.backend, error)) {
        return false;
    }
    g_autoptr(PictureWriter) writer = picture_writer_new(&options, error);
    if (writer == NULL || !write_sets(writer, export, error)) {
        return false;
    }
    result->n_written = picture_writer_n_written(writer);
    result->n_damaged = picture_writer_n_skipped(writer);
    return true;
}

bool export_pgm(const Export *export, ExportResult *result, GError **error)
{
    return export_pictures(export, PICTURE_PGM, result, error);
}

bool export_png(const Export *export, ExportResult *result, GError **error)
{
    return export_pictures(export, PICTURE_PNG, result, error);
}
