/* Mosaics to RGB on the GPU or the CPU, behind one interface. Both give the same bytes. */
#pragma once

#include "frame/format.h"

#include <glib.h>

typedef enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU } Backend;
typedef enum { GPU_MEMORY_AUTO, GPU_MEMORY_COPY, GPU_MEMORY_MAPPED, GPU_MEMORY_MANAGED } GpuMemory;

/* "auto", "cuda" or "cpu"; NULL means auto. */
bool backend_from_name(const char *name, Backend *backend, GError **error);
const char *backend_name(Backend backend);
/* Turns AUTO into CUDA or CPU, and says which and why with g_message. CUDA with no usable GPU is
 * an error. The calls below take a backend that has been through this. */
bool backend_resolve(Backend *backend, GError **error);
/* Registers memory with the GPU, so that copies to and from it are asynchronous. */
bool backend_pin(Backend backend, void *memory, size_t bytes, GError **error);
void backend_unpin(Backend backend, void *memory);

/* One thread's converter. It allocates nothing after converter_new. */
typedef struct Converter Converter;

/* Up to `depth` frames of up to `max_pixels` each are in flight, each on a stream of its own. */
Converter *converter_new(Backend backend, size_t max_pixels, int depth, GError **error);
void converter_free(Converter *converter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Converter, converter_free)

int converter_n_in_flight(const Converter *converter);
/* Starts a frame; fewer than `depth` must be in flight. The caller leaves both buffers alone until
 * it has collected the frame. A failure shows there. It returns at once only with CUDA and pinned
 * buffers. */
void converter_submit(Converter *converter, ImageShape shape, const uint8_t *mosaic, uint8_t *rgb);
/* Waits for the oldest frame in flight. Its buffers are free again, on failure too. */
bool converter_collect(Converter *converter, GError **error);
/* Submits and collects; nothing else may be in flight. */
bool converter_run(Converter *converter, ImageShape shape, const uint8_t *mosaic, uint8_t *rgb,
                   GError **error);
