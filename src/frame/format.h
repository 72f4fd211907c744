/* Pixel formats and image shapes. Rows are never padded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For the Bayer formats, bit 0 is the column and bit 1 the row of red in the first 2x2 cell. */
typedef enum {
    PIXEL_BAYER_RG8,
    PIXEL_BAYER_GR8,
    PIXEL_BAYER_GB8,
    PIXEL_BAYER_BG8,
    PIXEL_RGB8,
    PIXEL_MONO8,
    N_PIXEL_FORMATS
} PixelFormat;

typedef struct {
    const char *name;        /* GenICam: "BayerRG8" */
    const char *legacy_name; /* what older cameras call it, or NULL */
    const char *encoding;    /* ROS: "bayer_rggb8" */
    const char *pattern;     /* "rggb", or NULL if it is no mosaic */
    uint32_t code;           /* PFNC, as on the wire */
    int bytes_per_pixel;
} PixelFormatInfo;

enum { IMAGE_MIN_SIDE = 4, IMAGE_MAX_SIDE = 32768 };

typedef struct {
    PixelFormat format;
    int width;
    int height;
} ImageShape;

const PixelFormatInfo *pixel_format_info(PixelFormat format);
/* Names and patterns match in any letter case. */
bool pixel_format_from_name(const char *name, PixelFormat *format);
bool pixel_format_from_pattern(const char *pattern, PixelFormat *format);
bool pixel_format_from_code(uint32_t code, PixelFormat *format);
/* "BayerRG8, BayerGR8, ...", for messages. The caller frees it. */
char *pixel_format_list(void);

static inline bool pixel_format_is_bayer(PixelFormat format)
{
    return format <= PIXEL_BAYER_BG8;
}

size_t image_row_bytes(ImageShape shape);
size_t image_bytes(ImageShape shape);
/* A mosaic becomes RGB8; the other formats stay as they are. */
ImageShape image_debayered_shape(ImageShape shape);
