/* Batches in GPU memory that another process can map. A set takes one wait, since a consumer that
 * keeps the GPU busy adds a time slice to each. */
#include "base/gpu_mapping.h"
#include "pixels/backend.h"
#include "pixels/gpu/queue.h"

typedef struct {
    const BatchOptions *options;
    GpuQueue queue;
    GpuMapping mapping;
    uint8_t *spare; /* for each frame in turn, once a consumer has left its mirror no memory */
} GpuBatches;

static void close_batches(void *data)
{
    g_autofree GpuBatches *self = data;
    gpu_queue_close(&self->queue);
    cuda_free(self->spare);
    if (cuda_may_free()) {
        gpu_mapping_clear(&self->mapping);
    }
}

static void *open_batches(BatchOptions *options, GpuCounts *counts, Fd *fd, GError **error)
{
    GpuBatches *self = g_new0(GpuBatches, 1);
    self->options = options;
    if (!gpu_queue_open(&self->queue, options->gpu, GPU_MEMORY_COPY, counts, error) ||
        !cuda_ok(kernel_scale_load(), "load the kernels", error) ||
        !cuda_allocate(&self->spare, options->most_frame_bytes, error) ||
        !gpu_mapping_create(&self->mapping, options->gpu, options->bytes, fd, error)) {
        close_batches(self);
        return NULL;
    }
    options->bytes = self->mapping.bytes;
    return self;
}

static cudaError_t start_frame(GpuBatches *self, const Frame *frame, ImageShape to, uint8_t *pixels)
{
    GpuQueue *queue = &self->queue;
    if (frame == NULL) {
        return cudaMemsetAsync(pixels, 0, image_bytes(to), queue->stream);
    }
    ImageShape from = frame->info.shape;
    uint8_t *source = self->spare;
    cudaError_t status =
        gpu_queue_upload(queue, frame->mirror, frame->pixels, image_bytes(from), &source);
    if (status != cudaSuccess) {
        return status;
    }
    bool is_resized = from.width != to.width || from.height != to.height;
    if (from.format == to.format && !is_resized) {
        return cudaMemcpyAsync(pixels, source, image_bytes(to), cudaMemcpyDeviceToDevice,
                               queue->stream);
    }
    queue->counts->n_launches++;
    Development development = {from, .to_8_bits = !pixel_format_is_deep(to.format)};
    return pixel_format_is_bayer(from.format) && !is_resized &&
                   developed_shape(development).format == to.format
               ? cuda_develop(development, 1, source, pixels, queue->stream)
               : kernel_scale(scale_between(from, to), source, pixels, queue->stream);
}

static bool fill(void *data, size_t offset, const Frame *const *frames, GError **error)
{
    GpuBatches *self = data;
    uint8_t *pixels = self->mapping.memory + offset;
    cudaError_t status = gpu_queue_begin(&self->queue);
    for (int camera = 0; camera < self->options->n_cameras && status == cudaSuccess; camera++) {
        status = start_frame(self, frames[camera], self->options->shapes[camera], pixels);
        pixels += image_bytes(self->options->shapes[camera]);
    }
    gpu_queue_end(&self->queue, status);
    return gpu_queue_wait(&self->queue, "make a batch", error);
}

const BatchOps cuda_batches = {open_batches, close_batches, fill};
