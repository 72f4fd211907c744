#include "record/pipeline.h"

#include "base/queue.h"
#include "record/debayer_plan.h"

#include <stdatomic.h>

/* On the GPU, the next frame is copied and debayered while this one's RGB is written. */
enum { GPU_RGB_DEPTH = 2 };

typedef struct {
    Frame *mosaic;
    Frame *rgb;
} Conversion;

typedef struct {
    Pipeline *pipeline;
    const StreamConfig *stream;
    Queue *queue;
    GThread *thread;

    Converter *converter; /* only where mosaics are debayered */

    /* Only where they are stored as RGB. */
    FramePool *rgb_pool;
    Conversion in_flight[GPU_RGB_DEPTH]; /* oldest first */
} Lane;

struct Pipeline {
    Session *session;
    PipelineOptions options;
    DebayerPlan *plan;
    PipelineOutput output;
    _Atomic(GError *) first_error;
    atomic_bool has_warned;
    int n_lanes;
    Lane lanes[];
};

static void note_error(const Lane *lane, GError *error)
{
    g_prefix_error(&error, "camera '%s': ", lane->stream->config->name);
    GError *none = NULL;
    if (!atomic_compare_exchange_strong(&lane->pipeline->first_error, &none, error)) {
        g_error_free(error);
    }
}

static Cause store(Lane *lane, Frame *frame, FrameLocation *location)
{
    const PipelineOutput *output = &lane->pipeline->output;
    if (lane->pipeline->options.store != STORE_NONE) {
        GError *error = NULL;
        gpu_range_begin("write");
        bool written = take_writer_store(output->writer, frame, location, &error);
        gpu_range_end();
        if (!written) {
            note_error(lane, error);
            return CAUSE_WRITE_FAILED;
        }
    }
    if (frame->info.set != SET_STRAY) {
        output->on_stored(frame, *location, output->data);
    }
    return CAUSE_NONE;
}

static void release(Lane *lane, Frame *frame, FrameLocation location, Cause failure)
{
    FrameInfo info = frame->info;
    frame_release(frame);
    if (info.set != SET_STRAY) {
        ledger_stored(lane->pipeline->session->ledger, &info, location, failure);
    }
}

static void collect_or_warn(Lane *lane)
{
    g_autoptr(GError) error = NULL;
    if (!converter_collect(lane->converter, &error) &&
        !atomic_exchange(&lane->pipeline->has_warned, true)) {
        g_warning("camera '%s': %s; the take goes on, since it does not need the RGB",
                  lane->stream->config->name, error->message);
    }
}

/* The debayer and the disk read the slot at the same time, and it goes back after both. */
static void store_as_received(Lane *lane)
{
    Frame *frame = NULL;
    while ((frame = queue_pop(lane->queue)) != NULL) {
        if (lane->converter != NULL) {
            converter_submit(lane->converter, frame->info.shape, frame->pixels, NULL);
        }
        FrameLocation location = {0};
        Cause failure = store(lane, frame, &location);
        if (lane->converter != NULL) {
            collect_or_warn(lane);
        }
        release(lane, frame, location, failure);
    }
}

static void begin_conversion(Lane *lane, Frame *mosaic)
{
    Frame *rgb = frame_pool_take(lane->rgb_pool);
    rgb->info = mosaic->info;
    rgb->info.shape = image_debayered_shape(mosaic->info.shape);
    lane->in_flight[converter_n_in_flight(lane->converter)] = (Conversion){mosaic, rgb};
    converter_submit(lane->converter, mosaic->info.shape, mosaic->pixels, rgb->pixels);
}

static void finish_conversion(Lane *lane)
{
    Conversion oldest = lane->in_flight[0];
    memmove(lane->in_flight, lane->in_flight + 1, sizeof lane->in_flight - sizeof oldest);
    GError *error = NULL;
    bool converted = converter_collect(lane->converter, &error);
    if (!converted) {
        note_error(lane, error);
    }
    frame_release(oldest.mosaic);
    FrameLocation location = {0};
    Cause failure = converted ? store(lane, oldest.rgb, &location) : CAUSE_DEBAYER_FAILED;
    release(lane, oldest.rgb, location, failure);
}

static void store_as_rgb(Lane *lane)
{
    int depth = frame_pool_n_slots(lane->rgb_pool);
    for (;;) {
        bool busy = converter_n_in_flight(lane->converter) > 0;
        Frame *next = busy ? queue_try_pop(lane->queue) : queue_pop(lane->queue);
        if (next == NULL && !busy) {
            return;
        }
        if (next != NULL) {
            begin_conversion(lane, next);
        }
        if (next == NULL || converter_n_in_flight(lane->converter) == depth) {
            finish_conversion(lane);
        }
    }
}

static void *run_lane(void *data)
{
    Lane *lane = data;
    placement_enter(lane->stream->placement);
    if (lane->rgb_pool != NULL) {
        store_as_rgb(lane);
    } else {
        store_as_received(lane);
    }
    return NULL;
}

static bool share_pool(Lane *lane, const FramePool *pool, GError **error)
{
    size_t bytes = 0;
    void *memory = frame_pool_memory(pool, &bytes);
    return converter_share(lane->converter, memory, bytes, error);
}

static bool prepare_conversion(Lane *lane, ConverterOptions options, GError **error)
{
    if (!options.keeps_rgb) {
        options.depth = options.backend == BACKEND_CUDA ? GPU_RGB_DEPTH : 1;
        lane->rgb_pool =
            frame_pool_new(options.depth, 3 * options.max_pixels, options.placement->node, error);
        if (lane->rgb_pool == NULL) {
            return false;
        }
    }
    lane->converter = converter_open(&options, error);
    return lane->converter != NULL && share_pool(lane, lane->stream->pool, error) &&
           (lane->rgb_pool == NULL || share_pool(lane, lane->rgb_pool, error));
}

Pipeline *pipeline_new(Session *session, const PipelineOptions *options, GError **error)
{
    int n_cameras = session->rig->n_cameras;
    g_autoptr(Pipeline) pipeline = g_malloc0(sizeof(Pipeline) + (size_t)n_cameras * sizeof(Lane));
    pipeline->session = session;
    pipeline->options = *options;
    pipeline->plan = debayer_plan_new(session, options, error);
    if (pipeline->plan == NULL) {
        return NULL;
    }
    for (int camera = 0; camera < n_cameras; camera++) {
        Lane *lane = &pipeline->lanes[pipeline->n_lanes++];
        lane->pipeline = pipeline;
        lane->stream = &session->streams[camera];
        /* Room for the whole pool, so that a push never waits. */
        lane->queue = queue_new((size_t)frame_pool_n_slots(lane->stream->pool));
        ConverterOptions converter;
        if (debayer_plan_for_camera(pipeline->plan, camera, &converter) &&
            !prepare_conversion(lane, converter, error)) {
            g_prefix_error(error, "camera '%s': ", lane->stream->config->name);
            return NULL;
        }
    }
    return g_steal_pointer(&pipeline);
}

void pipeline_free(Pipeline *pipeline)
{
    for (Lane *lane = pipeline->lanes; lane < pipeline->lanes + pipeline->n_lanes; lane++) {
        g_clear_pointer(&lane->converter, converter_free);
        g_clear_pointer(&lane->rgb_pool, frame_pool_free);
        queue_free(lane->queue);
    }
    g_clear_pointer(&pipeline->plan, debayer_plan_free);
    GError *error = pipeline->first_error;
    g_clear_error(&error);
    g_free(pipeline);
}

void pipeline_start(Pipeline *pipeline, const PipelineOutput *output)
{
    pipeline->output = *output;
    for (int i = 0; i < pipeline->n_lanes; i++) {
        pipeline->lanes[i].thread = g_thread_new("store", run_lane, &pipeline->lanes[i]);
    }
}

void pipeline_push(Pipeline *pipeline, Frame *frame)
{
    queue_push(pipeline->lanes[frame->info.camera].queue, frame);
}

bool pipeline_check(Pipeline *pipeline, GError **error)
{
    const GError *first = pipeline->first_error;
    if (first != NULL) {
        g_propagate_error(error, g_error_copy(first));
    }
    return first == NULL;
}

void pipeline_drain(Pipeline *pipeline)
{
    for (int i = 0; i < pipeline->n_lanes; i++) {
        queue_close(pipeline->lanes[i].queue);
    }
    for (int i = 0; i < pipeline->n_lanes; i++) {
        g_thread_join(g_steal_pointer(&pipeline->lanes[i].thread));
    }
}

void pipeline_describe(const Pipeline *pipeline, JsonObject *into)
{
    json_object_set_string_member(into, "backend", backend_name(pipeline->options.backend));
    if (debayer_plan_is_empty(pipeline->plan)) {
        return;
    }
    ConverterCounts counts = {0};
    for (int i = 0; i < pipeline->n_lanes; i++) {
        if (pipeline->lanes[i].converter != NULL) {
            converter_count(pipeline->lanes[i].converter, &counts);
        }
    }
    json_object_set_object_member(into, "debayer", debayer_plan_describe(pipeline->plan, &counts));
}
