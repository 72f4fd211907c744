#include "base/error.h"
#include "cli/listen_option.h"
#include "cli/rig_options.h"
#include "cli/summary.h"
#include "convert/gpu_choice.h"
#include "record/recorder.h"
#include "store/take_writer.h"

#include <math.h>
#include <stdio.h>

#define PROGRESS_NS (200 * NS_PER_MS)
#define MOST_SECONDS 1e8

typedef struct {
    char *out;
    char *sets;
    char *seconds;
    char *start_at;
    char *store;
    char *png_every;
    char *backend;
    char *gpu_memory;
    gboolean debayer_all;
    gboolean strict;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_free(arguments->out);
    g_free(arguments->sets);
    g_free(arguments->seconds);
    g_free(arguments->start_at);
    g_free(arguments->store);
    g_free(arguments->png_every);
    g_free(arguments->backend);
    g_free(arguments->gpu_memory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse_count(const char *option, const char *text, int64_t *count, GError **error)
{
    return text == NULL || g_ascii_string_to_signed(text, 10, 1, G_MAXUINT32, count, NULL) ||
           fail_usage(error, "%s takes a whole number from 1 to %u, not '%s'", option, G_MAXUINT32,
                      text);
}

static bool parse_seconds(const char *text, int64_t *duration_ns, GError **error)
{
    if (text == NULL) {
        return true;
    }
    char *end = NULL;
    double seconds = g_ascii_strtod(text, &end);
    if (*end != '\0' || !(seconds >= 1e-6 && seconds <= MOST_SECONDS)) {
        return fail_usage(error, "--seconds takes a number above 0, such as 2.5, not '%s'", text);
    }
    *duration_ns = llround(seconds * 1e9);
    return true;
}

static bool read_arguments(const Arguments *arguments, RecordOptions *options, GError **error)
{
    options->out_dir = arguments->out;
    options->strict = arguments->strict;
    options->pipeline.debayer_all = arguments->debayer_all;
    if (arguments->out == NULL || arguments->out[0] == '\0') {
        return fail_usage(error, "say where the take goes: --out FOLDER");
    }
    if (arguments->sets != NULL && arguments->seconds != NULL) {
        return fail_usage(error, "give --sets or --seconds, not both");
    }
    return store_mode_read_option(arguments->store, &options->pipeline.store, error) &&
           parse_count("--sets", arguments->sets, &options->n_sets, error) &&
           parse_seconds(arguments->seconds, &options->duration_ns, error) &&
           start_time_parse(arguments->start_at, &options->start, error) &&
           parse_count("--png-every", arguments->png_every, &options->png_every, error) &&
           backend_from_name(arguments->backend, &options->pipeline.backend, error) &&
           gpu_memory_from_name(arguments->gpu_memory, &options->pipeline.gpu_memory, error);
}

static void show_progress(const RecordProgress *progress)
{
    static MonoTime next;
    if (mono_now().ns < next.ns) {
        return;
    }
    next = mono_after(mono_now(), PROGRESS_NS);
    if (progress->n_pictures_left > 0) {
        cli_progress("the take is safe; %" G_GINT64_FORMAT " pictures to go (Ctrl-C skips them)",
                     progress->n_pictures_left);
        return;
    }
    if (progress->elapsed_ns < 0) {
        cli_progress("waiting: the take starts in %.1f s", -ns_to_s(progress->elapsed_ns));
        return;
    }
    const LedgerCounts *counts = &progress->counts;
    g_autofree char *wanted = progress->n_sets_wanted > 0
                                  ? g_strdup_printf("/%" G_GINT64_FORMAT, progress->n_sets_wanted)
                                  : g_strdup("");
    g_autofree char *size = g_format_size((guint64)counts->n_bytes);
    g_autofree char *unwritten = g_format_size((guint64)progress->n_bytes_unwritten);
    cli_progress("%s %.1f s: %" G_GINT64_FORMAT "%s triggered, %" G_GINT64_FORMAT
                 " complete, %" G_GINT64_FORMAT " not, %s, %s to write",
                 progress->stopping ? "finishing" : "recording", ns_to_s(progress->elapsed_ns),
                 counts->n_triggers, wanted, counts->n_complete_sets,
                 counts->n_closed_sets - counts->n_complete_sets, size, unwritten);
}

/* One Ctrl-C ends the take, if it is still running; the next one skips the pictures. */
static bool interrupted_since_take_ended(void)
{
    static int n_before = -1;
    n_before = n_before < 0 ? interrupts_count() : n_before;
    return interrupts_count() > n_before;
}

/* What the take says about its debayering, or NULL. */
static JsonObject *read_debayering(const char *take_dir)
{
    g_autoptr(JsonObject) finished = NULL;
    g_autoptr(Manifest) manifest = manifest_read(take_dir, &finished, NULL);
    return manifest != NULL && finished != NULL && json_object_has_member(finished, "debayer")
               ? json_object_ref(json_object_get_object_member(finished, "debayer"))
               : NULL;
}

static void print_debayering(JsonObject *debayering)
{
    int64_t n_failed = json_object_get_int_member(debayering, "failed_frames");
    printf("debayered: %" G_GINT64_FORMAT " frames",
           json_object_get_int_member(debayering, "frames"));
    if (n_failed > 0) {
        printf("; the GPU failed on %" G_GINT64_FORMAT " more", n_failed);
    }
    printf("\n");
}

static ExitStatus report(const RecordOptions *options, const FinishedTake *result, GError **error)
{
    const GError *failure = result->failure;
    if (!result->has_summary) {
        g_propagate_error(error, g_error_copy(failure));
        return EXIT_FAILED;
    }
    const TakeSummary *summary = &result->summary;
    ExitStatus status = summary_exit_status(summary);
    if (failure != NULL && (status == EXIT_GOOD || summary->n_sets == 0)) {
        status = EXIT_FAILED;
    }
    g_autofree char *take = g_filename_display_name(options->out_dir);
    g_autoptr(JsonObject) debayering = read_debayering(options->out_dir);
    if (cli_wants_json()) {
        JsonObject *json = summary_to_json(summary);
        json_object_set_string_member(json, "take", take);
        json_object_set_string_member(json, "backend", backend_name(options->pipeline.backend));
        if (debayering != NULL) {
            json_object_set_object_member(json, "debayer", json_object_ref(debayering));
        }
        json_object_set_int_member(json, "pictures", result->n_pictures);
        if (failure != NULL) {
            g_autofree char *message = g_utf8_make_valid(failure->message, -1);
            json_object_set_string_member(json, "error", message);
        }
        cli_print_json(json);
    } else {
        summary_print(summary);
        if (debayering != NULL) {
            print_debayering(debayering);
        }
        printf("take: %s\n", take);
        if (result->n_pictures > 0) {
            printf("pictures: %" G_GINT64_FORMAT " in %s/png\n", result->n_pictures, take);
        }
    }
    if (failure != NULL) {
        cli_print_error(failure, status);
    }
    return status;
}

static ExitStatus run_record(int argc, char **argv, GError **error)
{
    g_auto(Arguments) arguments = {0};
    g_auto(RigOptions) rig = {0};
    g_auto(ListenOption) listen = {0};
    const GOptionEntry entries[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &arguments.out, "The take's folder, new or empty",
         "TAKE"},
        {"sets", 0, 0, G_OPTION_ARG_STRING, &arguments.sets, "Stop after this many sets", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_STRING, &arguments.seconds,
         "Stop after this long; with neither, Ctrl-C stops", "S"},
        {"start-at", 0, 0, G_OPTION_ARG_STRING, &arguments.start_at,
         "Begin at this time, the same on every host: 2026-03-01T14:30:00Z", "TIME"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &arguments.strict,
         "Stop at the first set that is not complete", NULL},
        {"store", 0, 0, G_OPTION_ARG_STRING, &arguments.store,
         "raw (the default), rgb (debayered) or none (the index only)", "MODE"},
        {"png-every", 0, 0, G_OPTION_ARG_STRING, &arguments.png_every,
         "Write sets 0, N, 2N, ... as debayered pictures too", "N"},
        {"backend", 0, 0, G_OPTION_ARG_STRING, &arguments.backend,
         "What debayers: auto (the default), cuda or cpu", "NAME"},
        {"debayer-all", 0, 0, G_OPTION_ARG_NONE, &arguments.debayer_all,
         "Debayer every frame, whatever is stored", NULL},
        {"gpu-memory", 0, 0, G_OPTION_ARG_STRING, &arguments.gpu_memory,
         "How frames reach the GPU: auto (the default), copy, mapped or managed", "MODE"},
        LISTEN_OPTION_ENTRY(listen),
        RIG_OPTION_ENTRIES(rig),
        {NULL},
    };
    RecordOptions options = {.stop_wanted = interrupted_once,
                             .hurry_wanted = interrupted_since_take_ended,
                             .on_progress = show_progress};
    if (!cli_parse(&command_record, entries, argc, argv, error) ||
        !read_arguments(&arguments, &options, error) || !rig_options_load(&rig, argv[1], error) ||
        !take_path_is_free(options.out_dir, error) || !listen_option_bind(&listen, error) ||
        !rig_options_emulate(&rig, error) || !backend_resolve(&options.pipeline.backend, error)) {
        return EXIT_FAILED;
    }
    options.receiver = rig.receiver_kind;
    interrupts_catch();
    g_autoptr(Desk) desk = desk_new(rig.rig, false);
    options.desk = desk;
    g_autoptr(Live) live = listen_option_serve(&listen, rig.rig, desk, options.pipeline.backend);
    bool take_exists = record_take(rig.rig, &options, error);
    cli_progress_end();
    return take_exists ? report(&options, desk_finished_take(desk, 0), error) : EXIT_FAILED;
}

const Command command_record = {
    .name = "record",
    .operands = "RIG --out TAKE",
    .n_operands = 1,
    .summary = "Record synchronised sets from a rig's cameras",
    .examples =
        "  rigrec record rig.ini --out takes/walk --seconds 10\n"
        "  rigrec record rig.ini --out takes/rgb --sets 300 --store rgb --backend cuda\n"
        "  rigrec record rig.ini --out takes/try --seconds 5 --store none --debayer-all\n"
        "  rigrec record rig.ini --out walk/left --links left --start-at 2026-03-01T14:30:00Z\n"
        "  rigrec record configs/demo.ini --emulate --out takes/demo --sets 60 "
        "--png-every 30\n",
    .run = run_record,
};
