/* Our metadata in the page before a frame's pixels. With it, a segment explains itself. */
#pragma once

#include "frame/pool.h"
#include "store/manifest.h"

enum { FRAME_METADATA_OFFSET = 64 };

typedef struct {
    uint8_t take_id[TAKE_ID_BYTES];
    FrameInfo info;
    PtpTime scheduled; /* of its set; 0 if unknown */
    uint32_t stored_bytes;
    uint64_t pixel_checksum;
} FrameMetadata;

/* The rest of the page must be final, since the metadata's own checksum covers it. */
void frame_page_encode(uint8_t *page, const FrameMetadata *metadata);
bool frame_page_decode(const uint8_t *page, FrameMetadata *metadata, GError **error);

bool frame_has_shape(const FrameMetadata *metadata, ImageShape shape);

/* Where a frame's pixels begin in its segment. */
static inline int64_t frame_pixels_offset(FrameLocation location)
{
    return ((int64_t)location.page + 1) * FRAME_PAGE_BYTES;
}
