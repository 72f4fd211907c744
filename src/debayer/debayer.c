#include "debayer/debayer.h"

#include <glib.h>

enum { REACH = 2, SPAN = 2 * REACH + 1 };
enum { RED, GREEN, BLUE };

/* One row of the mosaic, with its neighbours. */
typedef struct {
    const uint8_t *lines[SPAN]; /* from two above to two below */
    int green_parity;           /* of the columns that hold green */
    int own_colour;             /* RED or BLUE: what the other columns hold */
} Row;

/* The pixels that the filters weigh, summed where their weights are always equal. */
typedef struct {
    int centre;
    int h1, v1; /* the horizontal and the vertical neighbours */
    int h2, v2; /* those two away */
    int diagonals;
} Taps;

static int mirror(int index, int size)
{
    if (index < 0) {
        return -index;
    }
    return index < size ? index : 2 * (size - 1) - index;
}

static inline Taps gather(const Row *row, const int x[SPAN])
{
    const uint8_t *const *line = row->lines;
    return (Taps){
        .centre = line[2][x[2]],
        .h1 = line[2][x[1]] + line[2][x[3]],
        .v1 = line[1][x[2]] + line[3][x[2]],
        .h2 = line[2][x[0]] + line[2][x[4]],
        .v2 = line[0][x[2]] + line[4][x[2]],
        .diagonals = line[1][x[1]] + line[1][x[3]] + line[3][x[1]] + line[3][x[3]],
    };
}

static inline uint8_t from_sixteenths(int sum)
{
    return (uint8_t)(MIN(MAX(sum + 8, 0), 255 * 16) >> 4);
}

static inline void interpolate(const Row *row, int x, Taps t, uint8_t *pixel)
{
    int own = row->own_colour;
    int other = RED + BLUE - own;
    if ((x & 1) == row->green_parity) {
        int common = 10 * t.centre - 2 * t.diagonals;
        pixel[own] = from_sixteenths(common + 8 * t.h1 - 2 * t.h2 + t.v2);
        pixel[GREEN] = (uint8_t)t.centre;
        pixel[other] = from_sixteenths(common + 8 * t.v1 - 2 * t.v2 + t.h2);
    } else {
        pixel[own] = (uint8_t)t.centre;
        pixel[GREEN] = from_sixteenths(8 * t.centre + 4 * (t.h1 + t.v1) - 2 * (t.h2 + t.v2));
        pixel[other] = from_sixteenths(12 * t.centre + 4 * t.diagonals - 3 * (t.h2 + t.v2));
    }
}

static void debayer_row(const Row *row, int width, uint8_t *restrict rgb)
{
    for (int x = REACH; x < width - REACH; x++) {
        const int columns[SPAN] = {x - 2, x - 1, x, x + 1, x + 2};
        interpolate(row, x, gather(row, columns), rgb + (size_t)x * 3);
    }
    const int borders[] = {0, 1, width - 2, width - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(borders); i++) {
        int x = borders[i];
        const int columns[SPAN] = {mirror(x - 2, width), mirror(x - 1, width), x,
                                   mirror(x + 1, width), mirror(x + 2, width)};
        interpolate(row, x, gather(row, columns), rgb + (size_t)x * 3);
    }
}

void debayer_plain(ImageShape shape, const uint8_t *mosaic, uint8_t *rgb)
{
    g_assert(pixel_format_is_bayer(shape.format));
    g_assert(shape.width >= IMAGE_MIN_SIDE && shape.height >= IMAGE_MIN_SIDE);
    int red_x = (int)shape.format & 1;
    int red_y = (int)shape.format >> 1;
    size_t width = (size_t)shape.width;

    for (int y = 0; y < shape.height; y++) {
        bool has_red = (y & 1) == red_y;
        Row row = {.green_parity = has_red ? 1 - red_x : red_x, .own_colour = has_red ? RED : BLUE};
        for (int i = 0; i < SPAN; i++) {
            row.lines[i] = mosaic + (size_t)mirror(y - REACH + i, shape.height) * width;
        }
        debayer_row(&row, shape.width, rgb + (size_t)y * width * 3);
    }
}
