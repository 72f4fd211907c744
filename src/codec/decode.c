#include "codec/lossless.h"

bool lossless_decode(const uint8_t *stream, size_t stream_bytes, uint8_t *pixels,
                     size_t pixel_bytes, int n_threads G_GNUC_UNUSED, GError **error)
{
    return lossless_decode_reference(stream, stream_bytes, pixels, pixel_bytes, error);
}
