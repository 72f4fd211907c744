#include "gpu/preview.h"

#include "gpu/runtime.h"

#ifdef RIGREC_CUDA

enum { PREVIEW_GPU = 0 };

struct GpuPreview {
    ImageShape canvas_shape;
    cudaStream_t stream;
    cudaEvent_t done;
    /* On the device. The stream's order lets every camera use the same `frame`. */
    uint8_t *frame;
    uint8_t *canvas;
    uint8_t *histogram;
    /* Pinned, so that the thread sleeps on the event instead of in a copy. */
    void *host_canvas;
    void *host_histogram;
};

static bool allocate_pinned(void **memory, size_t bytes, GError **error)
{
    return cuda_ok(cudaMallocHost(memory, bytes), "allocate pinned memory", error);
}

GpuPreview *gpu_preview_new(size_t max_frame_bytes, ImageShape canvas, GError **error)
{
    GpuPreview *preview = g_new0(GpuPreview, 1);
    preview->canvas_shape = canvas;
    unsigned event_flags = cudaEventBlockingSync | cudaEventDisableTiming;
    if (cuda_open(PREVIEW_GPU, error) &&
        cuda_ok(kernel_preview_load(), "load the kernels", error) &&
        cuda_ok(cudaStreamCreateWithFlags(&preview->stream, cudaStreamNonBlocking),
                "create a stream", error) &&
        cuda_ok(cudaEventCreateWithFlags(&preview->done, event_flags), "create an event", error) &&
        cuda_allocate(&preview->frame, max_frame_bytes, error) &&
        cuda_allocate(&preview->canvas, image_bytes(canvas), error) &&
        cuda_allocate(&preview->histogram, sizeof(Histogram), error) &&
        allocate_pinned(&preview->host_canvas, image_bytes(canvas), error) &&
        allocate_pinned(&preview->host_histogram, sizeof(Histogram), error)) {
        return preview;
    }
    gpu_preview_free(preview);
    return NULL;
}

void gpu_preview_free(GpuPreview *preview)
{
    if (preview->stream != NULL) {
        (void)cudaStreamDestroy(preview->stream);
    }
    if (preview->done != NULL) {
        (void)cudaEventDestroy(preview->done);
    }
    (void)cudaFree(preview->frame);
    (void)cudaFree(preview->canvas);
    (void)cudaFree(preview->histogram);
    (void)cudaFreeHost(preview->host_canvas);
    (void)cudaFreeHost(preview->host_histogram);
    g_free(preview);
}

static cudaError_t begin(GpuPreview *preview, uint8_t *result, size_t bytes)
{
    cudaError_t status = cudaSetDevice(PREVIEW_GPU);
    return status != cudaSuccess ? status : cudaMemsetAsync(result, 0, bytes, preview->stream);
}

static cudaError_t finish(GpuPreview *preview, cudaError_t status, void *host,
                          const uint8_t *result, size_t bytes)
{
    if (status == cudaSuccess) {
        status = cudaMemcpyAsync(host, result, bytes, cudaMemcpyDeviceToHost, preview->stream);
    }
    if (status == cudaSuccess) {
        status = cudaEventRecord(preview->done, preview->stream);
    }
    if (status == cudaSuccess) {
        return cudaEventSynchronize(preview->done);
    }
    /* The steps before the one that failed may still be reading the caller's frames. */
    (void)cudaStreamSynchronize(preview->stream);
    return status;
}

static cudaError_t start_tile(GpuPreview *preview, const Tile *tile, const uint8_t *frame)
{
    const TileScale *scale = &tile->scale;
    size_t row_bytes = (size_t)scale->row_bytes;
    size_t band_bytes = row_bytes * (size_t)scale->band_rows;
    cudaError_t status =
        cudaMemcpy2DAsync(preview->frame, band_bytes, frame + row_bytes * (size_t)scale->first_row,
                          row_bytes * (size_t)scale->row_step, band_bytes, (size_t)scale->height,
                          cudaMemcpyHostToDevice, preview->stream);
    size_t canvas_row_bytes = image_row_bytes(preview->canvas_shape);
    uint8_t *corner =
        preview->canvas + canvas_row_bytes * (size_t)tile->top + 3 * (size_t)tile->left;
    return status != cudaSuccess
               ? status
               : kernel_tile(*scale, preview->frame, corner, canvas_row_bytes, preview->stream);
}

const uint8_t *gpu_preview_draw(GpuPreview *preview, const Tile *tiles,
                                const uint8_t *const *frames, int n_tiles, GError **error)
{
    size_t bytes = image_bytes(preview->canvas_shape);
    cudaError_t status = begin(preview, preview->canvas, bytes);
    for (int i = 0; i < n_tiles && status == cudaSuccess; i++) {
        status = frames[i] != NULL ? start_tile(preview, &tiles[i], frames[i]) : cudaSuccess;
    }
    status = finish(preview, status, preview->host_canvas, preview->canvas, bytes);
    return cuda_ok(status, "scale a preview", error) ? preview->host_canvas : NULL;
}

bool gpu_preview_count(GpuPreview *preview, ImageShape shape, const uint8_t *pixels,
                       Histogram *histogram, GError **error)
{
    cudaError_t status = begin(preview, preview->histogram, sizeof(Histogram));
    if (status == cudaSuccess) {
        status = cudaMemcpyAsync(preview->frame, pixels, image_bytes(shape), cudaMemcpyHostToDevice,
                                 preview->stream);
    }
    if (status == cudaSuccess) {
        status = kernel_histogram(shape.format, (int)image_row_bytes(shape), shape.height,
                                  preview->frame, (Histogram *)preview->histogram, preview->stream);
    }
    status =
        finish(preview, status, preview->host_histogram, preview->histogram, sizeof(Histogram));
    if (!cuda_ok(status, "make a histogram", error)) {
        return false;
    }
    *histogram = *(const Histogram *)preview->host_histogram;
    return true;
}

#endif
