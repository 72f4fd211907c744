#include "bench/mosaics.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/placement.h"
#include "debayer/debayer.h"

#include <string.h>
#include <xxhash.h>

uint8_t *mosaics_frame(const Mosaics *mosaics, int frame)
{
    return mosaics->memory + (size_t)frame * mosaics->n_pixels;
}

uint8_t *mosaics_rgb(const Mosaics *mosaics, int frame)
{
    return mosaics_frame(mosaics, N_MOSAICS + 3 * (frame % N_RGB_FRAMES));
}

/* Wiped, a right answer cannot pass for that of the next maker. */
static uint64_t hash_and_wipe(const Mosaics *mosaics, int frame)
{
    uint64_t hash = XXH3_64bits(mosaics_rgb(mosaics, frame), 3 * mosaics->n_pixels);
    memset(mosaics_rgb(mosaics, frame), 0, 3 * mosaics->n_pixels);
    return hash;
}

static void fill(Mosaics *mosaics)
{
    g_autoptr(GRand) random = g_rand_new();
    uint32_t *words = (uint32_t *)mosaics->memory;
    for (size_t i = 0; i < N_MOSAICS * mosaics->n_pixels / sizeof *words; i++) {
        words[i] = g_rand_int(random);
    }
    double frames_s[N_MOSAICS];
    for (int frame = 0; frame < N_MOSAICS; frame++) {
        MonoTime start = mono_now();
        debayer_plain(mosaics->shape, mosaics_frame(mosaics, frame), mosaics_rgb(mosaics, frame));
        frames_s[frame] = ns_to_s(MAX(mono_now().ns - start.ns, 1));
        mosaics->hashes[frame] = hash_and_wipe(mosaics, frame);
    }
    mosaics->plain_frame_s = bench_median(frames_s, N_MOSAICS);
}

Mosaics *mosaics_new(const BenchOptions *options, GError **error)
{
    g_autofree Mosaics *mosaics = g_new0(Mosaics, 1);
    mosaics->shape = (ImageShape){PIXEL_BAYER_RG8, options->width, options->height};
    mosaics->n_pixels = image_bytes(mosaics->shape);
    mosaics->memory_bytes = (N_MOSAICS + 3 * N_RGB_FRAMES) * mosaics->n_pixels;
    mosaics->memory = bench_memory_new(mosaics->memory_bytes, error);
    if (mosaics->memory == NULL) {
        return NULL;
    }
    fill(mosaics);
    return g_steal_pointer(&mosaics);
}

void mosaics_free(Mosaics *mosaics)
{
    node_memory_free(mosaics->memory, mosaics->memory_bytes);
    g_free(mosaics);
}

bool mosaics_check(const Mosaics *mosaics, int frame, const char *maker, GError **error)
{
    return hash_and_wipe(mosaics, frame) == mosaics->hashes[frame] ||
           fail(error,
                "frame %d from %s differs from plain C's; use another --backend on this host",
                frame, maker);
}
