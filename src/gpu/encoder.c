#include "gpu/encoder.h"

#include "gpu/queue.h"

#ifdef RIGREC_CUDA

#define XXH_STATIC_LINKING_ONLY /* for the secret */
#include <string.h>
#include <xxhash.h>

typedef struct {
    size_t jpeg_bytes;
    uint64_t checksum;
} Results;

struct GpuEncoder {
    GpuQueue queue;
    ImageShape shape;
    ChecksumKeys keys;
    uint8_t *pixels;        /* on the device, in copy mode */
    uint8_t *work;          /* on the device */
    uint8_t *checksum_work; /* on the device, if it checksums */
    Results *results;       /* pinned; the kernels write them */
    Results *results_on_device;
};

static bool prepare_encoding(GpuEncoder *encoder, GError **error)
{
    const char *doing = "pin memory";
    return (encoder->queue.memory != GPU_MEMORY_COPY ||
            cuda_allocate(&encoder->pixels, image_bytes(encoder->shape), error)) &&
           cuda_allocate(&encoder->work, kernel_lossless_work_bytes(encoder->shape), error) &&
           cuda_ok(cudaHostAlloc((void **)&encoder->results, sizeof(Results), cudaHostAllocMapped),
                   doing, error) &&
           cuda_ok(
               cudaHostGetDevicePointer((void **)&encoder->results_on_device, encoder->results, 0),
               doing, error) &&
           cuda_ok(kernel_lossless_load(), "load the kernels", error);
}

static bool prepare_checksum(GpuEncoder *encoder, GError **error)
{
    enum { LAST_STRIPE_AT = 121, MERGE_AT = 11 }; /* in XXH3's specification */
    ChecksumKeys *keys = &encoder->keys;
    G_STATIC_ASSERT(sizeof keys->stripes == XXH3_SECRET_DEFAULT_SIZE);
    XXH3_generateSecret_fromSeed(keys->stripes, 0);
    const uint8_t *secret = (const uint8_t *)keys->stripes;
    memcpy(keys->last_stripe, secret + LAST_STRIPE_AT, sizeof keys->last_stripe);
    memcpy(keys->merge, secret + MERGE_AT, sizeof keys->merge);
    size_t bytes = image_bytes(encoder->shape);
    g_assert(bytes >= GPU_CHECKSUM_MIN_BYTES);
    return cuda_allocate(&encoder->checksum_work, kernel_checksum_work_bytes(bytes), error) &&
           cuda_ok(kernel_checksum_load(), "load the kernels", error);
}

GpuEncoder *gpu_encoder_new(const GpuEncoderOptions *options, GError **error)
{
    GpuEncoder *encoder = g_new0(GpuEncoder, 1);
    encoder->shape = options->shape;
    if (gpu_queue_open(&encoder->queue, options->gpu, options->memory, options->counts, error) &&
        prepare_encoding(encoder, error) &&
        (!options->checksums || prepare_checksum(encoder, error))) {
        return encoder;
    }
    gpu_encoder_free(encoder);
    return NULL;
}

void gpu_encoder_free(GpuEncoder *encoder)
{
    gpu_queue_close(&encoder->queue);
    (void)cudaFree(encoder->pixels);
    (void)cudaFree(encoder->work);
    (void)cudaFree(encoder->checksum_work);
    (void)cudaFreeHost(encoder->results);
    g_free(encoder);
}

void gpu_encoder_start(GpuEncoder *encoder, const uint8_t *pixels, uint8_t *jpeg, size_t capacity)
{
    GpuQueue *queue = &encoder->queue;
    void *from = encoder->pixels;
    void *to = NULL;
    cudaError_t status = gpu_queue_begin(queue);
    if (status == cudaSuccess) {
        status = gpu_queue_find(queue, jpeg, &to);
    }
    if (status == cudaSuccess) {
        status = queue->memory == GPU_MEMORY_COPY
                     ? gpu_queue_copy(queue, from, pixels, image_bytes(encoder->shape),
                                      cudaMemcpyHostToDevice)
                     : gpu_queue_find(queue, pixels, &from);
    }
    if (status == cudaSuccess) {
        status = kernel_lossless(encoder->shape, from, encoder->work, to, capacity,
                                 &encoder->results_on_device->jpeg_bytes, queue->stream);
    }
    queue->counts->n_launches += status == cudaSuccess ? KERNEL_LOSSLESS_LAUNCHES : 0;
    if (status == cudaSuccess && encoder->checksum_work != NULL) {
        status = kernel_checksum(&encoder->keys, from, image_bytes(encoder->shape),
                                 encoder->checksum_work, &encoder->results_on_device->checksum,
                                 queue->stream);
        queue->counts->n_launches += status == cudaSuccess ? KERNEL_CHECKSUM_LAUNCHES : 0;
    }
    gpu_queue_end(queue, status);
}

bool gpu_encoder_wait(GpuEncoder *encoder, size_t *jpeg_bytes, GError **error)
{
    bool done = gpu_queue_wait(&encoder->queue, "compress a frame", error);
    *jpeg_bytes = done ? encoder->results->jpeg_bytes : 0;
    return done;
}

uint64_t gpu_encoder_checksum(const GpuEncoder *encoder)
{
    return encoder->results->checksum;
}

#endif
