#include "base/fd.h"
#include "image/image_file.h"

#include <glib/gstdio.h>
#include <png.h>
#include <string.h>

enum { WIDTH = 13, HEIGHT = 7, N_PIXELS = WIDTH * HEIGHT };

typedef struct {
    char *path;
    uint8_t noise[4 * N_PIXELS];
} Fixture;

static void set_up(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_auto(Fd) fd = g_file_open_tmp(NULL, &fixture->path, NULL);
    g_assert_cmpint(fd, >=, 0);
    for (size_t i = 0; i < sizeof fixture->noise; i++) {
        fixture->noise[i] = (uint8_t)g_test_rand_int();
    }
}

static void tear_down(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(g_unlink(fixture->path), ==, 0);
    g_free(fixture->path);
}

static void assert_file_holds(const char *path, PixelFormat format, const uint8_t *pixels)
{
    ImageShape shape = {format, WIDTH, HEIGHT};
    g_autoptr(Image) image = image_read(path, NULL);
    g_assert_nonnull(image);
    g_assert_cmpmem(&image->shape, sizeof shape, &shape, sizeof shape);
    g_assert_cmpmem(image->pixels, image_bytes(shape), pixels, image_bytes(shape));
}

static void test_what_is_written_reads_back(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    ImageShape mosaic = {PIXEL_BAYER_GB8, WIDTH, HEIGHT};
    g_assert_true(image_write_pgm(fixture->path, mosaic, fixture->noise, NULL));
    assert_file_holds(fixture->path, PIXEL_MONO8, fixture->noise);
    g_assert_true(image_write_png(fixture->path, mosaic, fixture->noise + 1, NULL));
    assert_file_holds(fixture->path, PIXEL_MONO8, fixture->noise + 1);

    ImageShape rgb = image_debayered_shape(mosaic);
    g_assert_true(image_write_png(fixture->path, rgb, fixture->noise, NULL));
    assert_file_holds(fixture->path, PIXEL_RGB8, fixture->noise);
}

static void test_pgm_refuses_rgb(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    ImageShape rgb = {PIXEL_RGB8, WIDTH, HEIGHT};
    g_assert_false(image_write_pgm(fixture->path, rgb, fixture->noise, &error));
    g_assert_nonnull(strstr(error->message, "cannot hold RGB8"));
}

static void test_alpha_and_palette_become_rgb(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    const uint8_t *rgba = fixture->noise;
    uint8_t rgb[3 * N_PIXELS];
    uint8_t indices[N_PIXELS];
    for (size_t i = 0; i < N_PIXELS; i++) {
        memcpy(rgb + 3 * i, rgba + 4 * i, 3);
        indices[i] = (uint8_t)i;
    }
    png_image png = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGBA};
    g_assert_true(png_image_write_to_file(&png, fixture->path, 0, rgba, 0, NULL));
    assert_file_holds(fixture->path, PIXEL_RGB8, rgb);

    png.format = PNG_FORMAT_RGBA_COLORMAP;
    png.colormap_entries = N_PIXELS;
    g_assert_true(png_image_write_to_file(&png, fixture->path, 0, indices, 0, rgba));
    assert_file_holds(fixture->path, PIXEL_RGB8, rgb);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/image/round-trip", Fixture, NULL, set_up, test_what_is_written_reads_back,
               tear_down);
    g_test_add("/image/pgm-refuses-rgb", Fixture, NULL, set_up, test_pgm_refuses_rgb, tear_down);
    g_test_add("/image/alpha-and-palette", Fixture, NULL, set_up, test_alpha_and_palette_become_rgb,
               tear_down);
    return g_test_run();
}
