/* Random frames for the debayering benchmarks, with plain C's answer to each. */
#pragma once

#include "bench/bench.h"
#include "frame/format.h"

enum {
    N_MOSAICS = 20, /* at full size, far more than any cache holds */
    N_RGB_FRAMES = 4,
};

typedef struct {
    ImageShape shape;
    size_t n_pixels; /* of one frame */
    size_t memory_bytes;
    uint8_t *memory;            /* the mosaics with no gap, then room for N_RGB_FRAMES */
    uint64_t hashes[N_MOSAICS]; /* of plain C's answers */
    double plain_frame_s;       /* the median time that it took */
} Mosaics;

Mosaics *mosaics_new(const BenchOptions *options, GError **error);
void mosaics_free(Mosaics *mosaics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mosaics, mosaics_free)

uint8_t *mosaics_frame(const Mosaics *mosaics, int frame);
/* Where that frame's RGB goes. Frames N_RGB_FRAMES apart share the place. */
uint8_t *mosaics_rgb(const Mosaics *mosaics, int frame);
/* Fails unless that place holds plain C's answer, and wipes it. `maker` is for the message. */
bool mosaics_check(const Mosaics *mosaics, int frame, const char *maker, GError **error);
