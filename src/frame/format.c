#include "frame/format.h"

#include <glib.h>

static const PixelFormatInfo formats[N_PIXEL_FORMATS] = {
    [PIXEL_BAYER_RG8] = {"BayerRG8", NULL, "bayer_rggb8", "rggb", 0x01080009, 1},
    [PIXEL_BAYER_GR8] = {"BayerGR8", NULL, "bayer_grbg8", "grbg", 0x01080008, 1},
    [PIXEL_BAYER_GB8] = {"BayerGB8", NULL, "bayer_gbrg8", "gbrg", 0x0108000a, 1},
    [PIXEL_BAYER_BG8] = {"BayerBG8", NULL, "bayer_bggr8", "bggr", 0x0108000b, 1},
    [PIXEL_RGB8] = {"RGB8", "RGB8Packed", "rgb8", NULL, 0x02180014, 3},
    [PIXEL_MONO8] = {"Mono8", NULL, "mono8", NULL, 0x01080001, 1},
};

const PixelFormatInfo *pixel_format_info(PixelFormat format)
{
    return &formats[format];
}

static bool same_word(const char *known, const char *word)
{
    return known != NULL && g_ascii_strcasecmp(known, word) == 0;
}

bool pixel_format_from_name(const char *name, PixelFormat *format)
{
    for (PixelFormat each = 0; each < N_PIXEL_FORMATS; each++) {
        if (same_word(formats[each].name, name) || same_word(formats[each].legacy_name, name)) {
            *format = each;
            return true;
        }
    }
    return false;
}

bool pixel_format_from_pattern(const char *pattern, PixelFormat *format)
{
    for (PixelFormat each = 0; each < N_PIXEL_FORMATS; each++) {
        if (same_word(formats[each].pattern, pattern)) {
            *format = each;
            return true;
        }
    }
    return false;
}

bool pixel_format_from_code(uint32_t code, PixelFormat *format)
{
    for (PixelFormat each = 0; each < N_PIXEL_FORMATS; each++) {
        if (formats[each].code == code) {
            *format = each;
            return true;
        }
    }
    return false;
}

char *pixel_format_list(void)
{
    GString *list = g_string_new(NULL);
    for (PixelFormat each = 0; each < N_PIXEL_FORMATS; each++) {
        g_string_append_printf(list, "%s%s", each > 0 ? ", " : "", formats[each].name);
    }
    return g_string_free(list, FALSE);
}

size_t image_row_bytes(ImageShape shape)
{
    return (size_t)shape.width * (size_t)formats[shape.format].bytes_per_pixel;
}

size_t image_bytes(ImageShape shape)
{
    return image_row_bytes(shape) * (size_t)shape.height;
}

ImageShape image_debayered_shape(ImageShape shape)
{
    if (pixel_format_is_bayer(shape.format)) {
        shape.format = PIXEL_RGB8;
    }
    return shape;
}
