#include "convert/compressor.h"

#include "codec/lossless.h"
#include "gpu/encoder.h"
#include "store/frame_page.h"

struct Compressor {
    CompressorOptions options;
    CompressorCounts counts;
    GpuEncoder *encoder; /* NULL on the CPU */
    GSList *shared;      /* the memory that was shared with the GPU */

    /* The frame in flight, or NULL. */
    const uint8_t *pixels;
    uint8_t *jpeg;

    uint64_t checksum; /* of the frame before */
};

/* At a large rig's rate, the checksum alone would take several of the host's cores. */
static bool checksums_on_gpu(const CompressorOptions *options)
{
    return options->checksums && options->backend == BACKEND_CUDA &&
           image_bytes(options->shape) >= GPU_CHECKSUM_MIN_BYTES;
}

Compressor *compressor_open(const CompressorOptions *options, GError **error)
{
    g_assert(options->backend != BACKEND_AUTO);
    g_autoptr(Compressor) compressor = g_new0(Compressor, 1);
    compressor->options = *options;
    if (options->backend == BACKEND_CUDA) {
        GpuEncoderOptions encoder = {.gpu = options->gpu,
                                     .memory = options->gpu_memory,
                                     .shape = options->shape,
                                     .checksums = checksums_on_gpu(options),
                                     .counts = &compressor->counts.gpu};
        compressor->encoder = gpu_encoder_new(&encoder, error);
        if (compressor->encoder == NULL) {
            return NULL;
        }
    }
    return g_steal_pointer(&compressor);
}

void compressor_free(Compressor *compressor)
{
    g_clear_pointer(&compressor->encoder, gpu_encoder_free);
    for (GSList *memory = compressor->shared; memory != NULL; memory = memory->next) {
        gpu_unshare(compressor->options.gpu_memory, memory->data);
    }
    g_slist_free(compressor->shared);
    g_free(compressor);
}

bool compressor_share(Compressor *compressor, void *memory, size_t bytes, GError **error)
{
    if (compressor->encoder == NULL) {
        return true;
    }
    if (!gpu_share(compressor->options.gpu, compressor->options.gpu_memory, memory, bytes, error)) {
        return false;
    }
    compressor->shared = g_slist_prepend(compressor->shared, memory);
    return true;
}

void compressor_submit(Compressor *compressor, const uint8_t *pixels, uint8_t *jpeg)
{
    g_assert(compressor->pixels == NULL);
    compressor->pixels = pixels;
    compressor->jpeg = jpeg;
    if (compressor->encoder != NULL) {
        gpu_encoder_start(compressor->encoder, pixels, jpeg,
                          lossless_limit_bytes(compressor->options.shape));
    }
}

bool compressor_collect(Compressor *compressor, size_t *jpeg_bytes, GError **error)
{
    const uint8_t *pixels = g_steal_pointer(&compressor->pixels);
    g_assert(pixels != NULL);
    ImageShape shape = compressor->options.shape;
    bool done = true;
    if (compressor->encoder != NULL) {
        done = gpu_encoder_wait(compressor->encoder, jpeg_bytes, error);
    } else {
        *jpeg_bytes = lossless_encode(shape, pixels, compressor->jpeg, lossless_limit_bytes(shape),
                                      MAX(compressor->options.n_cpus, 1));
    }
    if (*jpeg_bytes > 0 && compressor->options.checksums) {
        compressor->checksum = checksums_on_gpu(&compressor->options)
                                   ? gpu_encoder_checksum(compressor->encoder)
                                   : frame_checksum(pixels, image_bytes(shape));
    }
    CompressorCounts *counts = &compressor->counts;
    if (*jpeg_bytes > 0) {
        counts->n_frames++;
    } else if (done) {
        counts->n_grown_frames++;
    } else {
        counts->n_failed_frames++;
    }
    counts->bytes_in += (int64_t)image_bytes(shape);
    counts->bytes_out += (int64_t)(*jpeg_bytes > 0 ? *jpeg_bytes : image_bytes(shape));
    return done;
}

uint64_t compressor_checksum(const Compressor *compressor)
{
    g_assert(compressor->options.checksums);
    return compressor->checksum;
}

void compressor_counts_add(CompressorCounts *total, const CompressorCounts *more)
{
    total->n_frames += more->n_frames;
    total->n_grown_frames += more->n_grown_frames;
    total->n_failed_frames += more->n_failed_frames;
    total->bytes_in += more->bytes_in;
    total->bytes_out += more->bytes_out;
    gpu_counts_add(&total->gpu, &more->gpu);
}

void compressor_move_counts(Compressor *compressor, CompressorCounts *total)
{
    compressor_counts_add(total, &compressor->counts);
    compressor->counts = (CompressorCounts){0};
}
