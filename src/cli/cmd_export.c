#include "base/error.h"
#include "cli/summary.h"
#include "export/export.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_PERIOD_NS (200 * NS_PER_MS)
#define FORMATS "csv, pgm or png"

typedef struct {
    const char *name;
    const char *unit;
    bool is_table;
    PictureFormat picture;
} Format;

typedef struct {
    const Format *format;
    int64_t n_total;
    MonoTime next_line;
} Progress;

static const Format formats[] = {
    {.name = "csv", .unit = "row", .is_table = true},
    {.name = "pgm", .unit = "picture", .picture = PICTURE_PGM},
    {.name = "png", .unit = "picture", .picture = PICTURE_PNG},
};

static const Format *find_format(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(name, formats[i].name) == 0) {
            return &formats[i];
        }
    }
    error_set(error, RIGREC_ERROR_USAGE,
              "this version of rigrec does not have the format '%s'; use " FORMATS, name);
    return NULL;
}

static bool show_progress(int64_t n_done, void *data)
{
    Progress *progress = data;
    if (mono_now().ns >= progress->next_line.ns) {
        cli_progress("wrote %" PRId64 " of %" PRId64 " %ss", n_done, progress->n_total,
                     progress->format->unit);
        progress->next_line = mono_after(mono_now(), PROGRESS_PERIOD_NS);
    }
    return interrupts_count() == 0;
}

static bool is_stdout(const char *path)
{
    struct stat named = {0};
    struct stat out = {0};
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
           named.st_dev == out.st_dev && named.st_ino == out.st_ino;
}

static void print_json(const Format *format, const char *out_path, ExportResult result,
                       const TakeSummary *summary)
{
    g_autofree char *out = g_utf8_make_valid(out_path, -1);
    JsonObject *object = json_object_new();
    json_object_set_string_member(object, "format", format->name);
    json_object_set_string_member(object, "out", out);
    json_object_set_int_member(object, "written", result.n_written);
    json_object_set_int_member(object, "damaged_frames", result.n_damaged);
    json_object_set_int_member(object, "sets", summary->n_sets);
    json_object_set_int_member(object, "complete_sets", summary->n_complete_sets);
    cli_print_json(object);
}

static ExitStatus report(const Format *format, const ExportRequest *request, ExportResult result,
                         const TakeSummary *summary)
{
    if (cli_wants_json()) {
        print_json(format, request->out_path, result, summary);
    } else if (!is_stdout(request->out_path)) {
        printf("Wrote %" PRId64 " %s%s to %s\n", result.n_written, format->unit,
               result.n_written == 1 ? "" : "s", request->out_path);
    }
    if (result.n_damaged > 0) {
        g_warning("the take is damaged; 'rigrec verify --deep' names each bad frame, and 'rigrec "
                  "recover' mends the rest");
        return EXIT_INCOMPLETE;
    }
    if (!take_summary_is_good(summary)) {
        g_autofree char *verdict = summary_verdict(summary);
        g_warning("%s; %s", verdict,
                  take_summary_needs_recovery(summary)
                      ? "run 'rigrec recover' on the take, and export it again"
                      : "'rigrec verify' says more");
    }
    return summary_exit_status(summary);
}

static ExitStatus export_take(const Format *format, ExportRequest request, GError **error)
{
    g_auto(TakeSummary) summary = {0};
    if (!take_summarise(request.take_dir, NULL, &summary, error)) {
        return EXIT_FAILED;
    }
    Progress progress = {
        .format = format,
        .n_total = format->is_table
                       ? summary.n_sets * summary.n_cameras
                       : summary.n_frames[STATUS_OK] + summary.n_frames[STATUS_MISTIMED],
        .next_line = mono_after(mono_now(), PROGRESS_PERIOD_NS),
    };
    request.progress = show_progress;
    request.progress_data = &progress;
    /* So that Ctrl-C leaves no half-written file. */
    interrupts_catch();
    ExportResult result = {0};
    bool done = format->is_table ? export_csv(&request, &result, error)
                                 : export_pictures(&request, format->picture, &result, error);
    cli_progress_end();
    return done ? report(format, &request, result, &summary) : EXIT_FAILED;
}

static ExitStatus run(int argc, char **argv, GError **error)
{
    g_autofree char *format_name = NULL;
    g_autofree char *out_path = NULL;
    g_autofree char *backend = NULL;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, (void *)&format_name,
         "csv (status and times), pgm (the untouched mosaic) or png (debayered)", "FORMAT"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, (void *)&out_path,
         "The file for csv; the folder for pictures", "PATH"},
        {"backend", 0, 0, G_OPTION_ARG_STRING, (void *)&backend,
         "Where png is debayered: auto (the default), cuda or cpu", "NAME"},
        {NULL},
    };
    if (!cli_parse(&command_export, entries, argc, argv, error)) {
        return EXIT_FAILED;
    }
    if (format_name == NULL || out_path == NULL || *out_path == '\0') {
        error_set(error, RIGREC_ERROR_USAGE, "export needs --format (" FORMATS ") and --out PATH");
        return EXIT_FAILED;
    }
    ExportRequest request = {.take_dir = argv[1], .out_path = out_path};
    const Format *format = find_format(format_name, error);
    if (format == NULL || !backend_from_name(backend, &request.backend, error)) {
        return EXIT_FAILED;
    }
    return export_take(format, request, error);
}

const Command command_export = {
    .name = "export",
    .operands = "TAKE --format csv|pgm|png --out PATH",
    .n_operands = 1,
    .summary = "Write a take's frames as pictures, or its timing as a table",
    .examples = "  rigrec export takes/001 --format png --out pictures\n"
                "  rigrec export takes/001 --format csv --out frames.csv\n",
    .run = run,
};
