#include "gpu/gpu.h"
#include "gpu/runtime.h"

#ifdef RIGREC_CUDA

struct GpuLane {
    GpuLaneOptions options;
    cudaStream_t stream;
    cudaEvent_t done;
    uint8_t *mosaic; /* on the device, in copy mode */
    uint8_t *rgb;    /* on the device, unless the kernel writes to the host */
    uint8_t *colour; /* on the device: the Colour of the frame in flight */
    cudaError_t start_status;
};

static bool allocate_buffers(GpuLane *lane, GError **error)
{
    const GpuLaneOptions *options = &lane->options;
    bool copies = options->memory == GPU_MEMORY_COPY;
    bool needs_rgb = copies || options->keeps_rgb;
    return cuda_allocate(&lane->colour, sizeof(Colour), error) &&
           (!copies || cuda_allocate(&lane->mosaic, options->max_pixels, error)) &&
           (!needs_rgb || cuda_allocate(&lane->rgb, 3 * options->max_pixels, error));
}

GpuLane *gpu_lane_new(const GpuLaneOptions *options, GError **error)
{
    g_assert(options->memory != GPU_MEMORY_AUTO);
    GpuLane *lane = g_new0(GpuLane, 1);
    lane->options = *options;
    unsigned event_flags = cudaEventBlockingSync | cudaEventDisableTiming;
    if (cuda_open(options->gpu, error) &&
        cuda_ok(cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking), "create a stream",
                error) &&
        cuda_ok(cudaEventCreateWithFlags(&lane->done, event_flags), "create an event", error) &&
        allocate_buffers(lane, error)) {
        return lane;
    }
    gpu_lane_free(lane);
    return NULL;
}

void gpu_lane_free(GpuLane *lane)
{
    if (lane == NULL) {
        return;
    }
    if (lane->stream != NULL) {
        (void)cudaStreamSynchronize(lane->stream);
        (void)cudaStreamDestroy(lane->stream);
    }
    if (lane->done != NULL) {
        (void)cudaEventDestroy(lane->done);
    }
    (void)cudaFree(lane->mosaic);
    (void)cudaFree(lane->rgb);
    (void)cudaFree(lane->colour);
    g_free(lane);
}

static cudaError_t copy(GpuLane *lane, void *to, const void *from, size_t bytes,
                        enum cudaMemcpyKind way)
{
    cudaError_t status = cudaMemcpyAsync(to, from, bytes, way, lane->stream);
    if (status == cudaSuccess) {
        GpuCounts *counts = lane->options.counts;
        GpuCopies *copies = way == cudaMemcpyHostToDevice ? &counts->to_gpu : &counts->from_gpu;
        copies->n_copies++;
        copies->n_bytes += (int64_t)bytes;
    }
    return status;
}

static cudaError_t count_launch(GpuLane *lane, cudaError_t status)
{
    lane->options.counts->n_launches += status == cudaSuccess ? 1 : 0;
    return status;
}

static cudaError_t start_with_copies(GpuLane *lane, ImageShape shape, const Colour *colour,
                                     const uint8_t *mosaic, uint8_t *rgb)
{
    size_t n_pixels = image_bytes(shape);
    cudaError_t status = copy(lane, lane->mosaic, mosaic, n_pixels, cudaMemcpyHostToDevice);
    if (status == cudaSuccess) {
        status = count_launch(
            lane, kernel_debayer(shape, 1, colour, lane->mosaic, lane->rgb, lane->stream));
    }
    if (status == cudaSuccess && rgb != NULL) {
        status = copy(lane, rgb, lane->rgb, 3 * n_pixels, cudaMemcpyDeviceToHost);
    }
    return status;
}

/* Some GPUs know pinned memory by another address than the host does. */
static cudaError_t find_address(const GpuLane *lane, const uint8_t *host, void **device)
{
    *device = (void *)host;
    return lane->options.memory == GPU_MEMORY_MAPPED
               ? cudaHostGetDevicePointer(device, (void *)host, 0)
               : cudaSuccess;
}

static cudaError_t start_in_place(GpuLane *lane, ImageShape shape, const Colour *colour,
                                  const uint8_t *mosaic, uint8_t *rgb)
{
    void *from = NULL;
    void *to = lane->rgb;
    cudaError_t status = find_address(lane, mosaic, &from);
    if (status == cudaSuccess && rgb != NULL) {
        status = find_address(lane, rgb, &to);
    }
    if (status == cudaSuccess) {
        status =
            count_launch(lane, kernel_debayer_from_host(shape, colour, from, to, lane->stream));
    }
    return status;
}

void gpu_lane_start(GpuLane *lane, ImageShape shape, const Colour *colour, const uint8_t *mosaic,
                    uint8_t *rgb)
{
    gpu_range_begin("submit");
    cudaError_t status = cudaSetDevice(lane->options.gpu);
    const Colour *device_colour = NULL;
    if (status == cudaSuccess && colour != NULL) {
        /* A lane serves any camera, and 4 kB are not worth a cache. */
        status = cudaMemcpyAsync(lane->colour, colour, sizeof *colour, cudaMemcpyHostToDevice,
                                 lane->stream);
        device_colour = (const Colour *)lane->colour;
    }
    if (status == cudaSuccess) {
        status = lane->options.memory == GPU_MEMORY_COPY
                     ? start_with_copies(lane, shape, device_colour, mosaic, rgb)
                     : start_in_place(lane, shape, device_colour, mosaic, rgb);
    }
    if (status == cudaSuccess) {
        status = cudaEventRecord(lane->done, lane->stream);
    }
    lane->start_status = status;
    gpu_range_end();
}

bool gpu_lane_wait(GpuLane *lane, GError **error)
{
    gpu_range_begin("wait");
    cudaError_t status = lane->start_status;
    if (status == cudaSuccess) {
        status = cudaEventSynchronize(lane->done);
    } else {
        /* The steps before the one that failed may still be using the caller's buffers. */
        (void)cudaStreamSynchronize(lane->stream);
    }
    gpu_range_end();
    return cuda_ok(status, "debayer a frame", error);
}

bool gpu_lane_fetch(GpuLane *lane, size_t bytes, uint8_t *rgb, GError **error)
{
    const char *doing = "return a frame";
    return cuda_ok(copy(lane, rgb, lane->rgb, bytes, cudaMemcpyDeviceToHost), doing, error) &&
           cuda_ok(cudaStreamSynchronize(lane->stream), doing, error);
}

#endif
