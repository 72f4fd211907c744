#include "backends.h"
#include "base/gpu_mapping.h"
#include "pixels/debayer/debayer.h"
#include "pixels/gpu/mirror.h"

#include <sys/mman.h>
#ifdef RIGREC_CUDA
#include "kernels.h"
#endif

/* By the manual's words, from the whole frame debayered by plain C. */
static uint8_t *expected_frame(ImageShape from, const uint8_t *pixels, ImageShape to)
{
    bool debayers = pixel_format_is_bayer(from.format) && pixel_format_is_rgb(to.format);
    g_autofree uint8_t *rgb = g_malloc(image_bytes(image_debayered_shape(from)));
    if (debayers) {
        debayer_plain(from, pixels, rgb);
    }
    const uint8_t *source = debayers ? rgb : pixels;
    int n_from = debayers ? 3 : pixel_format_order(from.format).n_samples;
    int n_to = pixel_format_order(to.format).n_samples;
    int cell = pixel_format_order(to.format).cell;
    SampleLayout layout =
        pixel_format_layout(debayers ? image_debayered_shape(from).format : from.format);
    int excess = MAX(layout.depth - pixel_format_depth(to.format), 0);
    uint8_t *expected = g_malloc0(image_bytes(to));
    for (int i = 0; i < to.width * to.height * n_to; i++) {
        int at[] = {i / n_to % to.width, i / n_to / to.width};
        int n_cells[] = {to.width / cell, to.height / cell};
        int n_from_cells[] = {from.width / cell, from.height / cell};
        int first[2];
        int count[2];
        for (int side = 0; side < 2; side++) {
            first[side] = at[side] / cell * n_from_cells[side] / n_cells[side];
            count[side] =
                MAX((at[side] / cell + 1) * n_from_cells[side] / n_cells[side] - first[side], 1);
        }
        int sum = 0;
        int n = count[0] * count[1];
        for (int j = 0; j < n; j++) {
            int x = (first[0] + j % count[0]) * cell + at[0] % cell;
            int y = (first[1] + j / count[0]) * cell + at[1] % cell;
            sum += sample_get(layout, source, (y * from.width + x) * n_from + i % n_to % n_from);
        }
        sample_set(pixel_format_layout(to.format), expected, i, (sum + n / 2) / n >> excess);
    }
    return expected;
}

typedef struct {
    Backend backend;
    BatchOptions options;
    GpuCounts counts;
    void *self;
    Fd fd;
} Opened;

static void open_batches(Opened *opened, Backend backend, ImageShape *shapes, size_t bytes)
{
    *opened = (Opened){backend, .options = {2, shapes, .bytes = bytes, .most_frame_bytes = 4096}};
    g_autoptr(GError) error = NULL;
    opened->self =
        backend_ops(backend)->batches->open(&opened->options, &opened->counts, &opened->fd, &error);
    g_assert_no_error(error);
}

/* As another process would see it. */
static uint8_t *read_and_close(Opened *opened)
{
    size_t bytes = opened->options.bytes;
    uint8_t *copy = g_malloc(bytes);
    backend_ops(opened->backend)->batches->close(opened->self);
    if (opened->backend == BACKEND_CPU) {
        g_assert_cmpint(ftruncate(opened->fd, 1), ==, -1);
        g_assert_cmpint(pread(opened->fd, copy, bytes, 0), ==, bytes);
    } else {
        GpuMapping mapping;
        g_assert_true(gpu_mapping_import(&mapping, 0, bytes, opened->fd, NULL));
#ifdef RIGREC_CUDA
        g_assert_cmpint(cudaMemcpy(copy, mapping.memory, bytes, cudaMemcpyDeviceToHost), ==, 0);
#endif
        gpu_mapping_clear(&mapping);
    }
    fd_close(&opened->fd);
    return copy;
}

static Frame *random_frame(FramePool *pool, ImageShape shape)
{
    Frame *frame = frame_pool_take(pool);
    g_autofree uint8_t *pixels = random_pixels(image_bytes(shape));
    memcpy(frame->pixels, pixels, image_bytes(shape));
    frame->info.shape = shape;
    return frame;
}

static void check_shapes(Backend backend, ImageShape from, ImageShape to)
{
    g_autoptr(FramePool) pool = frame_pool_new(1, image_bytes(from), NUMA_NODE_UNKNOWN, NULL);
    GpuMirror *mirror = backend == BACKEND_CUDA ? gpu_mirror_new(pool, GPU_MEMORY_COPY) : NULL;
    const Frame *frame = random_frame(pool, from);
    size_t bytes = image_bytes(to);
    Opened opened;
    open_batches(&opened, backend, (ImageShape[]){to, to}, 2 * bytes);
    const BatchOps *ops = backend_ops(backend)->batches;
    g_assert_true(ops->fill(opened.self, 0, (const Frame *[]){frame, NULL}, NULL));
    g_assert_true(ops->fill(opened.self, 0, (const Frame *[]){NULL, frame}, NULL));
    g_autofree uint8_t *got = read_and_close(&opened);
    g_autofree uint8_t *zeros = g_malloc0(bytes);
    g_autofree uint8_t *expected = expected_frame(from, frame->pixels, to);
    g_assert_cmpmem(got, bytes, zeros, bytes);
    g_assert_cmpmem(got + bytes, bytes, expected, bytes);
    frame_unref(frame);
    g_clear_pointer(&mirror, gpu_mirror_free);
}

static void test_every_format_at_any_size(const void *data)
{
    Backend backend = GPOINTER_TO_INT(data);
    if (backend == BACKEND_CUDA && skip_without_gpu(GPU_MEMORY_COPY)) {
        return;
    }
    static const int sizes[][4] = {{128, 96, 128, 96},    {130, 70, 130, 70}, {128, 96, 32, 24},
                                   {131, 77, 50, 14},     {20, 10, 46, 34},   {256, 128, 4, 2},
                                   {1500, 1400, 500, 200}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        for (PixelFormat format = 0; format <= PIXEL_MONO8;
             format += i + 1 < G_N_ELEMENTS(sizes) ? 1 : 4) {
            ImageShape from = {format, sizes[i][0], sizes[i][1]};
            check_shapes(backend, from, (ImageShape){format, sizes[i][2], sizes[i][3]});
            check_shapes(backend, from, (ImageShape){PIXEL_RGB8, sizes[i][2], sizes[i][3]});
        }
    }
    static const PixelFormat deep[] = {PIXEL_BAYER_GR10P, PIXEL_BAYER_GB12PACKED, PIXEL_BAYER_BG16,
                                       PIXEL_MONO12P, PIXEL_BAYER_RG8};
    static const int deep_sizes[][4] = {
        {132, 71, 132, 71}, {132, 77, 50, 14}, {20, 10, 46, 34}, {256, 128, 4, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(deep_sizes) * G_N_ELEMENTS(deep); i++) {
        const int *size = deep_sizes[i / G_N_ELEMENTS(deep)];
        ImageShape from = {deep[i % G_N_ELEMENTS(deep)], size[0], size[1]};
        const PixelFormat targets[] = {pixel_format_unpacked(from.format),
                                       image_debayered_shape(from).format, PIXEL_RGB8, PIXEL_RGB16};
        for (size_t target = 0; target < G_N_ELEMENTS(targets); target++) {
            check_shapes(backend, from, (ImageShape){targets[target], size[2], size[3]});
        }
    }
}

static void test_a_frame_crosses_the_bus_once(void)
{
    if (skip_without_gpu(GPU_MEMORY_COPY)) {
        return;
    }
    ImageShape shape = {PIXEL_BAYER_RG8, 64, 48};
    ImageShape rgb = image_debayered_shape(shape);
    g_autoptr(FramePool) pool = frame_pool_new(1, image_bytes(shape), NUMA_NODE_UNKNOWN, NULL);
    GpuMirror *mirror = gpu_mirror_new(pool, GPU_MEMORY_COPY);
    ConverterOptions way = {BACKEND_CUDA, .gpu_memory = GPU_MEMORY_COPY, .mirror = mirror};
    Converter *converter = open_converter(way, image_bytes(shape), 1, true);
    Opened opened[2];
    ImageShape shapes[] = {rgb, rgb};
    open_batches(&opened[0], BACKEND_CUDA, shapes, 2 * image_bytes(rgb));
    open_batches(&opened[1], BACKEND_CUDA, shapes, 2 * image_bytes(rgb));
    g_autofree uint8_t *expected = g_malloc(image_bytes(rgb));
    g_autofree uint8_t *kept = g_malloc(image_bytes(rgb));
    /* Each frame is in the slot of the one before. */
    for (int i = 0; i < 10; i++) {
        const Frame *frames[2] = {random_frame(pool, shape)};
        debayer_plain(shape, frames[0]->pixels, expected);
        g_assert_true(cuda_batches.fill(opened[i % 2].self, 0, frames, NULL));
        g_assert_true(converter_develop(converter, shape, NULL, frames[0]->pixels, NULL, NULL));
        g_assert_true(cuda_batches.fill(opened[1 - i % 2].self, 0, frames, NULL));
        frame_unref(frames[0]);
    }
    g_assert_true(converter_fetch(converter, shape, kept, NULL));
    assert_same_rgb(shape, kept, expected);
    ConverterCounts counts = {0};
    converter_move_counts(converter, &counts);
    g_assert_cmpint(counts.gpu.to_gpu.n_copies, ==, 0);
    for (int i = 0; i < 2; i++) {
        g_assert_cmpint(opened[i].counts.to_gpu.n_copies, ==, 5);
        g_autofree uint8_t *got = read_and_close(&opened[i]);
        assert_same_rgb(shape, got, expected);
    }
    converter_free(converter);
    gpu_mirror_free(mirror);
}

static void test_frames_with_no_mirror_take_turns_in_the_spare(void)
{
    if (skip_without_gpu(GPU_MEMORY_COPY)) {
        return;
    }
    ImageShape shape = {PIXEL_BAYER_RG8, 64, 48};
    ImageShape rgb = image_debayered_shape(shape);
    g_autoptr(FramePool) pool = frame_pool_new(2, image_bytes(shape), NUMA_NODE_UNKNOWN, NULL);
    const Frame *frames[] = {random_frame(pool, shape), random_frame(pool, shape)};
    Opened opened;
    open_batches(&opened, BACKEND_CUDA, (ImageShape[]){rgb, rgb}, 2 * image_bytes(rgb));
    g_assert_true(cuda_batches.fill(opened.self, 0, frames, NULL));
    g_autofree uint8_t *got = read_and_close(&opened);
    for (int i = 0; i < 2; i++) {
        g_autofree uint8_t *expected = expected_frame(shape, frames[i]->pixels, rgb);
        assert_same_rgb(shape, got + i * image_bytes(rgb), expected);
        frame_unref(frames[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/batches/cpu", GINT_TO_POINTER(BACKEND_CPU),
                         test_every_format_at_any_size);
    g_test_add_data_func("/batches/cuda", GINT_TO_POINTER(BACKEND_CUDA),
                         test_every_format_at_any_size);
    g_test_add_func("/batches/one-copy", test_a_frame_crosses_the_bus_once);
    g_test_add_func("/batches/spare", test_frames_with_no_mirror_take_turns_in_the_spare);
    return g_test_run();
}
