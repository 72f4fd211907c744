/* Gathering by threads, by a real GPU, and by one that breaks. */
#include "frame/checksum.h"
#include "pixels/compressor.h"
#include "pixels/debayer/debayer.h"
#include "pixels/lossless/lossless.h"
#include "pixels/shared_pool.h"
#include "played_gpu.h"

enum { N_SLOTS = 6, SOURCE_BYTES = 1 << 24, MOST_PIECE_BYTES = 30000 };

typedef struct {
    ImageShape shape;
    Placement placement;
    SharedPool pool;
    uint8_t *source; /* noise of a few levels, so that it shrinks */
    Gatherer *gatherer;
    GArray *arrivals;
} Stage;

static int n_packets_out;

static void release(void **packets G_GNUC_UNUSED, int n_packets)
{
    n_packets_out -= n_packets;
}

static void on_arrival(const Arrival *arrival, void *arrivals)
{
    g_array_append_vals(arrivals, arrival, 1);
}

static void open_stage(Stage *stage, ImageShape shape, const GatherOps *gpu, GatheredCamera camera)
{
    *stage = (Stage){shape, .source = node_memory_new(SOURCE_BYTES, NUMA_NODE_UNKNOWN, NULL),
                     .arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival))};
    for (uint32_t i = 0, state = g_test_rand_int(); i < SOURCE_BYTES; i++) {
        state = state * 1664525 + 1013904223;
        stage->source[i] = (uint8_t)(state >> 28);
    }
    g_assert_true(placement_init(&stage->placement, NUMA_NODE_UNKNOWN, NULL, NULL));
    PoolUse use = {gpu == &cuda_gather, 0, GPU_MEMORY_COPY, true, true};
    g_assert_true(
        shared_pool_open(&stage->pool, use, N_SLOTS, image_bytes(shape), NUMA_NODE_UNKNOWN, NULL));
    camera.pool = stage->pool.frames;
    camera.image_bytes = image_bytes(shape);
    stage->gatherer = gatherer_new(&(GathererConfig){
        gpu,
        {0, &(struct iovec){stage->source, SOURCE_BYTES}, 1, &stage->placement, 3, 0},
        1,
        &camera,
        on_arrival,
        stage->arrivals,
        release});
    g_assert_cmpint(gatherer_is_on_gpu(stage->gatherer), ==, gpu != NULL);
}

static void close_stage(Stage *stage)
{
    gatherer_free(stage->gatherer);
    shared_pool_clear(&stage->pool); /* which checks that every slot is back */
    node_memory_free(stage->source, SOURCE_BYTES);
    g_array_unref(stage->arrivals);
    g_assert_cmpint(n_packets_out, ==, 0);
}

static Gathering begin(Stage *stage)
{
    Frame *frame = frame_pool_take(stage->pool.frames);
    frame->info.shape = stage->shape;
    memset(frame->pixels, 0xee, image_bytes(stage->shape));
    return gathering_begin(gatherer_lane(stage->gatherer, 0), frame);
}

/* The image is the source from `shift` on, so pieces of any length meet every alignment. */
static void put(Stage *stage, Gathering *gathering, size_t shift, size_t from, size_t to)
{
    while (from < to) {
        size_t bytes = (size_t)g_test_rand_int_range(1, g_test_rand_bit() ? 50 : MOST_PIECE_BYTES);
        bytes = MIN(bytes, to - from);
        while (gatherer_room(stage->gatherer) == 0) {
            gatherer_advance(stage->gatherer, mono_now());
        }
        gathering_put(gathering, from, stage->source + shift + from, bytes);
        gatherer_keep(stage->gatherer, (void *[]){NULL}, 1);
        n_packets_out++;
        from += bytes;
    }
}

static void drain(Stage *stage)
{
    while (gatherer_advance(stage->gatherer, mono_now())) {
        g_usleep(50);
    }
}

static void report(Stage *stage, const Gathering *gathering)
{
    gatherer_report(stage->gatherer, &(Arrival){.token = gathering->frame});
}

static Arrival next_arrival(Stage *stage)
{
    g_assert_cmpuint(stage->arrivals->len, >, 0);
    Arrival arrival = g_array_index(stage->arrivals, Arrival, 0);
    g_array_remove_index(stage->arrivals, 0);
    return arrival;
}

static Frame *gather_one(Stage *stage, size_t shift)
{
    Gathering gathering = begin(stage);
    put(stage, &gathering, shift, 0, image_bytes(stage->shape));
    report(stage, &gathering);
    drain(stage);
    return next_arrival(stage).token;
}

static void check_and_release(const Stage *stage, const Frame *frame, size_t shift)
{
    g_assert_nonnull(frame);
    g_assert_cmpmem(frame_on_host(frame, NULL), image_bytes(stage->shape), stage->source + shift,
                    image_bytes(stage->shape));
    frame_unref(frame);
}

static const ImageShape SHAPE = {PIXEL_BAYER_RG8, 1001, 701};
static const GatheredCamera ON_GPU = {.is_wanted_on_gpu = true};
static const GatheredCamera ON_BOTH = {.is_wanted_on_gpu = true, .is_wanted_on_host = true};
static const GatheredCamera ON_HOST = {.is_wanted_on_host = true};

static bool skip_without_gpu(void)
{
    g_autoptr(GError) obstacle = NULL;
    g_autofree char *name = backend_probe_gpu(&(GpuMemory){GPU_MEMORY_COPY}, &obstacle);
    if (name == NULL) {
        g_test_skip(obstacle->message);
    }
    return name == NULL;
}

static void test_every_alignment_reaches_every_home(const void *gpu)
{
    if (gpu != NULL && skip_without_gpu()) {
        return;
    }
    const GatheredCamera cameras[] = {ON_GPU, ON_BOTH, ON_HOST};
    for (size_t i = 0; i < G_N_ELEMENTS(cameras); i++) {
        Stage stage;
        open_stage(&stage, SHAPE, gpu, cameras[i]);
        for (size_t shift = 0; shift < 20; shift++) {
            Frame *frame = gather_one(&stage, shift);
            g_assert_cmpint(frame->born != NULL, ==, gpu != NULL && cameras[i].is_wanted_on_gpu);
            g_assert_cmpint(frame->pixels[0] != 0xee, ==,
                            gpu == NULL || cameras[i].is_wanted_on_host);
            if (frame->born != NULL) {
                g_autofree uint8_t *fetched = g_malloc(image_bytes(SHAPE));
                g_assert_true(
                    frame->born->fetch(0, fetched, frame->born->pixels, image_bytes(SHAPE), NULL));
                g_assert_cmpmem(fetched, image_bytes(SHAPE), stage.source + shift,
                                image_bytes(SHAPE));
            }
            check_and_release(&stage, frame, shift);
        }
        close_stage(&stage);
    }
}

static void work_where_it_was_born(ImageShape shape)
{
    size_t bytes = image_bytes(shape);
    Stage stage;
    open_stage(&stage, shape, &cuda_gather, ON_GPU);
    g_auto(SharedPool) room = {0};
    g_assert_true(shared_pool_open(&room, (PoolUse){true, 0, GPU_MEMORY_COPY, true, false}, 1,
                                   bytes, NUMA_NODE_UNKNOWN, NULL));
    uint8_t *jpeg = frame_pool_peek(room.frames, 0)->pixels;
    Compressor *compressor = compressor_open(&(CompressorOptions){BACKEND_CUDA, shape, true,
                                                                  .gpu_memory = GPU_MEMORY_COPY,
                                                                  .mirror = stage.pool.mirror},
                                             NULL);
    Converter *converter = converter_open(&(ConverterOptions){BACKEND_CUDA, bytes, 1, true,
                                                              .gpu_memory = GPU_MEMORY_COPY,
                                                              .mirror = stage.pool.mirror},
                                          NULL);
    g_autofree uint8_t *made = g_malloc(3 * bytes);
    g_autofree uint8_t *expected = g_malloc(3 * bytes);

    Frame *frame = gather_one(&stage, 0);
    FrameStream stream = {0};
    g_assert_true(compressor_run(compressor, frame->pixels, jpeg, &stream, NULL));
    g_assert_cmphex(stream.pixel_checksum, ==, frame_checksum(stage.source, bytes));
    g_assert_true(lossless_decode(shape, jpeg, stream.bytes, made, 1, NULL));
    g_assert_cmpmem(made, bytes, stage.source, bytes);
    g_assert_true(converter_develop(converter, shape, NULL, frame->pixels, NULL, NULL));
    g_assert_true(converter_fetch(converter, shape, made, NULL));
    debayer_rows(debayer_fastest(), shape, 0, shape.height, stage.source, expected);
    g_assert_cmpmem(made, 3 * bytes, expected, 3 * bytes);

    ConverterCounts converted = {0};
    CompressorCounts compressed = {0};
    converter_move_counts(converter, &converted);
    compressor_move_counts(compressor, &compressed);
    g_assert_cmpint(converted.gpu.to_gpu.n_copies + compressed.gpu.to_gpu.n_copies, ==, 0);
    g_assert_false(frame->born->is_on_host);
    frame_unref(frame);
    converter_free(converter);
    compressor_free(compressor);
    close_stage(&stage);
}

static void test_a_frame_is_worked_on_where_it_was_born(void)
{
    /* Around the ends of the checksum's stripes and blocks. */
    static const int sides[][2] = {{32, 32}, {41, 25}, {34, 32},    {33, 33},
                                   {89, 23}, {64, 32}, {1001, 701}, {4096, 3000}};
    for (size_t i = 0; i < G_N_ELEMENTS(sides) && !skip_without_gpu(); i++) {
        work_where_it_was_born((ImageShape){PIXEL_BAYER_RG8, sides[i][0], sides[i][1]});
    }
}

static void test_frames_beyond_the_gpus_memory_go_to_the_host(void)
{
    played_gpu = (PlayedGpu){.most_sets = 2};
    Stage stage;
    open_stage(&stage, SHAPE, &played_gather, ON_GPU);
    Frame *frames[4];
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
        frames[i] = gather_one(&stage, i);
        g_assert_cmpint(frames[i]->born != NULL, ==, i < 2);
    }
    check_and_release(&stage, frames[0], 0);
    frames[0] = gather_one(&stage, 0);
    g_assert_nonnull(frames[0]->born);
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
        check_and_release(&stage, frames[i], i);
    }
    close_stage(&stage);
}

static void test_the_cpu_helps_while_the_gpu_is_behind(const void *hangs)
{
    played_gpu = (PlayedGpu){GPU_HANGS, .most_sets = N_SLOTS};
    Stage stage;
    open_stage(&stage, SHAPE, &played_gather, ON_GPU);
    Gathering first = begin(&stage);
    put(&stage, &first, 1, 0, 1000);
    gatherer_advance(stage.gatherer, mono_now());
    MonoTime later = mono_after(mono_now(), 50 * NS_PER_MS);
    gatherer_advance(stage.gatherer, later);

    /* These two share a batch. */
    Gathering second = begin(&stage);
    put(&stage, &second, 2, 0, image_bytes(SHAPE));
    put(&stage, &first, 1, 1000, image_bytes(SHAPE));
    g_assert_true(gathering_peek(&second, 0, 1) == stage.source + 2);
    report(&stage, &first);
    report(&stage, &second);
    gatherer_advance(stage.gatherer, later);
    for (int place = 0; place < GATHER_PLACES; place++) {
        for (int i = 0; i < played_gpu.n_pieces[place]; i++) {
            g_assert_true(played_gpu.pieces[place][i].host == NULL);
        }
    }

    if (hangs != NULL) {
        g_test_expect_message(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, "the GPU does not answer*");
        later = mono_after(mono_now(), 2 * NS_PER_S);
    } else {
        played_gpu.state = GPU_WORKS;
    }
    while (gatherer_advance(stage.gatherer, later)) {
    }
    if (hangs != NULL) {
        g_assert_cmpint(next_arrival(&stage).loss, ==, CAUSE_GPU_FAILED);
    } else {
        check_and_release(&stage, next_arrival(&stage).token, 1);
    }
    check_and_release(&stage, next_arrival(&stage).token, 2);
    Frame *third = gather_one(&stage, 3);
    g_assert_cmpint(third->born != NULL, ==, hangs == NULL);
    check_and_release(&stage, third, 3);
    close_stage(&stage);
}

static void test_a_failure_costs_only_what_lay_on_the_gpu_alone(const void *data)
{
    const GatheredCamera *camera = data;
    played_gpu = (PlayedGpu){.most_sets = N_SLOTS};
    Stage stage;
    open_stage(&stage, SHAPE, &played_gather, *camera);
    Gathering gathering = begin(&stage);
    put(&stage, &gathering, 1, 0, 1000);
    drain(&stage);
    played_gpu.state = GPU_FAILS;
    put(&stage, &gathering, 1, 1000, 2000);
    g_test_expect_message(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, "the GPU fell off the bus; the CPU*");
    drain(&stage);
    g_test_assert_expected_messages();
    put(&stage, &gathering, 1, 2000, image_bytes(SHAPE));
    report(&stage, &gathering);
    drain(&stage);

    Arrival arrival = next_arrival(&stage);
    g_assert_cmpint(arrival.loss, ==, camera->is_wanted_on_host ? CAUSE_NONE : CAUSE_GPU_FAILED);
    if (camera->is_wanted_on_host) {
        g_assert_null(((Frame *)arrival.token)->born);
        check_and_release(&stage, arrival.token, 1);
    }
    check_and_release(&stage, gather_one(&stage, 2), 2);
    g_assert_false(gatherer_is_on_gpu(stage.gatherer));
    close_stage(&stage);
}

static void test_a_gpu_that_wakes_from_a_hang_spoils_no_frame(void)
{
    played_gpu = (PlayedGpu){GPU_HANGS, .most_sets = N_SLOTS};
    Stage stage;
    open_stage(&stage, SHAPE, &played_gather, ON_HOST);
    Gathering gathering = begin(&stage);
    put(&stage, &gathering, 1, 0, image_bytes(SHAPE));
    report(&stage, &gathering);
    g_assert_true(gatherer_advance(stage.gatherer, mono_now()));
    g_test_expect_message(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, "the GPU does not answer*");
    g_assert_false(gatherer_advance(stage.gatherer, mono_after(mono_now(), 2 * NS_PER_S)));
    g_test_assert_expected_messages();
    g_assert_cmpint(next_arrival(&stage).loss, ==, CAUSE_GPU_FAILED);

    /* Until its place among the batches has been used again, and with other packets there. */
    for (int i = 0; i < GATHER_PLACES - 1; i++) {
        check_and_release(&stage, gather_one(&stage, 2), 2);
    }
    Frame *frame = gather_one(&stage, 3);
    g_autofree uint8_t *expected = g_memdup2(stage.source + 3, image_bytes(SHAPE));
    memset(stage.source, 0xdd, SOURCE_BYTES);
    for (int place = 0; place < GATHER_PLACES; place++) {
        played_gpu_do(place);
    }
    g_assert_cmpmem(frame->pixels, image_bytes(SHAPE), expected, image_bytes(SHAPE));
    frame_unref(frame);
    close_stage(&stage);
}

static void test_a_gpu_that_wakes_gives_the_slots_back(void)
{
    played_gpu = (PlayedGpu){GPU_HANGS, .most_sets = N_SLOTS};
    Stage stage;
    open_stage(&stage, SHAPE, &played_gather, ON_HOST);
    Gathering gatherings[N_SLOTS];
    for (int i = 0; i < N_SLOTS; i++) {
        gatherings[i] = begin(&stage);
        put(&stage, &gatherings[i], 1, 0, image_bytes(SHAPE));
        if (i > 0) {
            report(&stage, &gatherings[i]);
        }
        g_assert_true(gatherer_advance(stage.gatherer, mono_now()));
    }
    g_test_expect_message(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, "the GPU does not answer*");
    g_assert_false(gatherer_advance(stage.gatherer, mono_after(mono_now(), 2 * NS_PER_S)));
    g_test_assert_expected_messages();
    drain(&stage);
    g_assert_cmpint(frame_pool_n_taken(stage.pool.frames), ==, N_SLOTS);

    /* It answers only one question in four. */
    played_gpu.state = GPU_WORKS;
    for (int i = 0; i < 1000; i++) {
        gatherer_advance(stage.gatherer, mono_now());
    }
    g_assert_cmpint(frame_pool_n_taken(stage.pool.frames), ==, 1);
    /* The packets of the one that was still open were gone by then. */
    report(&stage, &gatherings[0]);
    drain(&stage);
    for (int i = 0; i < N_SLOTS; i++) {
        g_assert_cmpint(next_arrival(&stage).loss, ==, CAUSE_GPU_FAILED);
    }
    check_and_release(&stage, gather_one(&stage, 2), 2);
    close_stage(&stage);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/gatherer/threads", NULL, test_every_alignment_reaches_every_home);
    g_test_add_data_func("/gatherer/cuda/alignments", &cuda_gather,
                         test_every_alignment_reaches_every_home);
    g_test_add_func("/gatherer/cuda/no-copy", test_a_frame_is_worked_on_where_it_was_born);
    g_test_add_func("/gatherer/gpu-full", test_frames_beyond_the_gpus_memory_go_to_the_host);
    g_test_add_data_func("/gatherer/behind/slow", NULL, test_the_cpu_helps_while_the_gpu_is_behind);
    g_test_add_data_func("/gatherer/behind/hung", "", test_the_cpu_helps_while_the_gpu_is_behind);
    g_test_add_data_func("/gatherer/failure/on-gpu", &ON_GPU,
                         test_a_failure_costs_only_what_lay_on_the_gpu_alone);
    g_test_add_data_func("/gatherer/failure/on-both", &ON_BOTH,
                         test_a_failure_costs_only_what_lay_on_the_gpu_alone);
    g_test_add_func("/gatherer/hang", test_a_gpu_that_wakes_from_a_hang_spoils_no_frame);
    g_test_add_func("/gatherer/wake", test_a_gpu_that_wakes_gives_the_slots_back);
    return g_test_run();
}
