/* How well the scene compresses, measured on a few sets. */
#include "check/checks.h"

#include "base/error.h"
#include "base/parallel.h"
#include "capture/capture.h"
#include "codec/lossless.h"
#include "host/destination.h"

#define PULSE_PATIENCE_NS (3 * NS_PER_S)
/* Outside these, the scene is unlikely to be the take's, or not worth compressing. */
#define LEAST_USUAL_RATIO 1.1
#define MOST_USUAL_RATIO 4.0
/* More than one, in case a frame loses packets. */
enum { MOST_SETS = 3 };

typedef struct {
    Session *session;
    CancelCheck cancelled;
    MonoTime deadline;
    Frame **latest; /* by camera, or NULL */
    double *measured_bytes;
    GAsyncQueue *arrivals;
} Sample;

/* Nothing may wait under the ledger's lock, nor call it. */
static void on_frame(Frame *frame, void *data)
{
    g_async_queue_push(((Sample *)data)->arrivals, frame);
}

static void keep_latest(Sample *sample)
{
    for (Frame *frame = NULL; (frame = g_async_queue_try_pop(sample->arrivals)) != NULL;) {
        if (frame->info.set != SET_STRAY) {
            ledger_stored(sample->session->ledger, &frame->info, (FrameLocation){0}, CAUSE_NONE);
        }
        g_clear_pointer(&sample->latest[frame->info.camera], frame_release);
        sample->latest[frame->info.camera] = frame;
    }
}

static bool on_tick(const LedgerCounts *counts G_GNUC_UNUSED, void *data)
{
    Sample *sample = data;
    keep_latest(sample);
    return !sample->cancelled() && mono_now().ns < sample->deadline.ns;
}

static bool take_sets(Sample *sample, ReceiverKind receiver, GError **error)
{
    Session *session = sample->session;
    const RigTrigger *trigger = &session->rig->trigger;
    PacePlan plan = {.n_sets = MIN(MOST_SETS, sets_in_duration(session->rate, 2 * NS_PER_S)),
                     .rate = session->rate,
                     .lead_ns = trigger->lead_ns,
                     .stand_in_sender =
                         trigger->mode == TRIGGER_EXTERNAL && !session_follows_lead(session)};
    if (!session_prepare(session, receiver, MOST_SETS, sample->cancelled, error)) {
        return false;
    }
    g_autoptr(Capture) capture = capture_new(session, &plan, error);
    sample->deadline = mono_after(mono_now(), PULSE_PATIENCE_NS + plan.lead_ns +
                                                  plan.n_sets * rate_period_ns(plan.rate));
    CaptureSink sink = {.ledger = {.on_frame = on_frame, .data = sample}, .on_tick = on_tick};
    LedgerCounts counts;
    bool taken = capture != NULL && capture_run(capture, &sink, &counts, error);
    session_stop(session);
    keep_latest(sample);
    return taken;
}

static bool measure(int camera, void *data, GError **error G_GNUC_UNUSED)
{
    Sample *sample = data;
    Frame *frame = g_steal_pointer(&sample->latest[camera]);
    if (frame != NULL) {
        ImageShape shape = frame->info.shape;
        g_autofree uint8_t *stream = g_malloc(image_bytes(shape));
        size_t bytes =
            lossless_encode(shape, frame->pixels, stream, lossless_limit_bytes(shape), 1);
        sample->measured_bytes[camera] =
            (double)frame_slot_bytes(bytes > 0 ? bytes : image_bytes(shape));
        frame_release(frame);
    }
    return true;
}

static void report_assumption(Checkup *checkup, const char *camera, const char *reason)
{
    report_add(checkup->report, "compression", CHECK_WARN, camera,
               "the disks are budgeted at an assumed %g:1, since %s", ASSUMED_LOSSLESS_RATIO,
               reason);
}

/* Of the room on the disk, with each frame's header and padding. */
static void report_ratios(Checkup *checkup)
{
    const Session *session = checkup->session;
    JsonArray *items = json_object_get_array_member(checkup->report->budget, "cameras");
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        const char *name = session->rig->cameras[camera].name;
        if (checkup->measured_bytes[camera] == 0) {
            report_assumption(checkup, name,
                              "it sent no whole frame; see that a take works, and in external mode "
                              "keep the pulses coming");
            continue;
        }
        double ratio = destination_frame_bytes(session->streams[camera].facts.shape, STORE_RAW) /
                       checkup->measured_bytes[camera];
        json_object_set_double_member(json_array_get_object_element(items, camera),
                                      "lossless_ratio", ratio);
        if (ratio < LEAST_USUAL_RATIO) {
            report_add(checkup->report, "compression", CHECK_WARN, name,
                       "what it sees now hardly compresses; lower the gain and add light");
        } else if (ratio > MOST_USUAL_RATIO) {
            report_add(checkup->report, "compression", CHECK_WARN, name,
                       "what it sees now compresses over %g:1, which few real scenes do; take the "
                       "lens cap off, light the scene as for the take, and check again",
                       MOST_USUAL_RATIO);
        } else {
            report_add(checkup->report, "compression", CHECK_PASS, name,
                       "what it sees now compresses %.1f:1", ratio);
        }
    }
}

static void warn_of_noise(Checkup *checkup)
{
    const Session *session = checkup->session;
    double raw_bytes_per_s = 0;
    double bytes_per_s = 0;
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        raw_bytes_per_s +=
            destination_frame_bytes(session->streams[camera].facts.shape, STORE_RAW) *
            rate_fps(session->rate);
        bytes_per_s += budget_stored_bytes_per_s(checkup, camera);
    }
    g_autofree char *budgeted = budget_format_bytes(bytes_per_s);
    g_autofree char *worst = budget_format_bytes(raw_bytes_per_s);
    json_object_set_double_member(checkup->report->budget, "lossless_ratio",
                                  raw_bytes_per_s / bytes_per_s);
    report_add(checkup->report, "compression", CHECK_WARN, NULL,
               "%s/s is budgeted (%.2f:1); noise from more gain or less light lowers the ratio, at "
               "worst to the raw %s/s, so leave a margin",
               budgeted, raw_bytes_per_s / bytes_per_s, worst);
}

void check_compression(Checkup *checkup, const CheckOptions *options, double *measured_bytes)
{
    if (checkup->store != STORE_LOSSLESS) {
        return;
    }
    if (checkup->report->budget == NULL) {
        report_add(checkup->report, "compression", CHECK_SKIP, NULL, NO_FRAME_SIZE);
        return;
    }
    if (report_count(checkup->report, CHECK_FAIL) > 0) {
        report_assumption(checkup, NULL, "no frame is taken until the failures above are mended");
        warn_of_noise(checkup);
        return;
    }
    int n_cameras = checkup->session->rig->n_cameras;
    g_autofree Frame **latest = g_new0(Frame *, n_cameras);
    g_autoptr(GAsyncQueue) arrivals = g_async_queue_new();
    Sample sample = {.session = checkup->session,
                     .cancelled = options->cancelled,
                     .arrivals = arrivals,
                     .latest = latest};
    sample.measured_bytes = measured_bytes;
    g_autoptr(GError) error = NULL;
    bool taken = take_sets(&sample, options->receiver, &error);
    parallel_run(n_cameras, (int)g_get_num_processors(), measure, &sample, NULL);
    if (taken) {
        checkup->measured_bytes = measured_bytes;
        report_ratios(checkup);
    } else {
        report_add(checkup->report, "compression", CHECK_FAIL, NULL, "could not take frames: %s",
                   error->message);
    }
    warn_of_noise(checkup);
}

void check_compression_offline(Checkup *checkup)
{
    if (checkup->store == STORE_LOSSLESS) {
        report_assumption(checkup, NULL,
                          "--offline sees no scene; that is the least seen on well-lit frames");
        warn_of_noise(checkup);
    }
}
