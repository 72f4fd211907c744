/* Frames for the lossless benchmark, whose speed depends on the content, with each one's stream. */
#pragma once

#include "bench/bench.h"
#include "frame/format.h"

enum {
    N_TILED_FRAMES = 20, /* at full size, far more than any cache holds */
    N_TILED_STREAMS = 4,
};

typedef struct {
    ImageShape shape;
    size_t frame_bytes;
    size_t memory_bytes;
    uint8_t *memory; /* the frames with no gap, then room of the same size for N_TILED_STREAMS */
    size_t stream_bytes[N_TILED_FRAMES]; /* of the CPU's streams */
    uint64_t hashes[N_TILED_FRAMES];
} Tiles;

/* Tiles each frame with options->image, from another corner, or else with a noisy gradient. Fails
 * if a frame does not shrink. */
Tiles *tiles_new(const BenchOptions *options, GError **error);
void tiles_free(Tiles *tiles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tiles, tiles_free)

uint8_t *tiles_frame(const Tiles *tiles, int frame);
/* Where that frame's stream goes. Frames N_TILED_STREAMS apart share the place. */
uint8_t *tiles_stream(const Tiles *tiles, int frame);
/* Fails unless that place holds the frame's stream, and wipes it. `maker` is for the message. */
bool tiles_check(const Tiles *tiles, int frame, size_t stream_bytes, const char *maker,
                 GError **error);
