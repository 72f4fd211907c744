/* Gathering by a kernel, which reads the packets where they lie in host memory. */
#include "pixels/backend.h"
#include "pixels/gpu/runtime.h"

/* Of the GPU's free memory. The rest is for consumers and their own work. */
enum { RESERVED_SHARE = 4 };

typedef struct {
    const GatherOptions *options;
    int n_pinned;
    uint8_t *frames;
    cudaStream_t stream;
    cudaEvent_t done[GATHER_PLACES];
    cudaError_t start_status[GATHER_PLACES];
} GpuGather;

static void close_gather(void *data)
{
    g_autofree GpuGather *self = data;
    if (self->stream != NULL) {
        if (cuda_await_stream(self->options->gpu, self->stream, GPU_PATIENCE_NS) ==
            cudaErrorTimeout) {
            return;
        }
        (void)cudaStreamDestroy(self->stream);
    }
    for (int place = 0; place < GATHER_PLACES && self->done[place] != NULL; place++) {
        (void)cudaEventDestroy(self->done[place]);
    }
    for (int i = 0; i < self->n_pinned; i++) {
        gpu_unshare(GPU_MEMORY_MAPPED, self->options->sources[i].iov_base);
    }
    cuda_free(self->frames);
}

static bool prepare(GpuGather *self, GError **error)
{
    const GatherOptions *options = self->options;
    const char *doing = "prepare to gather";
    int has_host_addresses = 0;
    int urgent = 0;
    bool ready =
        cuda_open(options->gpu, error) && cuda_ok(kernel_gather_load(), doing, error) &&
        cuda_ok(cudaDeviceGetAttribute(&has_host_addresses,
                                       cudaDevAttrCanUseHostPointerForRegisteredMem, options->gpu),
                doing, error) &&
        (has_host_addresses || fail(error, "the GPU does not share the host's addresses")) &&
        cuda_ok(cudaDeviceGetStreamPriorityRange(NULL, &urgent), doing, error) &&
        cuda_ok(cudaStreamCreateWithPriority(&self->stream, cudaStreamNonBlocking, urgent), doing,
                error);
    for (int place = 0; ready && place < GATHER_PLACES; place++) {
        ready = cuda_ok(cudaEventCreateWithFlags(&self->done[place], cudaEventDisableTiming), doing,
                        error);
    }
    while (ready && self->n_pinned < options->n_sources) {
        struct iovec source = options->sources[self->n_pinned];
        ready = gpu_share(options->gpu, GPU_MEMORY_MAPPED, source.iov_base, source.iov_len, error);
        self->n_pinned += ready;
    }
    return ready;
}

static void *open_gather(const GatherOptions *options, GError **error)
{
    GpuGather *self = g_new0(GpuGather, 1);
    self->options = options;
    if (!prepare(self, error)) {
        g_clear_pointer(&self, close_gather);
    }
    return self;
}

static void start(void *data, int place, const GatherPiece *pieces, int n_pieces)
{
    GpuGather *self = data;
    cudaError_t status = cudaSetDevice(self->options->gpu);
    status = status == cudaSuccess ? kernel_gather(pieces, n_pieces, self->stream) : status;
    self->start_status[place] =
        status == cudaSuccess ? cudaEventRecord(self->done[place], self->stream) : status;
}

static bool has_ended(void *data, int place, GError **error)
{
    GpuGather *self = data;
    cudaError_t status = self->start_status[place];
    status = status == cudaSuccess ? cudaEventQuery(self->done[place]) : status;
    if (status == cudaErrorNotReady) {
        return false;
    }
    cuda_ok(status, "gather packets", error);
    return true;
}

static uint8_t *reserve(void *data, size_t set_bytes, int *n_sets)
{
    GpuGather *self = data;
    size_t free_bytes = 0;
    (void)cudaMemGetInfo(&free_bytes, &(size_t){0});
    free_bytes /= (size_t)self->options->n_peers + 1;
    *n_sets = (int)MIN((size_t)*n_sets, free_bytes / RESERVED_SHARE / set_bytes);
    if (*n_sets == 0 || !cuda_allocate(&self->frames, (size_t)*n_sets * set_bytes, NULL)) {
        (void)cudaGetLastError();
        *n_sets = 0;
    }
    return self->frames;
}

static void give_up(void *data)
{
    GpuGather *self = data;
    (void)cuda_await_stream(self->options->gpu, self->stream, 0);
}

const GatherOps cuda_gather = {open_gather, close_gather, start,  has_ended,
                               reserve,     gpu_fetch,    give_up};
