#include "record/recorder.h"

#include "base/error.h"
#include "capture/capture.h"
#include "capture/feasibility.h"
#include "check/check.h"
#include "record/forecast.h"
#include "record/room_watch.h"
#include "record/stills.h"
#include "store/camera_folder.h"

#include <stdatomic.h>

/* A segment's chunk index waits in memory until the segment ends. */
enum { MOST_SETS_PER_SEGMENT = 20000, MOST_FRAMES_IN_OPEN_SEGMENTS = 400000 };
/* With no disk to wait for, frames wait only for resends, the aligner and the debayer. */
#define UNSTORED_WAIT_NS (500 * NS_PER_MS)

typedef struct {
    const RecordOptions *options;
    Session *session;
    const Manifest *manifest;
    Pipeline *pipeline;
    TakeWriter *writer;
    RoomWatch *room;
    Stills *stills; /* or NULL */
    RecordProgress progress;
    MonoTime begun;
    atomic_llong bytes_pushed;
    GError *failure;
    GError *no_room; /* if that is what ended the triggers */
} Recording;

static Manifest *describe_take(Session *session, StoreMode store)
{
    const Rig *rig = session->rig;
    Manifest *manifest = manifest_new(rig->n_cameras);
    size_t largest_bytes = 1;
    for (int camera = 0; camera < rig->n_cameras; camera++) {
        ImageShape shape = session->streams[camera].facts.shape;
        shape = store == STORE_RGB ? image_debayered_shape(shape) : shape;
        largest_bytes = MAX(largest_bytes, frame_slot_bytes(image_bytes(shape)));
        manifest->cameras[camera] =
            (TakeCamera){.name = g_strdup(rig->cameras[camera].name),
                         .shape = shape,
                         .disk = g_strdup(rig->cameras[camera].disk),
                         .timestamp_offset_ns = session->timestamp_offsets_ns[camera],
                         .details = session_describe_camera(session, camera)};
    }
    manifest->store = store;
    int64_t most_sets = MIN(MOST_SETS_PER_SEGMENT, MOST_FRAMES_IN_OPEN_SEGMENTS / rig->n_cameras);
    manifest->sets_per_segment =
        CLAMP(rig->segment_mb * INT64_C(1000000) / (int64_t)largest_bytes, 1, most_sets);
    manifest->rig = rig_to_json(rig);
    manifest->timescale = host_clock_timescale(session->host_clock);
    return manifest;
}

static void on_trigger(int64_t set, PtpTime scheduled, void *data)
{
    take_writer_add_trigger(((Recording *)data)->writer, set, scheduled);
}

static void on_frame(Frame *frame, void *data)
{
    Recording *recording = data;
    if (recording->manifest->store != STORE_NONE) {
        recording->bytes_pushed +=
            (int64_t)image_bytes(recording->manifest->cameras[frame->info.camera].shape);
    }
    pipeline_push(recording->pipeline, frame);
}

static void on_stray(const Arrival *arrival, void *data)
{
    take_writer_add_stray(((Recording *)data)->writer, arrival->camera, arrival->timestamp,
                          arrival->loss == CAUSE_NONE);
}

static void on_set(const FrameSet *set, void *data)
{
    take_writer_add_set(((Recording *)data)->writer, set);
}

static void on_clock(JsonObject *entry, void *data)
{
    take_writer_add_event(((Recording *)data)->writer, "clock", entry);
}

static void on_stored(const Frame *frame, FrameLocation location, void *data)
{
    const Recording *recording = data;
    room_watch_note_stored(recording->room, frame->info.camera, frame->info.set);
    if (recording->stills != NULL) {
        stills_offer(recording->stills, frame, location);
    }
}

static bool breaks_strictness(const Recording *recording)
{
    const LedgerCounts *counts = &recording->progress.counts;
    return recording->options->strict && counts->n_complete_sets < counts->n_closed_sets;
}

static bool has_failed(Recording *recording)
{
    return recording->failure != NULL ||
           !pipeline_check(recording->pipeline, &recording->failure) ||
           !take_writer_check(recording->writer, &recording->failure);
}

static bool on_tick(const LedgerCounts *counts, void *data)
{
    Recording *recording = data;
    const RecordOptions *options = recording->options;
    RecordProgress *progress = &recording->progress;
    progress->counts = *counts;
    progress->elapsed_ns = mono_now().ns - recording->begun.ns;
    /* Only a sender's pulses cannot be counted beforehand. */
    bool time_is_up = progress->n_sets_wanted == 0 && options->duration_ns > 0 &&
                      progress->elapsed_ns >= options->duration_ns;
    progress->stopping = progress->stopping || options->stop_wanted() || time_is_up ||
                         breaks_strictness(recording) || has_failed(recording) ||
                         !room_watch_check(recording->room, counts, &recording->no_room);
    int64_t bytes_done = take_writer_bytes_done(recording->writer);
    progress->n_bytes_unwritten = MAX(recording->bytes_pushed - bytes_done, 0);
    options->on_progress(progress);
    return !progress->stopping;
}

static JsonObject *describe_outcome(const Recording *recording)
{
    const Session *session = recording->session;
    JsonArray *streams = json_array_new();
    uint64_t n_kernel_drops = 0;
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        JsonObject *stream = json_object_new();
        json_object_set_string_member(stream, "camera", session->rig->cameras[camera].name);
        receiver_describe(session->receiver, camera, stream);
        json_array_add_object_element(streams, stream);
        StreamStats stats = receiver_stats(session->receiver, camera);
        n_kernel_drops += stats.n_kernel_drops;
        if (stats.n_rejected_packets > 0) {
            g_warning("camera '%s': dropped %" G_GUINT64_FORMAT " packets that came from another "
                      "address, or whose size or place does not fit packet_size and the frame",
                      session->rig->cameras[camera].name, stats.n_rejected_packets);
        }
    }
    if (n_kernel_drops > 0) {
        g_warning("the kernel dropped %" G_GUINT64_FORMAT " packets from full socket buffers; "
                  "raise socket_buffer_mb and net.core.rmem_max",
                  n_kernel_drops);
    }
    JsonObject *outcome = json_object_new();
    json_object_set_string_member(outcome, "ended_by",
                                  recording->failure != NULL          ? "error"
                                  : recording->no_room != NULL        ? "disk_full"
                                  : breaks_strictness(recording)      ? "strict"
                                  : recording->options->stop_wanted() ? "signal"
                                                                      : "limit");
    const GError *reason = recording->failure != NULL ? recording->failure : recording->no_room;
    if (reason != NULL) {
        g_autofree char *message = g_utf8_make_valid(reason->message, -1);
        json_object_set_string_member(outcome, "error", message);
    }
    pipeline_describe(recording->pipeline, outcome);
    json_object_set_array_member(outcome, "streams", streams);
    return outcome;
}

static int64_t finish_stills(Recording *recording)
{
    RecordProgress *progress = &recording->progress;
    while ((progress->n_pictures_left = stills_wait(recording->stills)) > 0) {
        if (recording->options->hurry_wanted()) {
            g_warning("left %" G_GINT64_FORMAT " pictures unwritten; 'rigrec export' can make them",
                      progress->n_pictures_left);
            break;
        }
        recording->options->on_progress(progress);
    }
    return stills_conclude(recording->stills);
}

/* Whatever fails on the way, the take is finished as far as it got. */
static bool run(Recording *recording, Capture *capture, GError **error)
{
    pipeline_start(recording->pipeline, &(PipelineOutput){recording->writer, on_stored, recording});
    CaptureSink sink = {.ledger = {on_trigger, on_frame, on_stray, on_set, recording},
                        .on_clock = on_clock,
                        .on_tick = on_tick};
    GError *not_started = NULL;
    recording->begun = mono_now();
    if (!capture_run(capture, &sink, &recording->progress.counts, &not_started)) {
        g_clear_error(&recording->failure);
        recording->failure = not_started;
    }
    pipeline_drain(recording->pipeline);

    bool failed = has_failed(recording) || recording->no_room != NULL;
    g_autoptr(JsonObject) outcome = describe_outcome(recording);
    bool finished = take_writer_finish(recording->writer, outcome, failed ? NULL : error);
    session_stop(recording->session);
    if (failed) {
        GError **reason = recording->failure != NULL ? &recording->failure : &recording->no_room;
        g_propagate_error(error, g_steal_pointer(reason));
    }
    g_clear_error(&recording->no_room);
    return finished && !failed;
}

static int64_t count_sets(const Session *session, const RecordOptions *options)
{
    if (options->duration_ns == 0 || session->rig->trigger.mode == TRIGGER_EXTERNAL) {
        return options->n_sets;
    }
    return sets_in_duration(session->rate, options->duration_ns);
}

static bool record_on(Session *session, const PacePlan *plan, const RecordOptions *options,
                      RecordResult *result, GError **error)
{
    g_autoptr(Manifest) manifest = describe_take(session, options->pipeline.store);
    int64_t n_expected =
        plan->n_sets > 0 ? plan->n_sets : sets_in_duration(plan->rate, options->duration_ns);
    g_autoptr(RoomWatch) room =
        room_watch_new(options->out_dir, manifest, rate_fps(plan->rate), n_expected);
    forecast_take(options->out_dir, manifest, session, n_expected);
    g_autoptr(Pipeline) pipeline = pipeline_new(session, &options->pipeline, error);
    g_autoptr(Capture) capture = pipeline != NULL ? capture_new(session, plan, error) : NULL;
    if (capture == NULL) {
        return false;
    }
    if (options->stop_wanted()) {
        return fail(error, "interrupted before the first trigger; nothing was recorded");
    }
    /* Last, so that a rig that cannot record leaves no folder behind. */
    g_autoptr(TakeWriter) writer = take_writer_new(options->out_dir, manifest, error);
    if (writer == NULL) {
        return false;
    }
    g_autoptr(GError) no_stills = NULL;
    g_autoptr(Stills) stills = options->png_every > 0
                                   ? stills_new(options->out_dir, manifest, options->png_every,
                                                options->pipeline.backend, &no_stills)
                                   : NULL;
    if (no_stills != NULL) {
        g_warning("recording without pictures: %s", no_stills->message);
    }
    Recording recording = {.options = options,
                           .session = session,
                           .manifest = manifest,
                           .pipeline = pipeline,
                           .writer = writer,
                           .room = room,
                           .stills = stills,
                           .progress = {.n_sets_wanted = plan->n_sets}};
    result->take_exists = true;
    bool recorded = run(&recording, capture, error);
    result->n_pictures = stills != NULL ? finish_stills(&recording) : 0;
    return recorded;
}

static bool check_disks(const Rig *rig, StoreMode store, GError **error)
{
    for (int camera = 0; camera < rig->n_cameras && store != STORE_NONE; camera++) {
        const RigCamera *config = &rig->cameras[camera];
        if (config->disk != NULL && !camera_disk_is_usable(config->disk, error)) {
            g_prefix_error(error, "camera '%s': ", config->name);
            return false;
        }
    }
    return true;
}

/* The most sets that can be in the pools at once; 0 leaves that to the rig file. */
static int64_t most_pooled_sets(const Rig *rig, StoreMode store, int64_t n_sets)
{
    if (store != STORE_NONE || rig->memory_mb.given) {
        return n_sets;
    }
    int64_t n_waiting =
        sets_in_duration(rig->fps, rig->resend_wait_ms * NS_PER_MS + UNSTORED_WAIT_NS);
    return n_sets > 0 ? MIN(n_sets, n_waiting) : n_waiting;
}

bool record_take(const Rig *rig, const RecordOptions *options, RecordResult *result, GError **error)
{
    *result = (RecordResult){0};
    StoreMode store = options->pipeline.store;
    g_autoptr(Session) session = check_disks(rig, store, error) ? session_open(rig, error) : NULL;
    if (session == NULL) {
        return false;
    }
    check_before_take(session);
    PacePlan plan = {.n_sets = count_sets(session, options),
                     .rate = session->rate,
                     .lead_ns = rig->trigger.lead_ns};
    return (!session_sets_lead(session) || feasible_lead(rig, session->streams, error)) &&
           session_prepare(session, options->receiver, most_pooled_sets(rig, store, plan.n_sets),
                           options->stop_wanted, error) &&
           record_on(session, &plan, options, result, error);
}
