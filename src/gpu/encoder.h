/* A stream and device buffers, which take one frame at a time from host pixels to lossless JPEG in
 * host memory. One thread at a time may call. */
#pragma once

#include "gpu/gpu.h"

typedef struct GpuEncoder GpuEncoder;

/* XXH3 hashes less than this in other ways, which the GPU does not know. */
enum { GPU_CHECKSUM_MIN_BYTES = 241 };

typedef struct {
    int gpu;
    GpuMemory memory;
    ImageShape shape;
    bool checksums;    /* the pixels too */
    GpuCounts *counts; /* borrowed; the encoder adds to it */
} GpuEncoderOptions;

GpuEncoder *gpu_encoder_new(const GpuEncoderOptions *options, GError **error);
/* Waits for a frame that is still in flight. */
void gpu_encoder_free(GpuEncoder *encoder);
/* The last kernel writes `jpeg` where it is, so it must have been shared, as must `pixels` in any
 * mode but copy. A failure shows in gpu_encoder_wait. */
void gpu_encoder_start(GpuEncoder *encoder, const uint8_t *pixels, uint8_t *jpeg, size_t capacity);
/* Sleeps until the GPU has done with both buffers. The length is 0 if the stream did not fit. */
bool gpu_encoder_wait(GpuEncoder *encoder, size_t *jpeg_bytes, GError **error);
/* XXH3_64bits of the frame that was last waited for with success. */
uint64_t gpu_encoder_checksum(const GpuEncoder *encoder);
