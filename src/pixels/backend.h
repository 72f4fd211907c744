/* Where pixels are worked on. Every backend gives the bytes that plain C gives. */
#pragma once

#include "base/fd.h"
#include "base/placement.h"
#include "frame/pool.h"
#include "frame/preview_pixel.h"
#include "pixels/development.h"
#include "pixels/gpu/gpu.h"
#include "pixels/piece.h"

#include <sys/uio.h>

typedef enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU, N_BACKENDS } Backend;

/* "auto", "cuda" or "cpu"; NULL means auto. */
bool backend_from_name(const char *name, Backend *backend, GError **error);
const char *backend_name(Backend backend);
/* The name of the first GPU, if it runs our kernels on frames in host memory in that mode, which
 * it resolves; else NULL, and the reason. The caller frees it. */
char *backend_probe_gpu(GpuMemory *memory, GError **error);
/* Turns AUTO into CUDA or CPU, and says which and why with g_message. CUDA with no usable GPU is
 * an error. The calls below take a backend that has been through this. */
bool backend_resolve(Backend *backend, GError **error);

typedef struct {
    Backend backend;
    size_t max_pixels;
    int depth;                  /* frames in flight, each on a stream of its own */
    bool keeps_rgb;             /* where it was made, instead of returning it */
    const Placement *placement; /* of its threads and memory on the host; borrowed, or NULL */

    int gpu;
    GpuMemory gpu_memory; /* resolved */
    GpuMirror *mirror;    /* of the pool that its frames are from, or NULL */

    int n_cpus;      /* the most threads that share a frame; with 0 the caller does the work */
    bool background; /* those threads yield to the rest of the program */

    bool takes_deep; /* frames of more than 8 bits, which need twice the room */
    bool makes_nv12; /* wherever RGB is spoken of; see pixels/yuv/yuv.h */
} ConverterOptions;

/* Makes room for frames of that shape too. */
static inline void converter_make_room(ConverterOptions *options, ImageShape shape)
{
    options->max_pixels = MAX(options->max_pixels, (size_t)shape.width * (size_t)shape.height);
    options->takes_deep |= pixel_format_is_deep(shape.format);
}

/* Of the largest mosaic. Its RGB takes three times that. */
static inline size_t converter_max_bytes(const ConverterOptions *options)
{
    return options->max_pixels * (options->takes_deep ? 2 : 1);
}

/* About 0.1 ms of work: far more than a wake-up costs, and little for the others to wait for when
 * its thread loses the CPU. */
enum { CPU_BAND_PIXELS = 1 << 18 };

static inline int converter_n_threads(const ConverterOptions *options)
{
    return MAX(MIN((int)(options->max_pixels / CPU_BAND_PIXELS), options->n_cpus), 1);
}

typedef struct {
    Backend backend; /* resolved */
    ImageShape shape;
    bool checksums;      /* the pixels too */
    bool is_dispensable; /* a frame that fails is kept raw, so a hung GPU is not waited for long */

    int gpu;
    GpuMemory gpu_memory; /* resolved */
    GpuMirror *mirror;    /* of the pool that its frames are from, or NULL */

    int n_cpus; /* the most threads that share a frame; with 0 or 1 the caller does the work */
} CompressorOptions;

/* In these five, `self` is what `open` returned, and one thread at a time may call. `open` borrows
 * its arguments, `close` waits for what is in flight, and a failure to start shows in `wait`. */

/* Mosaics to RGB. Each frame in flight has a `place` in a ring of `depth`. */
typedef struct {
    void *(*open)(const ConverterOptions *options, GpuCounts *counts, GError **error);
    void (*close)(void *self);
    /* `rgb` is NULL if the backend keeps it. */
    void (*start)(void *self, int place, Development development, const uint8_t *mosaic,
                  uint8_t *rgb);
    bool (*wait)(void *self, int place, GError **error);
    bool (*fetch_kept)(void *self, int place, size_t bytes, uint8_t *rgb, GError **error);
} ConverterOps;

/* Frames to lossless JPEG. The length is 0 if the stream did not fit. `start` returns true if it
 * works out the checksum, which it does only of a frame that is not on the host. */
typedef struct {
    void *(*open)(const CompressorOptions *options, GpuCounts *counts, GError **error);
    void (*close)(void *self);
    bool (*start)(void *self, const uint8_t *pixels, uint8_t *jpeg, size_t capacity);
    bool (*wait)(void *self, FrameStream *stream, GError **error);
} CompressorOps;

/* Small pictures and histograms, of frames that need not be shared with a GPU. A GPU draws them
 * from GPU memory too. */
typedef struct {
    void *(*open)(size_t max_frame_bytes, ImageShape canvas, GError **error);
    void (*close)(void *self);
    /* Each frame that is not NULL in its tile, on black. The RGB8 lasts until the next drawing. */
    const uint8_t *(*draw)(void *self, const Tile *tiles, const uint8_t *const *frames, int n_tiles,
                           GError **error);
    bool (*count)(void *self, ImageShape shape, const uint8_t *pixels, Histogram *histogram,
                  GError **error);
} PreviewOps;

typedef struct {
    int n_cameras;
    /* That their frames get: raw or RGB, and not packed. Samples keep their values, unless the
     * shape has less depth than the frame: then they keep their top bits. */
    ImageShape *shapes;
    int gpu;
    size_t bytes;            /* for all batches; `open` may round it up */
    size_t most_frame_bytes; /* as they come */
} BatchOptions;

/* Sets as batches, in memory that another process maps through `fd`. */
typedef struct {
    void *(*open)(BatchOptions *options, GpuCounts *counts, Fd *fd, GError **error);
    void (*close)(void *self);
    /* The frames with no gap from that offset on, and zeros for each that is NULL. It waits. */
    bool (*fill)(void *self, size_t offset, const Frame *const *frames, GError **error);
} BatchOps;

enum { GATHER_PLACES = 16 };

typedef struct {
    int gpu;
    const struct iovec *sources; /* whole pages: the packet buffers, and the lists of pieces */
    int n_sources;
    const Placement *placement;
    int n_threads; /* on the CPU; with 1 the caller does the work */
    int n_peers;   /* other gatherers, with which it shares the GPU's memory */
} GatherOptions;

/* Packets' pixels into frames. Each batch in flight has a `place`, and nothing waits. */
typedef struct {
    void *(*open)(const GatherOptions *options, GError **error);
    void (*close)(void *self);
    void (*start)(void *self, int place, const GatherPiece *pieces, int n_pieces);
    /* It sets the error if the batch ended in failure. */
    bool (*has_ended)(void *self, int place, GError **error);
    /* Only on a GPU. Memory there for up to that many sets, which lasts until `close`. */
    uint8_t *(*reserve)(void *self, size_t set_bytes, int *n_sets);
    GpuFetch fetch;
    /* Tells the GPU's other users that it hangs, until it has ended the batches in flight. */
    void (*give_up)(void *self);
} GatherOps;

typedef struct {
    const char *name;
    bool on_gpu; /* so that host memory must be shared with it */
    const ConverterOps *converter;
    const CompressorOps *compressor;
    const PreviewOps *preview;
    const BatchOps *batches;
    const GatherOps *gather;
} BackendOps;

/* In cpu_*.c, where each routine has the CPU's best SIMD version, and in gpu/. */
extern const ConverterOps cpu_converter, cuda_converter;
extern const CompressorOps cpu_compressor, cuda_compressor;
extern const PreviewOps cpu_preview, cuda_preview;
extern const BatchOps cpu_batches, cuda_batches;
extern const GatherOps cpu_gather, cuda_gather;

const BackendOps *backend_ops(Backend resolved);
