#include "codec/lossless.h"

size_t lossless_encode(ImageShape shape, const uint8_t *pixels, uint8_t *stream, size_t capacity,
                       int n_threads G_GNUC_UNUSED)
{
    return lossless_encode_reference(shape, pixels, stream, capacity);
}
