#include "convert/converter.h"

#include "debayer/debayer.h"
#include "gpu/gpu.h"

struct Converter {
    size_t max_pixels;
    int depth;
    int oldest;
    int n_in_flight;
    GpuLane **lanes; /* a ring of `depth`; NULL on the CPU, where submitting does the work */
};

Converter *converter_new(Backend backend, size_t max_pixels, int depth, GError **error)
{
    g_assert(backend != BACKEND_AUTO && depth > 0);
    g_autoptr(Converter) converter = g_new0(Converter, 1);
    converter->max_pixels = max_pixels;
    converter->depth = depth;
    if (backend == BACKEND_CUDA) {
        converter->lanes = g_new0(GpuLane *, depth);
        for (int i = 0; i < depth; i++) {
            converter->lanes[i] = gpu_lane_new(max_pixels, error);
            if (converter->lanes[i] == NULL) {
                return NULL;
            }
        }
    }
    return g_steal_pointer(&converter);
}

void converter_free(Converter *converter)
{
    if (converter == NULL) {
        return;
    }
    for (int i = 0; converter->lanes != NULL && i < converter->depth; i++) {
        gpu_lane_free(converter->lanes[i]);
    }
    g_free(converter->lanes);
    g_free(converter);
}

int converter_n_in_flight(const Converter *converter)
{
    return converter->n_in_flight;
}

void converter_submit(Converter *converter, ImageShape shape, const uint8_t *mosaic, uint8_t *rgb)
{
    g_assert(converter->n_in_flight < converter->depth);
    g_assert(pixel_format_is_bayer(shape.format) && image_bytes(shape) <= converter->max_pixels);
    if (converter->lanes != NULL) {
        int next = (converter->oldest + converter->n_in_flight) % converter->depth;
        gpu_lane_start(converter->lanes[next], shape, mosaic, rgb);
    } else {
        debayer_plain(shape, mosaic, rgb);
    }
    converter->n_in_flight++;
}

bool converter_collect(Converter *converter, GError **error)
{
    g_assert(converter->n_in_flight > 0);
    int oldest = converter->oldest;
    converter->oldest = (oldest + 1) % converter->depth;
    converter->n_in_flight--;
    return converter->lanes == NULL || gpu_lane_wait(converter->lanes[oldest], error);
}

bool converter_run(Converter *converter, ImageShape shape, const uint8_t *mosaic, uint8_t *rgb,
                   GError **error)
{
    g_assert(converter->n_in_flight == 0);
    converter_submit(converter, shape, mosaic, rgb);
    return converter_collect(converter, error);
}
