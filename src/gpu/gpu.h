/* The GPU, as the rest of the program sees it: no CUDA type shows here. In a build without CUDA
 * every call that can fail does, and says so. */
#pragma once

#include "frame/format.h"

#include <glib.h>

/* The name of the first GPU, once it is known to run our kernels; else NULL, and the reason. The
 * caller frees it. */
char *gpu_probe(GError **error);

/* Registers host memory, so that copies to and from it are asynchronous. */
bool gpu_pin(void *memory, size_t bytes, GError **error);
void gpu_unpin(void *memory);

/* A stream and device buffers, which take one frame at a time from host mosaic to host RGB. One
 * thread at a time may call. */
typedef struct GpuLane GpuLane;

GpuLane *gpu_lane_new(size_t max_pixels, GError **error);
/* Waits for a frame that is still in flight. */
void gpu_lane_free(GpuLane *lane);
/* A failure shows in gpu_lane_wait. */
void gpu_lane_start(GpuLane *lane, ImageShape shape, const uint8_t *mosaic, uint8_t *rgb);
/* Sleeps until the GPU has done with both buffers. */
bool gpu_lane_wait(GpuLane *lane, GError **error);
