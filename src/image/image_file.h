/* Single pictures on disk. Any thread may call. */
#pragma once

#include "frame/format.h"

#include <glib.h>

typedef struct {
    ImageShape shape; /* PIXEL_MONO8 or PIXEL_RGB8: a file cannot say that it is a mosaic */
    uint8_t *pixels;
} Image;

/* An 8-bit PGM or PNG, told by content. */
Image *image_read(const char *path, GError **error);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* A file appears whole or not at all. One byte a pixel is written as grey; PGM takes no other. */
bool image_write_png(const char *path, ImageShape shape, const uint8_t *pixels, GError **error);
bool image_write_pgm(const char *path, ImageShape shape, const uint8_t *pixels, GError **error);
