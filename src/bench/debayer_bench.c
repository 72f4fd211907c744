/* Debayer rates on random frames. A GPU rate counts only if its pixels are those of plain C. */
#include "base/clock.h"
#include "base/error.h"
#include "base/placement.h"
#include "bench/bench.h"
#include "convert/converter.h"
#include "debayer/debayer.h"
#include "gpu/gpu.h"
#include "gpu/trial.h"

#include <xxhash.h>

enum {
    N_FRAMES = 20,      /* at full size, far more than any cache holds */
    N_WARM_ROUNDS = 50, /* while the GPU's clocks rise */
    N_KERNEL_ROUNDS = 101,
    N_HOST_ROUNDS = 11,
    DEPTH = 4, /* frames in flight through the converter */
};

enum {
    PLAIN_C,
    CEILING,
    CUDA,
    CUDA_PER_FRAME,
    NPP,
    CUDA_HOST_TO_HOST,
    CUDA_OF_CEILING,
    CUDA_OVER_NPP,
    N_FIGURES
};

static const FigureKind kinds[N_FIGURES] = {
    [PLAIN_C] = {"plain_c", "Gpixel/s", "Plain C, one thread"},
    [CEILING] = {"ceiling", "Gpixel/s", "Ceiling: read 1 byte, write 3"},
    [CUDA] = {"cuda", "Gpixel/s", "CUDA, one launch"},
    [CUDA_PER_FRAME] = {"cuda_per_frame", "Gpixel/s", "CUDA, a launch per frame"},
    [NPP] = {"npp", "Gpixel/s", "NPP nppiCFAToRGB, a call per frame"},
    [CUDA_HOST_TO_HOST] = {"cuda_host_to_host", "Gpixel/s", "CUDA with both copies, as recorded"},
    [CUDA_OF_CEILING] = {"cuda_of_ceiling", "%", "CUDA, one launch, of the ceiling"},
    [CUDA_OVER_NPP] = {"cuda_over_npp", "x", "CUDA, one launch, over NPP"},
};

typedef struct {
    ImageShape shape;
    size_t n_pixels; /* of one frame */
    size_t memory_bytes;
    uint8_t *memory;               /* N_FRAMES mosaics, then DEPTH frames of RGB */
    XXH64_hash_t hashes[N_FRAMES]; /* of plain C's answers */
} Load;

static uint8_t *load_mosaic(const Load *load, int frame)
{
    return load->memory + (size_t)frame * load->n_pixels;
}

static uint8_t *load_rgb(const Load *load, int frame)
{
    return load->memory + (size_t)(N_FRAMES + 3 * (frame % DEPTH)) * load->n_pixels;
}

static XXH64_hash_t hash_rgb(const Load *load, int frame)
{
    return XXH3_64bits(load_rgb(load, frame), 3 * load->n_pixels);
}

static bool load_init(Load *load, const BenchOptions *options, GError **error)
{
    load->shape = (ImageShape){PIXEL_BAYER_RG8, options->width, options->height};
    load->n_pixels = image_bytes(load->shape);
    load->memory_bytes = (N_FRAMES + 3 * DEPTH) * load->n_pixels;
    if (load->memory_bytes > memory_available_bytes()) {
        return fail(error, "the frames need %zu MB, more than is free; lower --width or --height",
                    load->memory_bytes / 1000000);
    }
    load->memory = node_memory_new(load->memory_bytes, NUMA_NODE_UNKNOWN, error);
    if (load->memory == NULL) {
        return false;
    }
    g_autoptr(GRand) random = g_rand_new();
    uint32_t *words = (uint32_t *)load->memory;
    for (size_t i = 0; i < N_FRAMES * load->n_pixels / sizeof *words; i++) {
        words[i] = g_rand_int(random);
    }
    return true;
}

static double gpixels_per_s(const Load *load, int n_frames, double *samples_s, int n_samples)
{
    return (double)load->n_pixels * n_frames / bench_median(samples_s, n_samples) / 1e9;
}

static bool check_frame(const Load *load, int frame, GError **error)
{
    return hash_rgb(load, frame) == load->hashes[frame] ||
           fail(error, "the GPU's frame %d differs from plain C's; use --backend cpu on this host",
                frame);
}

static double measure_plain(Load *load)
{
    double frames_s[N_FRAMES];
    for (int frame = 0; frame < N_FRAMES; frame++) {
        MonoTime start = mono_now();
        debayer_plain(load->shape, load_mosaic(load, frame), load_rgb(load, frame));
        frames_s[frame] = ns_to_s(MAX(mono_now().ns - start.ns, 1));
        load->hashes[frame] = hash_rgb(load, frame);
    }
    return gpixels_per_s(load, 1, frames_s, N_FRAMES);
}

static bool measure_kernel(const Load *load, GpuTrial *trial, GpuWork work, Figure *figure,
                           GError **error)
{
    double rounds_s[N_WARM_ROUNDS + N_KERNEL_ROUNDS];
    if (!gpu_trial_run(trial, work, G_N_ELEMENTS(rounds_s), rounds_s, error)) {
        return false;
    }
    figure->value = gpixels_per_s(load, N_FRAMES, rounds_s + N_WARM_ROUNDS, N_KERNEL_ROUNDS);
    bool ours = work == GPU_WORK_DEBAYER || work == GPU_WORK_DEBAYER_PER_FRAME;
    for (int frame = 0; ours && frame < N_FRAMES; frame++) {
        if (!gpu_trial_fetch(trial, frame, load_rgb(load, frame), error) ||
            !check_frame(load, frame, error)) {
            return false;
        }
    }
    return true;
}

static bool measure_kernels(const Load *load, Figure *figures, GError **error)
{
    g_autoptr(GpuTrial) trial = gpu_trial_new(load->shape, N_FRAMES, load->memory, error);
    if (trial == NULL || !measure_kernel(load, trial, GPU_WORK_CEILING, &figures[CEILING], error) ||
        !measure_kernel(load, trial, GPU_WORK_DEBAYER, &figures[CUDA], error) ||
        !measure_kernel(load, trial, GPU_WORK_DEBAYER_PER_FRAME, &figures[CUDA_PER_FRAME], error)) {
        return false;
    }
    figures[CUDA_OF_CEILING].value = 100 * figures[CUDA].value / figures[CEILING].value;

    g_autoptr(GError) obstacle = NULL;
    if (measure_kernel(load, trial, GPU_WORK_NPP, &figures[NPP], &obstacle)) {
        figures[CUDA_OVER_NPP].value = figures[CUDA].value / figures[NPP].value;
    } else {
        figures[NPP].not_measured = g_strdup(obstacle->message);
        figures[CUDA_OVER_NPP].not_measured = g_strdup(obstacle->message);
    }
    return true;
}

static bool convert_all(const Load *load, Converter *converter, bool check, GError **error)
{
    int n_submitted = 0;
    for (int frame = 0; frame < N_FRAMES; frame++) {
        for (; n_submitted < MIN(frame + DEPTH, N_FRAMES); n_submitted++) {
            converter_submit(converter, load->shape, load_mosaic(load, n_submitted),
                             load_rgb(load, n_submitted));
        }
        if (!converter_collect(converter, error) || (check && !check_frame(load, frame, error))) {
            return false;
        }
    }
    return true;
}

static bool measure_converter(const Load *load, Figure *figure, GError **error)
{
    g_autoptr(Converter) converter = converter_new(BACKEND_CUDA, load->n_pixels, DEPTH, error);
    /* Checking would be timed too, so only the round that warms up does it. */
    if (converter == NULL || !convert_all(load, converter, true, error)) {
        return false;
    }
    double rounds_s[N_HOST_ROUNDS];
    for (int round = 0; round < N_HOST_ROUNDS; round++) {
        MonoTime start = mono_now();
        if (!convert_all(load, converter, false, error)) {
            return false;
        }
        rounds_s[round] = ns_to_s(mono_now().ns - start.ns);
    }
    figure->value = gpixels_per_s(load, N_FRAMES, rounds_s, N_HOST_ROUNDS);
    return true;
}

static bool measure_gpu(const Load *load, BenchReport *report, GError **error)
{
    g_autoptr(GError) obstacle = NULL;
    report->gpu = gpu_probe(&obstacle);
    if (report->gpu == NULL) {
        for (int i = PLAIN_C + 1; i < N_FIGURES; i++) {
            report->figures[i].not_measured = g_strdup(obstacle->message);
        }
        return true;
    }
    if (!gpu_share(0, GPU_MEMORY_COPY, load->memory, load->memory_bytes, error)) {
        return false;
    }
    bool ok = measure_kernels(load, report->figures, error) &&
              measure_converter(load, &report->figures[CUDA_HOST_TO_HOST], error);
    gpu_unshare(GPU_MEMORY_COPY, load->memory);
    return ok;
}

BenchReport *bench_debayer(const BenchOptions *options, GError **error)
{
    Load load = {0};
    if (!load_init(&load, options, error)) {
        return NULL;
    }
    g_autoptr(BenchReport) report = bench_report_new(kinds, N_FIGURES);
    report->n_frames = N_FRAMES;
    report->figures[PLAIN_C].value = measure_plain(&load);
    bool ok = measure_gpu(&load, report, error);
    node_memory_free(load.memory, load.memory_bytes);
    return ok ? g_steal_pointer(&report) : NULL;
}
