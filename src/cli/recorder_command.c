#include "cli/recorder_command.h"

#include "base/error.h"
#include "cli/options/colour_options.h"
#include "cli/options/notes_options.h"
#include "cli/options/share_option.h"
#include "cli/options/video_options.h"
#include "cli/screen.h"
#include "cli/summary.h"
#include "pixels/gpu_choice.h"
#include "record/take/take_name.h"
#include "setup/check/check.h"
#include "take/disk.h"
#include "take/format/members.h"
#include "take/write/take_writer.h"

typedef struct {
    char *sets, *seconds, *start_at, *pre_roll, *split, *store, *png_every, *backend, *gpu_memory,
        *share, *share_mb, *listen;
    char *codec, *quality;
    gboolean debayer_all, compress_all, strict;
} Arguments;

static void arguments_clear(Arguments *given)
{
    char *texts[] = {given->sets,       given->seconds, given->start_at,  given->pre_roll,
                     given->split,      given->store,   given->png_every, given->backend,
                     given->gpu_memory, given->share,   given->share_mb,  given->listen,
                     given->codec,      given->quality};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_free(texts[i]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool read_arguments(const Arguments *arguments, RecordOptions *options, GError **error)
{
    options->strict = arguments->strict;
    options->pipeline.debayer_all = arguments->debayer_all;
    options->pipeline.compress_all = arguments->compress_all;
    if (options->out_dir == NULL || options->out_dir[0] == '\0') {
        return fail_usage(error, "say where the take goes: --out FOLDER");
    }
    if (!take_length_parse(arguments->sets, arguments->seconds, &options->length, error)) {
        return false;
    }
    if (!store_mode_read_option(arguments->store, &options->pipeline.store, error) ||
        !video_options_read(options->pipeline.store, arguments->codec, arguments->quality,
                            &options->pipeline.video, error)) {
        return false;
    }
    if (arguments->compress_all && options->pipeline.store != STORE_NONE) {
        return fail_usage(error, "--compress-all is a trial, for --store none; to keep the frames, "
                                 "use --store lossless alone");
    }
    return duration_parse("--split", arguments->split, &options->split_ns, error) &&
           record_check_length(options, options->length, error) &&
           (g_strcmp0(arguments->pre_roll, "0") == 0 ||
            duration_parse("--pre-roll", arguments->pre_roll, &options->pre_roll_ns, error)) &&
           start_time_parse(arguments->start_at, &options->start, error) &&
           count_parse("--png-every", arguments->png_every, &options->png_every, error) &&
           backend_from_name(arguments->backend, &options->pipeline.backend, error) &&
           gpu_memory_from_name(arguments->gpu_memory, &options->pipeline.gpu_memory, error);
}

static bool read_notes(RecorderCommand *self, const NotesOptions *given, GError **error)
{
    g_autoptr(JsonObject) notes = notes_options_read(given, error);
    if (notes == NULL || (!self->options.one_take && !take_name_check(given->name, error))) {
        return false;
    }
    self->options.notes = self->notes = members_to_text(notes, false);
    return true;
}

/* Before the backend is resolved: a host with no CUDA may still have NVENC. */
static bool prepare_video(RecorderCommand *self, const ColourRequest *colour, GError **error)
{
    PipelineOptions *pipeline = &self->options.pipeline;
    pipeline->video.by_nvenc = pipeline->backend != BACKEND_CPU;
    bool ready =
        video_options_choose_colours(pipeline->store, colour, self->rig.rig, &self->colours, error);
    pipeline->colours = self->colours;
    return ready && (pipeline->store != STORE_VIDEO || video_codecs(error) != NULL);
}

/* Creates nothing, so that a rig that cannot be armed leaves no folder behind. */
static bool can_hold_takes(const char *dir, GError **error)
{
    g_autofree char *nearest = disk_nearest_existing(dir);
    if (!g_file_test(nearest, G_FILE_TEST_IS_DIR)) {
        return fail(error, "%s is no folder; choose another --out", nearest);
    }
    return access(nearest, W_OK | X_OK) == 0 || fail_errno(error, "cannot make takes in %s", dir);
}

/* Before the emulator, which may move the process to a private network. */
static bool bind_listener(RecorderCommand *self, const char *where, GError **error)
{
    /* The token is no option, which every user of the host could read with ps. */
    return where == NULL ||
           (self->listener = listener_open(where, g_getenv("RIGREC_TOKEN"), error)) != NULL;
}

static int n_shared_sets(const Rig *rig)
{
    return share_n_sets(rig->fps, rig->resend_wait_ms * NS_PER_MS + LIVE_SLACK_NS);
}

static void share_session(Session *session, void *data)
{
    RecorderCommand *self = data;
    if (session == NULL) {
        share_stop(self->share);
        return;
    }
    const Rig *rig = session->rig;
    self->shared_cameras = g_new(SourceCamera, rig->n_cameras);
    for (int camera = 0; camera < rig->n_cameras; camera++) {
        self->shared_cameras[camera] = (SourceCamera){
            rig->cameras[camera].name, session->streams[camera].facts.shape,
            session->geometry != NULL ? session->geometry->cameras[camera] : (Geometry){0}};
    }
    share_start(self->share,
                &(ShareSource){session->stream, n_shared_sets(rig), rig->n_cameras,
                               self->shared_cameras, frame_pool_n_slots(session->streams[0].pool),
                               self->options.pipeline.backend, .clock = session->host_clock});
}

static void start_views(RecorderCommand *self, const char *socket)
{
    RecordOptions *options = &self->options;
    options->control = control_new(self->rig.rig, !options->one_take);
    if (self->listener != NULL) {
        g_message("live page: %s", self->listener->url);
        self->live = live_new(&(LiveOptions){self->listener, self->rig.rig, options->control,
                                             options->pipeline.backend, summary_to_json,
                                             .folders = self->folders});
        options->viewers[options->n_viewers++] = live_viewer(self->live);
    }
    if (self->share != NULL) {
        g_message("sharing at %s", socket);
        options->pipeline.is_shared = true;
        options->viewers[options->n_viewers++] =
            (Viewer){share_session, self, n_shared_sets(self->rig.rig)};
    }
    screen_watch(options->control);
}

bool recorder_command_open(RecorderCommand *self, const Command *command, int argc, char **argv,
                           GError **error)
{
    RecordOptions *options = &self->options;
    bool one = options->one_take;
    g_auto(Arguments) given = {0};
    g_auto(NotesOptions) notes = {0};
    g_auto(ColourRequest) colour = {0};
    const GOptionEntry entries[] = {
        {"pre-roll", 0, 0, G_OPTION_ARG_STRING, &given.pre_roll,
         "Keep this much in memory, and begin each take with it", "S"},
        {"split", 0, 0, G_OPTION_ARG_STRING, &given.split,
         "Record at once and without a gap, as takes of this length; --seconds is then the total",
         "S"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &self->out,
         one ? "The take's folder, new or empty" : "The folder for the takes: 001, 002-NAME, ...",
         one ? "TAKE" : "DIR"},
        {"sets", 0, 0, G_OPTION_ARG_STRING, &given.sets,
         "Stop a take this many sets after its start", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_STRING, &given.seconds,
         "Stop a take this long after its start", "S"},
        {"start-at", 0, 0, G_OPTION_ARG_STRING, &given.start_at,
         "Start a take at this time, the same on every host: 2026-03-01T14:30:00Z", "TIME"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &given.strict,
         "Stop at the first set that is not complete", NULL},
        {"store", 0, 0, G_OPTION_ARG_STRING, &given.store,
         "raw (the default), lossless (compressed), rgb (debayered), video or none (the index "
         "only)",
         "MODE"},
        VIDEO_OPTION_ENTRIES(given.codec, given.quality),
        COLOUR_OPTIONS(&colour),
        {"png-every", 0, 0, G_OPTION_ARG_STRING, &given.png_every,
         "Write sets 0, N, 2N, ... as debayered pictures too", "N"},
        {"backend", 0, 0, G_OPTION_ARG_STRING, &given.backend,
         "What debayers and compresses: auto (the default), cuda or cpu", "NAME"},
        {"debayer-all", 0, 0, G_OPTION_ARG_NONE, &given.debayer_all,
         "Debayer every frame, whatever is stored", NULL},
        {"compress-all", 0, 0, G_OPTION_ARG_NONE, &given.compress_all,
         "With --store none: compress every frame, and discard it", NULL},
        {"gpu-memory", 0, 0, G_OPTION_ARG_STRING, &given.gpu_memory,
         "How frames reach the GPU: auto (the default), copy, mapped or managed", "MODE"},
        SHARE_OPTION_ENTRIES(given.share, given.share_mb),
        {"listen", 0, 0, G_OPTION_ARG_STRING, &given.listen,
         "Serve the live page, the HTTP API and /metrics; a bare port is on loopback",
         "[ADDR:]PORT"},
        NOTES_OPTION_ENTRIES(notes),
        RIG_OPTION_ENTRIES(self->rig),
        {NULL},
    };
    /* One take has nothing before it to keep, and is not split. */
    bool ready = cli_parse(command, one ? entries + 2 : entries, argc, argv, error);
    options->out_dir = self->out;
    self->folders[0] = self->out;
    ready = ready && read_arguments(&given, options, error) && read_notes(self, &notes, error) &&
            rig_options_load(&self->rig, argv[1], error) && prepare_video(self, &colour, error) &&
            (one ? take_path_is_free : can_hold_takes)(self->out, error) &&
            bind_listener(self, given.listen, error) &&
            share_option_open(given.share, given.share_mb, &self->share, error) &&
            rig_options_emulate(&self->rig, error) &&
            backend_resolve(&options->pipeline.backend, error);
    if (ready) {
        options->pipeline.receiver = self->rig.receiver_kind;
        options->check_host = check_before_take;
        interrupts_catch();
        start_views(self, given.share);
    }
    return ready;
}

void recorder_command_clear(RecorderCommand *self)
{
    g_clear_pointer(&self->share, share_free);
    g_free(self->shared_cameras);
    g_free(self->colours);
    g_clear_pointer(&self->live, live_free);
    g_clear_pointer(&self->options.control, control_free);
    g_clear_pointer(&self->listener, listener_free);
    rig_options_clear(&self->rig);
    g_free(self->notes);
    g_free(self->out);
}
