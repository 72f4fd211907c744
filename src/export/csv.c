#include "export/export.h"

#include "base/error.h"
#include "base/fd.h"
#include "store/layout.h"
#include "store/take.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* RFC 4180. A rig file allows no name that a spreadsheet would run, but take.json may be edited. */
static char *quote(const char *name)
{
    g_autofree char *text = g_strconcat(strspn(name, "=+-@\t\r") > 0 ? "'" : "", name, NULL);
    if (strpbrk(text, ",\"\r\n") == NULL) {
        return g_strdup(text);
    }
    g_autoptr(GString) doubled = g_string_new(text);
    g_string_replace(doubled, "\"", "\"\"", 0);
    return g_strdup_printf("\"%s\"", doubled->str);
}

static void write_row(FILE *file, const FrameSet *set, const char *camera, const SetEntry *entry)
{
    (void)fprintf(file, "%" PRId64 ",%s,%s,%s,", set->number, camera, status_name(entry->status),
                  cause_name(entry->cause));
    if (set->scheduled.ns != 0) {
        (void)fprintf(file, "%" PRId64, set->scheduled.ns);
    }
    (void)fputc(',', file);
    if (entry->has_timestamp) {
        (void)fprintf(file, "%" PRId64, entry->timestamp.ns);
    }
    (void)fputc('\n', file);
}

static bool write_rows(FILE *file, Take *take, const ExportRequest *request, ExportResult *result,
                       GError **error)
{
    const Manifest *manifest = take_manifest(take);
    g_auto(GStrv) names = g_new0(char *, manifest->n_cameras + 1);
    for (int camera = 0; camera < manifest->n_cameras; camera++) {
        names[camera] = quote(manifest->cameras[camera].name);
    }
    (void)fputs("set,camera,status,cause,scheduled_ns,timestamp_ns\n", file);
    for (int64_t number = 0; number < take_n_sets(take) && !ferror(file); number++) {
        const FrameSet *set = take_read_set(take, number);
        for (int camera = 0; camera < set->n_cameras; camera++) {
            write_row(file, set, names[camera], &set->entries[camera]);
        }
        result->n_written += set->n_cameras;
        if (!request->progress(result->n_written, request->progress_data)) {
            return fail(error, "interrupted before %s was written", request->out_path);
        }
    }
    return !ferror(file) || fail_errno(error, "cannot write %s", request->out_path);
}

/* Takes the descriptor, which may be -1 with errno set. */
static bool write_and_close(Fd fd, Take *take, const ExportRequest *request, ExportResult *result,
                            GError **error)
{
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file == NULL) {
        error_set_errno(error, "cannot create %s", request->out_path);
        fd_close(&fd);
        return false;
    }
    bool written = write_rows(file, take, request, result, error);
    if (fclose(file) != 0 && written) {
        return fail_errno(error, "cannot write %s", request->out_path);
    }
    return written;
}

/* Of any take: the slip of the hand that names another is as costly. */
static bool names_file_of_take(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *manifest = g_build_filename(folder, TAKE_MANIFEST_FILE, NULL);
    return g_str_has_suffix(name, ".mcap") ||
           (layout_is_own_file(name) && g_file_test(manifest, G_FILE_TEST_EXISTS));
}

static bool check_target(const char *path, GError **error)
{
    g_autofree char *resolved = realpath(path, NULL);
    if (names_file_of_take(path) || (resolved != NULL && names_file_of_take(resolved))) {
        return fail_usage(error, "%s is one of a take's own files; choose another --out", path);
    }
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/")) {
        return fail_usage(error, "%s is a folder, and csv is one file; try --out frames.csv", path);
    }
    return true;
}

bool export_csv(const ExportRequest *request, ExportResult *result, GError **error)
{
    const char *path = request->out_path;
    g_autoptr(Take) take = take_open(request->take_dir, error);
    if (take == NULL || !check_target(path, error)) {
        return false;
    }
    /* A link, a pipe or a device is written through; a rename would replace it. */
    struct stat existing = {0};
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return write_and_close(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), take, request, result,
                               error);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0) {
        return fail_errno(error, "cannot create %s", folder);
    }
    g_autofree char *draft = g_build_filename(folder, ".rigrec-XXXXXX", NULL);
    Fd fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    bool written = write_and_close(fd, take, request, result, error) &&
                   (rename(draft, path) == 0 || fail_errno(error, "cannot create %s", path));
    if (!written && fd >= 0) {
        (void)unlink(draft);
    }
    return written;
}
