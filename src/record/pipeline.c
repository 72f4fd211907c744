#include "record/pipeline.h"

#include "base/queue.h"

#include <stdatomic.h>
#include <sys/resource.h>

/* On the GPU, the next frame is copied and debayered while this one is written. */
enum { GPU_DEPTH = 2, CPU_DEBAYER_NICENESS = 5 };

typedef struct {
    Frame *mosaic;
    Frame *rgb;
} Conversion;

typedef struct {
    Pipeline *pipeline;
    const StreamConfig *stream;
    Queue *queue;
    GThread *thread;

    /* Only where mosaics are stored as RGB. */
    Converter *converter;
    FramePool *rgb_pool;
    FramePool *pinned[2];
    Conversion in_flight[GPU_DEPTH]; /* oldest first */
} Lane;

struct Pipeline {
    Session *session;
    StoreMode store;
    Backend backend;
    int depth;
    PipelineOutput output;
    _Atomic(GError *) first_error;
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

static void store_and_release(Lane *lane, Frame *frame, Cause failure)
{
    Pipeline *pipeline = lane->pipeline;
    FrameInfo info = frame->info;
    FrameLocation location = {0};
    GError *error = NULL;
    if (failure == CAUSE_NONE && pipeline->store != STORE_NONE &&
        !take_writer_store(pipeline->output.writer, frame, &location, &error)) {
        note_error(lane, error);
        failure = CAUSE_WRITE_FAILED;
    }
    if (failure == CAUSE_NONE && info.set != SET_STRAY) {
        pipeline->output.on_stored(frame, location, pipeline->output.data);
    }
    frame_release(frame);
    if (info.set != SET_STRAY) {
        ledger_stored(pipeline->session->ledger, &info, location, failure);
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
    store_and_release(lane, oldest.rgb, converted ? CAUSE_NONE : CAUSE_DEBAYER_FAILED);
}

static void convert_and_store(Lane *lane)
{
    if (lane->pipeline->backend == BACKEND_CPU) {
        /* A late debayer only fills the pool; a late receiver loses packets. */
        setpriority(PRIO_PROCESS, (id_t)gettid(), CPU_DEBAYER_NICENESS);
    }
    for (;;) {
        bool busy = converter_n_in_flight(lane->converter) > 0;
        Frame *next = busy ? queue_try_pop(lane->queue) : queue_pop(lane->queue);
        if (next == NULL && !busy) {
            return;
        }
        if (next != NULL) {
            begin_conversion(lane, next);
        }
        if (next == NULL || converter_n_in_flight(lane->converter) == lane->pipeline->depth) {
            finish_conversion(lane);
        }
    }
}

static void *run_lane(void *data)
{
    Lane *lane = data;
    placement_enter(lane->stream->placement);
    if (lane->converter != NULL) {
        convert_and_store(lane);
        return NULL;
    }
    Frame *frame = NULL;
    while ((frame = queue_pop(lane->queue)) != NULL) {
        store_and_release(lane, frame, CAUSE_NONE);
    }
    return NULL;
}

static bool prepare_conversion(Lane *lane, GError **error)
{
    const Pipeline *pipeline = lane->pipeline;
    ImageShape shape = lane->stream->facts.shape;
    lane->rgb_pool = frame_pool_new(pipeline->depth, image_bytes(image_debayered_shape(shape)),
                                    lane->stream->placement->node, error);
    if (lane->rgb_pool == NULL) {
        return false;
    }
    FramePool *pools[] = {lane->stream->pool, lane->rgb_pool};
    for (size_t i = 0; i < G_N_ELEMENTS(pools); i++) {
        size_t bytes = 0;
        void *memory = frame_pool_memory(pools[i], &bytes);
        if (!backend_pin(pipeline->backend, memory, bytes, error)) {
            return false;
        }
        lane->pinned[i] = pools[i];
    }
    lane->converter = converter_new(pipeline->backend, image_bytes(shape), pipeline->depth, error);
    return lane->converter != NULL;
}

Pipeline *pipeline_new(Session *session, const PipelineOptions *options, GError **error)
{
    StoreMode store = options->store;
    Backend backend = options->backend;
    int n_cameras = session->rig->n_cameras;
    g_autoptr(Pipeline) pipeline = g_malloc0(sizeof(Pipeline) + (size_t)n_cameras * sizeof(Lane));
    pipeline->session = session;
    pipeline->store = store;
    pipeline->backend = backend;
    pipeline->depth = backend == BACKEND_CUDA ? GPU_DEPTH : 1;
    for (int camera = 0; camera < n_cameras; camera++) {
        Lane *lane = &pipeline->lanes[pipeline->n_lanes++];
        lane->pipeline = pipeline;
        lane->stream = &session->streams[camera];
        /* Room for the whole pool, so that a push never waits. */
        lane->queue = queue_new((size_t)frame_pool_n_slots(lane->stream->pool));
        if (store == STORE_RGB && pixel_format_is_bayer(lane->stream->facts.shape.format) &&
            !prepare_conversion(lane, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&pipeline);
}

void pipeline_free(Pipeline *pipeline)
{
    for (Lane *lane = pipeline->lanes; lane < pipeline->lanes + pipeline->n_lanes; lane++) {
        g_clear_pointer(&lane->converter, converter_free);
        for (size_t i = 0; i < G_N_ELEMENTS(lane->pinned) && lane->pinned[i] != NULL; i++) {
            backend_unpin(pipeline->backend, frame_pool_memory(lane->pinned[i], &(size_t){0}));
        }
        g_clear_pointer(&lane->rgb_pool, frame_pool_free);
        queue_free(lane->queue);
    }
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
    json_object_set_string_member(into, "backend", backend_name(pipeline->backend));
}
