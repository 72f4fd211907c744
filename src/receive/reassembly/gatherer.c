#include "receive/reassembly/gatherer.h"

#include "base/bytes.h"
#include "base/error.h"

enum {
    BATCH_PACKETS = 4096,
    /* Smaller images are not worth a GPU's memory. */
    LEAST_BYTES_ON_GPU = 1024,
    GPU_ALIGNMENT = 256,
};
#define SETTLE_POLL_NS (20 * NS_PER_US)
/* Several time slices, and well short of what the packet buffers of a 10GigE camera last. */
#define MOST_GPU_LAG_NS (10 * NS_PER_MS)

typedef struct {
    GatherPiece *pieces;
    int n_pieces;
    int n_diverted; /* more pieces, at the end of that list, which are the CPU's in any case */
    void *packets[BATCH_PACKETS];
    int n_packets;
    GPtrArray *frames; /* that it writes to, so that their slots stay taken */
    GPtrArray *diverted_frames;
    GArray *arrivals;
    bool awaits_gpu;
    MonoTime started;
} Batch;

/* Memory on the GPU, which is a frame's for as long as that has its slot. */
typedef struct {
    GpuFrame frame;
    int slot;
    uint64_t use; /* of that slot, or 0 */
} Berth;

struct GatherLane {
    Gatherer *gatherer;
    GatheredCamera camera;
    Berth *berths;
    int n_berths;
};

struct Gatherer {
    GathererConfig config;
    GArray *sources;
    GatherPiece *pieces;
    void *gpu; /* NULL unless it is open */
    void *cpu;
    atomic_bool is_on_gpu;
    bool is_gpu_behind; /* as beside a consumer that keeps it busy */
    GatherLane *lanes;
    /* The frames of the batches that hung, each with that use of its slot. */
    GHashTable *abandoned_frames;
    /* The GPU may yet wake and write to them, so their slots stay taken until it has. */
    GPtrArray *hung_frames;
    bool is_hung[GATHER_PLACES];
    GPtrArray *spare_pieces;

    uint64_t oldest; /* batches count from 1 */
    uint64_t filling;
    Batch batches[GATHER_PLACES];
};

static const size_t PIECES_BYTES = sizeof(GatherPiece) * BATCH_PACKETS * GATHER_PLACES;

static int place_of(uint64_t batch)
{
    return (int)(batch % GATHER_PLACES);
}

static void drop_frame(void *frame)
{
    frame_unref(frame);
}

static size_t berth_bytes(const GatheredCamera *camera)
{
    bool has_one = camera->is_wanted_on_gpu && camera->image_bytes >= LEAST_BYTES_ON_GPU;
    return has_one ? round_up(camera->image_bytes, GPU_ALIGNMENT) : 0;
}

/* All at once and now, since a consumer may take the rest of the GPU's memory later. */
static void reserve_berths(Gatherer *gatherer)
{
    const GathererConfig *config = &gatherer->config;
    size_t set_bytes = 0;
    int n_sets = 0;
    for (int i = 0; i < config->n_cameras; i++) {
        set_bytes += berth_bytes(&gatherer->lanes[i].camera);
        n_sets = MAX(n_sets, frame_pool_n_slots(gatherer->lanes[i].camera.pool));
    }
    uint8_t *memory =
        set_bytes > 0 ? config->gpu->reserve(gatherer->gpu, set_bytes, &n_sets) : NULL;
    for (int i = 0; i < config->n_cameras && memory != NULL; i++) {
        GatherLane *lane = &gatherer->lanes[i];
        size_t bytes = berth_bytes(&lane->camera);
        lane->n_berths = bytes > 0 ? n_sets : 0;
        lane->berths = g_new0(Berth, lane->n_berths);
        for (int berth = 0; berth < lane->n_berths; berth++, memory += bytes) {
            lane->berths[berth].frame = (GpuFrame){memory, config->options.gpu, false,
                                                   config->gpu->fetch, PTHREAD_MUTEX_INITIALIZER};
        }
    }
}

static void use_cpu(Gatherer *gatherer, const GError *reason)
{
    if (atomic_exchange(&gatherer->is_on_gpu, false)) {
        g_warning("%s; the CPU puts the frames together", reason->message);
    }
}

Gatherer *gatherer_new(const GathererConfig *config)
{
    Gatherer *gatherer = g_new0(Gatherer, 1);
    gatherer->config = *config;
    gatherer->oldest = gatherer->filling = 1;
    gatherer->abandoned_frames = g_hash_table_new(NULL, NULL);
    gatherer->hung_frames = g_ptr_array_new_with_free_func(drop_frame);
    gatherer->spare_pieces = g_ptr_array_new_with_free_func(g_free);
    gatherer->pieces = g_aligned_alloc0(1, PIECES_BYTES, (size_t)sysconf(_SC_PAGESIZE));
    for (int place = 0; place < GATHER_PLACES; place++) {
        Batch *batch = &gatherer->batches[place];
        batch->pieces = gatherer->pieces + (ptrdiff_t)place * BATCH_PACKETS;
        batch->frames = g_ptr_array_new_with_free_func(drop_frame);
        batch->diverted_frames = g_ptr_array_new_with_free_func(drop_frame);
        batch->arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
    }
    gatherer->lanes = g_new0(GatherLane, config->n_cameras);
    for (int i = 0; i < config->n_cameras; i++) {
        gatherer->lanes[i] = (GatherLane){gatherer, .camera = config->cameras[i]};
    }
    GatherOptions *options = &gatherer->config.options;
    gatherer->sources = g_array_new(FALSE, FALSE, sizeof(struct iovec));
    g_array_append_vals(gatherer->sources, options->sources, (guint)options->n_sources++);
    g_array_append_vals(gatherer->sources, &(struct iovec){gatherer->pieces, PIECES_BYTES}, 1);
    options->sources = (const void *)gatherer->sources->data;

    gatherer->cpu = cpu_gather.open(options, NULL);
    g_autoptr(GError) obstacle = NULL;
    gatherer->gpu = config->gpu != NULL ? config->gpu->open(options, &obstacle) : NULL;
    gatherer->is_on_gpu = config->gpu != NULL;
    if (gatherer->gpu != NULL) {
        reserve_berths(gatherer);
    } else {
        use_cpu(gatherer, obstacle);
    }
    return gatherer;
}

void gatherer_free(Gatherer *gatherer)
{
    if (gatherer->gpu != NULL) {
        gatherer->config.gpu->close(gatherer->gpu);
    }
    cpu_gather.close(gatherer->cpu);
    for (Batch *batch = gatherer->batches; batch < gatherer->batches + GATHER_PLACES; batch++) {
        for (guint i = 0; i < batch->arrivals->len; i++) {
            g_clear_pointer(&g_array_index(batch->arrivals, Arrival, i).token, drop_frame);
        }
        g_array_unref(batch->arrivals);
        g_ptr_array_unref(batch->frames);
        g_ptr_array_unref(batch->diverted_frames);
        gatherer->config.release(batch->packets, batch->n_packets);
    }
    for (int i = 0; i < gatherer->config.n_cameras; i++) {
        g_free(gatherer->lanes[i].berths);
    }
    g_hash_table_unref(gatherer->abandoned_frames);
    g_ptr_array_unref(gatherer->hung_frames);
    g_ptr_array_unref(gatherer->spare_pieces);
    g_array_unref(gatherer->sources);
    /* A GPU that wakes writes wherever these lists say. */
    if (!gpu_has_hung()) {
        g_aligned_free(gatherer->pieces);
    }
    g_free(gatherer->lanes);
    g_free(gatherer);
}

GatherLane *gatherer_lane(Gatherer *gatherer, int camera)
{
    return &gatherer->lanes[camera];
}

bool gatherer_is_on_gpu(const Gatherer *gatherer)
{
    return gatherer->is_on_gpu;
}

static Batch *filling_batch(Gatherer *gatherer)
{
    return &gatherer->batches[place_of(gatherer->filling)];
}

int gatherer_room(const Gatherer *gatherer)
{
    return BATCH_PACKETS - gatherer->batches[place_of(gatherer->filling)].n_packets;
}

void gatherer_keep(Gatherer *gatherer, void **packets, int n_packets)
{
    Batch *batch = filling_batch(gatherer);
    memcpy((void *)(batch->packets + batch->n_packets), (const void *)packets,
           (size_t)n_packets * sizeof *packets);
    batch->n_packets += n_packets;
}

void gatherer_report(Gatherer *gatherer, const Arrival *arrival)
{
    if (arrival->token != NULL) {
        ((Frame *)arrival->token)->info.arrived = mono_now();
    }
    g_array_append_vals(filling_batch(gatherer)->arrivals, arrival, 1);
}

static void *use_of(const Frame *frame)
{
    return GSIZE_TO_POINTER(frame_pool_use_of(frame->pool, frame->slot));
}

static bool is_lost(const Gatherer *gatherer, const Frame *frame)
{
    return !gatherer->is_on_gpu &&
           ((frame->born != NULL && !frame->born->is_on_host) ||
            g_hash_table_lookup(gatherer->abandoned_frames, frame) == use_of(frame));
}

static void start(Gatherer *gatherer, uint64_t number)
{
    Batch *batch = &gatherer->batches[place_of(number)];
    batch->awaits_gpu = batch->n_pieces > 0 && gatherer->is_on_gpu;
    if (batch->awaits_gpu) {
        gatherer->config.gpu->start(gatherer->gpu, place_of(number), batch->pieces,
                                    batch->n_pieces);
    } else if (batch->n_pieces > 0) {
        cpu_gather.start(gatherer->cpu, place_of(number), batch->pieces, batch->n_pieces);
    }
    /* Only now, since a call into the driver can stall. */
    batch->started = mono_now();
}

static GatherPiece *diverted_pieces(const Batch *batch)
{
    return batch->pieces + BATCH_PACKETS - batch->n_diverted;
}

static void abandon(Gatherer *gatherer, Batch *batch)
{
    for (guint i = 0; i < batch->frames->len; i++) {
        Frame *frame = batch->frames->pdata[i];
        g_hash_table_insert(gatherer->abandoned_frames, frame, use_of(frame));
        g_ptr_array_add(gatherer->hung_frames, (void *)frame_ref(frame));
    }
    gatherer->is_hung[batch - gatherer->batches] = true;
    gatherer->config.gpu->give_up(gatherer->gpu);
    /* It may yet read that list too. */
    batch->pieces = g_new(GatherPiece, BATCH_PACKETS);
    g_ptr_array_add(gatherer->spare_pieces, batch->pieces);
}

static void release_if_awake(Gatherer *gatherer)
{
    for (int place = 0; place < GATHER_PLACES; place++) {
        if (gatherer->is_hung[place] &&
            !gatherer->config.gpu->has_ended(gatherer->gpu, place, NULL)) {
            return;
        }
        gatherer->is_hung[place] = false;
    }
    g_ptr_array_set_size(gatherer->hung_frames, 0);
}

static bool gpu_lags_over(const Gatherer *gatherer, int64_t lag_ns, MonoTime now)
{
    const Batch *oldest = &gatherer->batches[place_of(gatherer->oldest)];
    return gatherer->oldest < gatherer->filling && oldest->awaits_gpu &&
           now.ns - oldest->started.ns > lag_ns;
}

static bool has_oldest_ended(Gatherer *gatherer, MonoTime now)
{
    int place = place_of(gatherer->oldest);
    Batch *batch = &gatherer->batches[place];
    if (!cpu_gather.has_ended(gatherer->cpu, place, NULL)) {
        return false;
    }
    g_autoptr(GError) error = NULL;
    bool has_ended =
        !batch->awaits_gpu || gatherer->config.gpu->has_ended(gatherer->gpu, place, &error);
    if (error != NULL) {
        use_cpu(gatherer, error);
        start(gatherer, gatherer->oldest);
        return false;
    }
    if (!has_ended && gpu_lags_over(gatherer, GPU_SHORT_PATIENCE_NS, now)) {
        error_set(&error, RIGREC_ERROR_FAILED, "the GPU does not answer");
        use_cpu(gatherer, error);
        abandon(gatherer, batch);
        return true;
    }
    return has_ended;
}

static void end_oldest(Gatherer *gatherer)
{
    const GathererConfig *config = &gatherer->config;
    Batch *batch = &gatherer->batches[place_of(gatherer->oldest++)];
    g_ptr_array_set_size(batch->frames, 0);
    g_ptr_array_set_size(batch->diverted_frames, 0);
    for (guint i = 0; i < batch->arrivals->len; i++) {
        Arrival *arrival = &g_array_index(batch->arrivals, Arrival, i);
        Frame *frame = arrival->token;
        if (frame != NULL && is_lost(gatherer, frame)) {
            g_clear_pointer(&arrival->token, drop_frame);
            arrival->loss = CAUSE_GPU_FAILED;
        } else if (frame != NULL && !gatherer->is_on_gpu) {
            frame->born = NULL;
        }
        config->on_arrival(arrival, config->data);
    }
    g_array_set_size(batch->arrivals, 0);
    config->release(batch->packets, batch->n_packets);
    batch->n_packets = batch->n_pieces = batch->n_diverted = 0;
}

bool gatherer_advance(Gatherer *gatherer, MonoTime now)
{
    const Batch *batch = filling_batch(gatherer);
    bool is_due =
        batch->n_packets > 0 || batch->n_pieces + batch->n_diverted > 0 || batch->arrivals->len > 0;
    if (is_due && gatherer->filling - gatherer->oldest + 1 < GATHER_PLACES) {
        if (batch->n_diverted > 0) {
            cpu_gather.start(gatherer->cpu, place_of(gatherer->filling), diverted_pieces(batch),
                             batch->n_diverted);
        }
        start(gatherer, gatherer->filling++);
        is_due = false;
    }
    while (gatherer->oldest < gatherer->filling && has_oldest_ended(gatherer, now)) {
        end_oldest(gatherer);
    }
    gatherer->is_gpu_behind = gpu_lags_over(gatherer, MOST_GPU_LAG_NS, now);
    if (gatherer->hung_frames->len > 0) {
        release_if_awake(gatherer);
    }
    return is_due || gatherer->oldest < gatherer->filling;
}

static Berth *find_berth(GatherLane *lane)
{
    for (Berth *berth = lane->berths; berth < lane->berths + lane->n_berths; berth++) {
        if (berth->use == 0 || berth->use != frame_pool_use_of(lane->camera.pool, berth->slot)) {
            return berth;
        }
    }
    return NULL;
}

Gathering gathering_begin(GatherLane *lane, Frame *frame)
{
    if (lane == NULL || frame == NULL) {
        return (Gathering){0};
    }
    Gathering gathering = {lane, frame, lane->camera.image_bytes, .host = frame->pixels};
    gathering.is_diverted = lane->gatherer->is_gpu_behind;
    bool is_for_gpu = lane->gatherer->is_on_gpu && !gathering.is_diverted;
    Berth *berth = is_for_gpu && lane->n_berths > 0 ? find_berth(lane) : NULL;
    if (berth != NULL) {
        berth->slot = frame->slot;
        berth->use = frame_pool_use_of(frame->pool, frame->slot);
        berth->frame.is_on_host = lane->camera.is_wanted_on_host;
        frame->born = &berth->frame;
        gathering.device = berth->frame.pixels;
        gathering.host = lane->camera.is_wanted_on_host ? frame->pixels : NULL;
    }
    return gathering;
}

static uint8_t *after(uint8_t *start_or_null, size_t offset)
{
    return start_or_null != NULL ? start_or_null + offset : NULL;
}

void gathering_put(Gathering *gathering, size_t offset, const uint8_t *data, size_t bytes)
{
    Gatherer *gatherer = gathering->lane->gatherer;
    Batch *batch = filling_batch(gatherer);
    if (gathering->batch != gatherer->filling) {
        gathering->batch = gatherer->filling;
        g_ptr_array_add(gathering->is_diverted ? batch->diverted_frames : batch->frames,
                        (void *)frame_ref(gathering->frame));
    }
    int index = gathering->is_diverted ? BATCH_PACKETS - ++batch->n_diverted : batch->n_pieces++;
    batch->pieces[index] = (GatherPiece){data, after(gathering->host, offset),
                                         after(gathering->device, offset), (uint32_t)bytes};
}

const uint8_t *gathering_peek(const Gathering *gathering, size_t offset, size_t bytes)
{
    const Gatherer *gatherer = gathering->lane->gatherer;
    const Frame *frame = gathering->frame;
    uint8_t *host = after(gathering->host, offset);
    uint8_t *device = after(gathering->device, offset);
    if (is_lost(gatherer, frame)) {
        return NULL;
    }
    for (uint64_t number = gathering->batch; number >= gatherer->oldest; number--) {
        const Batch *batch = &gatherer->batches[place_of(number)];
        const GatherPiece *pieces = gathering->is_diverted ? diverted_pieces(batch) : batch->pieces;
        int n_pieces = gathering->is_diverted ? batch->n_diverted : batch->n_pieces;
        for (int i = n_pieces - 1; i >= 0; i--) {
            if (pieces[i].host == host && pieces[i].device == device) {
                return pieces[i].from;
            }
        }
    }
    bool is_there = host != NULL || frame_fetch(frame, frame->born, (ptrdiff_t)offset, bytes, NULL);
    return is_there ? frame->pixels + offset : NULL;
}

bool gathering_settle(Gathering *gathering)
{
    if (gathering->lane == NULL) {
        return true;
    }
    Gatherer *gatherer = gathering->lane->gatherer;
    Frame *frame = gathering->frame;
    while (gatherer->oldest <= gathering->batch && gatherer_advance(gatherer, mono_now())) {
        mono_sleep_until(mono_after(mono_now(), SETTLE_POLL_NS));
    }
    if (is_lost(gatherer, frame) ||
        (gathering->host == NULL &&
         !frame_fetch(frame, frame->born, 0, gathering->image_bytes, NULL))) {
        return false;
    }
    frame->born = NULL;
    *gathering = (Gathering){0};
    return true;
}
