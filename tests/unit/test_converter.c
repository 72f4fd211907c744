/* Every backend gives the bytes of plain C. */
#include "convert/converter.h"
#include "debayer/debayer.h"
#include "gpu/gpu.h"

#include <string.h>

#ifdef RIGREC_CUDA
#include "kernels.h"
#endif

enum { N_ORDERS = 4, UNTOUCHED = 0xa5 };

static bool skip_without(Backend backend)
{
    g_autoptr(GError) obstacle = NULL;
    g_autofree char *gpu = backend == BACKEND_CUDA ? gpu_probe(&obstacle) : NULL;
    if (obstacle != NULL) {
        g_test_skip(obstacle->message);
    }
    return obstacle != NULL;
}

/* Half are black or white, which drives the filters to both ends of their range. */
static uint8_t *random_pixels(size_t n_pixels)
{
    uint8_t *pixels = g_malloc(n_pixels);
    for (size_t i = 0; i < n_pixels; i++) {
        int value = g_test_rand_int_range(-128, 384);
        pixels[i] = (uint8_t)CLAMP(value, 0, 255);
    }
    return pixels;
}

static void assert_as_plain(ImageShape shape, const uint8_t *mosaic, const uint8_t *rgb)
{
    size_t bytes = 3 * image_bytes(shape);
    g_autofree uint8_t *expected = g_malloc(bytes);
    debayer_plain(shape, mosaic, expected);
    for (size_t i = 0; i < bytes; i++) {
        if (rgb[i] != expected[i]) {
            g_error("%s %dx%d: channel %zu at (%zu, %zu) is %d, not %d",
                    pixel_format_info(shape.format)->pattern, shape.width, shape.height, i % 3,
                    i / 3 % (size_t)shape.width, i / 3 / (size_t)shape.width, rgb[i], expected[i]);
        }
    }
}

/* The buffers fit exactly, so that a memory checker sees any access beyond the frame. */
static void check_size(int width, int height)
{
    size_t n_pixels = (size_t)width * (size_t)height;
    g_autofree uint8_t *mosaic = random_pixels(n_pixels);
    g_autofree uint8_t *rgb = g_malloc(3 * n_pixels);
    g_autoptr(Converter) converter = converter_new(BACKEND_CUDA, n_pixels, 1, NULL);
    g_assert_nonnull(converter);
    for (PixelFormat format = PIXEL_BAYER_RG8; pixel_format_is_bayer(format); format++) {
        ImageShape shape = {format, width, height};
        g_assert_true(converter_run(converter, shape, mosaic, rgb, NULL));
        assert_as_plain(shape, mosaic, rgb);
    }
}

static void test_cuda_matches_at_every_edge_of_a_tile(void)
{
    if (skip_without(BACKEND_CUDA)) {
        return;
    }
    static const int heights[] = {4, 5, 6, 7, 15, 16, 17, 33};
    for (size_t i = 0; i < G_N_ELEMENTS(heights); i++) {
        for (int width = IMAGE_MIN_SIDE; width <= 56; width++) {
            check_size(width, heights[i]);
        }
    }
    for (int width = 508; width <= 536; width++) {
        check_size(width, 4 + width % 19);
    }
}

static void test_cuda_matches_at_sensor_sizes_and_the_limits(void)
{
    if (skip_without(BACKEND_CUDA)) {
        return;
    }
    static const int sizes[][2] = {{728, 544},   {1440, 1080},        {1936, 1216},
                                   {2448, 2048}, {1001, 751},         {4096, 3000},
                                   {4, 32767},   {IMAGE_MAX_SIDE, 4}, {32767, 5}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        check_size(sizes[i][0], sizes[i][1]);
    }
}

static void test_frames_in_flight_come_back_in_order(const void *data)
{
    enum { DEPTH = 3, N_FRAMES = 40, MAX_SIDE = 600 };
    Backend backend = *(const Backend *)data;
    if (skip_without(backend)) {
        return;
    }
    size_t max_pixels = (size_t)MAX_SIDE * MAX_SIDE;
    size_t slot_bytes = 4 * max_pixels; /* the mosaic, then its RGB */
    g_autofree uint8_t *slots = random_pixels(DEPTH * slot_bytes);
    g_autoptr(Converter) converter = converter_new(backend, max_pixels, DEPTH, NULL);
    g_assert_nonnull(converter);
    g_assert_true(converter_share(converter, slots, DEPTH * slot_bytes, NULL));

    ImageShape shapes[DEPTH] = {0};
    for (int i = 0; i < N_FRAMES + DEPTH; i++) {
        ImageShape *shape = &shapes[i % DEPTH];
        uint8_t *slot = slots + (size_t)(i % DEPTH) * slot_bytes;
        if (i >= DEPTH) {
            g_assert_cmpint(converter_n_in_flight(converter), ==, MIN(DEPTH, N_FRAMES + DEPTH - i));
            g_assert_true(converter_collect(converter, NULL));
            assert_as_plain(*shape, slot, slot + max_pixels);
        }
        if (i < N_FRAMES) {
            *shape = (ImageShape){(PixelFormat)(i % N_ORDERS),
                                  g_test_rand_int_range(IMAGE_MIN_SIDE, MAX_SIDE + 1),
                                  g_test_rand_int_range(IMAGE_MIN_SIDE, MAX_SIDE + 1)};
            converter_submit(converter, *shape, slot, slot + max_pixels);
        }
    }
    g_assert_cmpint(converter_n_in_flight(converter), ==, 0);
}

static void test_cuda_works_on_after_refusing_too_much_memory(void)
{
    if (skip_without(BACKEND_CUDA)) {
        return;
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(converter_new(BACKEND_CUDA, (size_t)1 << 44, 2, &error));
    g_assert_nonnull(strstr(error->message, "cannot allocate"));
    check_size(64, 48);
}

#ifdef RIGREC_CUDA
static void check_addresses(ImageShape shape, size_t in_offset, size_t out_offset)
{
    enum { N_FRAMES = 3, MARGIN = 32 };
    size_t n_pixels = image_bytes(shape);
    size_t in_bytes = in_offset + N_FRAMES * n_pixels;
    size_t rgb_bytes = N_FRAMES * n_pixels * 3;
    size_t out_bytes = rgb_bytes + MARGIN;
    g_autofree uint8_t *in = random_pixels(in_bytes);
    g_autofree uint8_t *out = g_malloc(out_bytes);
    uint8_t *device_in = NULL;
    uint8_t *device_out = NULL;
    g_assert_cmpint(cudaMalloc((void **)&device_in, in_bytes), ==, cudaSuccess);
    g_assert_cmpint(cudaMalloc((void **)&device_out, out_bytes), ==, cudaSuccess);
    g_assert_cmpint(cudaMemcpy(device_in, in, in_bytes, cudaMemcpyDefault), ==, cudaSuccess);
    g_assert_cmpint(cudaMemset(device_out, UNTOUCHED, out_bytes), ==, cudaSuccess);
    g_assert_cmpint(
        kernel_debayer(shape, N_FRAMES, device_in + in_offset, device_out + out_offset, NULL), ==,
        cudaSuccess);
    g_assert_cmpint(cudaMemcpy(out, device_out, out_bytes, cudaMemcpyDefault), ==, cudaSuccess);
    (void)cudaFree(device_in);
    (void)cudaFree(device_out);

    for (size_t first = 0; first < N_FRAMES * n_pixels; first += n_pixels) {
        assert_as_plain(shape, in + in_offset + first, out + out_offset + 3 * first);
    }
    for (size_t i = 0; i < MARGIN; i++) {
        g_assert_cmphex(out[i < out_offset ? i : i + rgb_bytes], ==, UNTOUCHED);
    }
}

static void test_kernel_takes_any_address_and_writes_only_its_frames(void)
{
    if (skip_without(BACKEND_CUDA)) {
        return;
    }
    for (size_t offset = 0; offset < 16; offset++) {
        PixelFormat format = (PixelFormat)(offset % N_ORDERS);
        check_addresses((ImageShape){format, 528, 9}, offset, 0);
        check_addresses((ImageShape){format, 528, 9}, 0, offset);
        check_addresses((ImageShape){format, 77, 5}, offset, 15 - offset);
        check_addresses((ImageShape){format, 4, 4}, offset, offset);
    }
}
#endif

int main(int argc, char **argv)
{
    static const Backend cpu = BACKEND_CPU;
    static const Backend cuda = BACKEND_CUDA;
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/converter/cpu/in-flight", &cpu,
                         test_frames_in_flight_come_back_in_order);
    g_test_add_data_func("/converter/cuda/in-flight", &cuda,
                         test_frames_in_flight_come_back_in_order);
    g_test_add_func("/converter/cuda/tile-edges", test_cuda_matches_at_every_edge_of_a_tile);
    g_test_add_func("/converter/cuda/sensor-sizes",
                    test_cuda_matches_at_sensor_sizes_and_the_limits);
    g_test_add_func("/converter/cuda/out-of-memory",
                    test_cuda_works_on_after_refusing_too_much_memory);
#ifdef RIGREC_CUDA
    g_test_add_func("/converter/cuda/addresses",
                    test_kernel_takes_any_address_and_writes_only_its_frames);
#endif
    return g_test_run();
}
