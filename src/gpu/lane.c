#include "gpu/gpu.h"
#include "gpu/runtime.h"

#ifdef RIGREC_CUDA

struct GpuLane {
    cudaStream_t stream;
    cudaEvent_t done;
    uint8_t *mosaic; /* on the device */
    uint8_t *rgb;    /* on the device */
    cudaError_t start_status;
};

GpuLane *gpu_lane_new(size_t max_pixels, GError **error)
{
    GpuLane *lane = g_new0(GpuLane, 1);
    unsigned event_flags = cudaEventBlockingSync | cudaEventDisableTiming;
    if (cuda_ok(cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking), "create a stream",
                error) &&
        cuda_ok(cudaEventCreateWithFlags(&lane->done, event_flags), "create an event", error) &&
        cuda_allocate(&lane->mosaic, max_pixels, error) &&
        cuda_allocate(&lane->rgb, 3 * max_pixels, error)) {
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
    g_free(lane);
}

void gpu_lane_start(GpuLane *lane, ImageShape shape, const uint8_t *mosaic, uint8_t *rgb)
{
    size_t n_pixels = image_bytes(shape);
    cudaError_t status =
        cudaMemcpyAsync(lane->mosaic, mosaic, n_pixels, cudaMemcpyHostToDevice, lane->stream);
    if (status == cudaSuccess) {
        status = kernel_debayer(shape, 1, lane->mosaic, lane->rgb, lane->stream);
    }
    if (status == cudaSuccess) {
        status =
            cudaMemcpyAsync(rgb, lane->rgb, 3 * n_pixels, cudaMemcpyDeviceToHost, lane->stream);
    }
    if (status == cudaSuccess) {
        status = cudaEventRecord(lane->done, lane->stream);
    }
    lane->start_status = status;
}

bool gpu_lane_wait(GpuLane *lane, GError **error)
{
    cudaError_t status = lane->start_status;
    if (status == cudaSuccess) {
        status = cudaEventSynchronize(lane->done);
    } else {
        /* The steps before the one that failed may still be using the caller's buffers. */
        (void)cudaStreamSynchronize(lane->stream);
    }
    return cuda_ok(status, "debayer a frame", error);
}

#endif
