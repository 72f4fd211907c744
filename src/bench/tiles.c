#include "bench/tiles.h"

#include "base/placement.h"
#include "codec/lossless.h"
#include "image/image_file.h"

#include <string.h>
#include <xxhash.h>

uint8_t *tiles_frame(const Tiles *tiles, int frame)
{
    return tiles->memory + (size_t)frame * tiles->frame_bytes;
}

uint8_t *tiles_stream(const Tiles *tiles, int frame)
{
    return tiles_frame(tiles, N_TILED_FRAMES + frame % N_TILED_STREAMS);
}

/* The noise is such that it shrinks about as much as a real frame. */
static Image *noisy_gradient(void)
{
    enum { SIDE = 400, NOISE_LEVELS = 6 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Image *image = g_new(Image, 1);
    image->shape = (ImageShape){PIXEL_MONO8, SIDE, SIDE};
    image->pixels = g_malloc(image_bytes(image->shape));
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            int light = (abs(x - SIDE / 2) + abs(y - SIDE / 2)) / 2 + 20 * ((x + y) % 2);
            image->pixels[y * SIDE + x] = (uint8_t)(light + g_rand_int(random) % NOISE_LEVELS +
                                                    g_rand_int(random) % NOISE_LEVELS);
        }
    }
    return image;
}

static Image *read_tile(const char *path, GError **error)
{
    g_autoptr(Image) image = path != NULL ? image_read(path, error) : noisy_gradient();
    if (image != NULL && (image->shape.format != PIXEL_MONO8 ||
                          MIN(image->shape.width, image->shape.height) < IMAGE_MIN_SIDE)) {
        error_set(error, RIGREC_ERROR_USAGE,
                  "%s is not a raw frame; `rigrec export --format pgm` writes one", path);
        return NULL;
    }
    return g_steal_pointer(&image);
}

static void fill(Tiles *tiles, int frame, const Image *tile)
{
    /* Even sizes and shifts keep the colours in their places. */
    int width = tile->shape.width & ~1;
    int height = tile->shape.height & ~1;
    int shift = 34 * frame;
    uint8_t *to = tiles_frame(tiles, frame);
    for (int y = 0; y < tiles->shape.height; y++) {
        const uint8_t *row = tile->pixels + (size_t)((y + shift) % height) * tile->shape.width;
        for (int x = 0; x < tiles->shape.width;) {
            int from = (x + shift) % width;
            int bytes = MIN(width - from, tiles->shape.width - x);
            to = mempcpy(to, row + from, bytes);
            x += bytes;
        }
    }
}

/* Wiped, a right answer cannot pass for that of the next maker. */
static uint64_t hash_and_wipe(const Tiles *tiles, int frame)
{
    uint64_t hash = XXH3_64bits(tiles_stream(tiles, frame), tiles->stream_bytes[frame]);
    memset(tiles_stream(tiles, frame), 0, tiles->stream_bytes[frame]);
    return hash;
}

Tiles *tiles_new(const BenchOptions *options, GError **error)
{
    g_autoptr(Image) tile = read_tile(options->image, error);
    if (tile == NULL) {
        return NULL;
    }
    g_autoptr(Tiles) tiles = g_new0(Tiles, 1);
    tiles->shape = (ImageShape){PIXEL_BAYER_RG8, options->width, options->height};
    tiles->frame_bytes = image_bytes(tiles->shape);
    tiles->memory_bytes = (N_TILED_FRAMES + N_TILED_STREAMS) * tiles->frame_bytes;
    tiles->memory = bench_memory_new(tiles->memory_bytes, error);
    if (tiles->memory == NULL) {
        return NULL;
    }
    for (int frame = 0; frame < N_TILED_FRAMES; frame++) {
        fill(tiles, frame, tile);
        tiles->stream_bytes[frame] =
            lossless_encode(tiles->shape, tiles_frame(tiles, frame), tiles_stream(tiles, frame),
                            lossless_limit_bytes(tiles->shape), 1);
        if (tiles->stream_bytes[frame] == 0) {
            error_set(error, RIGREC_ERROR_FAILED,
                      "such frames do not shrink, and would be stored raw; try larger frames or "
                      "another --image");
            return NULL;
        }
        tiles->hashes[frame] = hash_and_wipe(tiles, frame);
    }
    return g_steal_pointer(&tiles);
}

void tiles_free(Tiles *tiles)
{
    if (tiles->memory != NULL) {
        node_memory_free(tiles->memory, tiles->memory_bytes);
    }
    g_free(tiles);
}

bool tiles_check(const Tiles *tiles, int frame, size_t stream_bytes, const char *maker,
                 GError **error)
{
    bool same = hash_and_wipe(tiles, frame) == tiles->hashes[frame];
    return (same && stream_bytes == tiles->stream_bytes[frame]) ||
           fail(error, "the stream of frame %d from %s differs from that of one CPU thread", frame,
                maker);
}
