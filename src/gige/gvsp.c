#include "gige/gvsp.h"

#include "base/bytes.h"

enum { FLAG_EXTENDED_IDS = 0x80, CHUNK_LAYOUT_ID = 1 };

size_t gvsp_header_encode(const GvspHeader *header, uint8_t out[GVSP_MAX_HEADER_BYTES])
{
    store_be16(out, header->status);
    if (header->extended_ids) {
        store_be16(out + 2, 0);
        store_be32(out + 4, (uint32_t)(FLAG_EXTENDED_IDS | header->format) << 24);
        store_be64(out + 8, header->block_id);
        store_be32(out + 16, header->packet_id);
    } else {
        store_be16(out + 2, (uint16_t)header->block_id);
        store_be32(out + 4, (uint32_t)header->format << 24 | (header->packet_id & 0xffffff));
    }
    return gvsp_header_bytes(header->extended_ids);
}

size_t gvsp_leader_encode(const GvspBlock *block, uint8_t out[GVSP_MAX_LEADER_BYTES])
{
    store_be32(out, block->payload_type);
    store_be64(out + 4, block->ticks);
    if (block->payload_type == GVSP_CHUNKS) {
        return 12;
    }
    store_be32(out + 12, block->pixel_format);
    store_be32(out + 16, block->width);
    store_be32(out + 20, block->height);
    store_be32(out + 24, block->offset_x);
    store_be32(out + 28, block->offset_y);
    store_be32(out + 32, 0); /* no padding */
    return GVSP_MAX_LEADER_BYTES;
}

size_t gvsp_trailer_encode(const GvspBlock *block, uint8_t out[GVSP_MAX_LEADER_BYTES])
{
    GvspPayloadType type = block->payload_type;
    bool image_first = type == GVSP_IMAGE || type == GVSP_IMAGE_AND_CHUNKS;
    store_be32(out, type);
    store_be32(out + 4, image_first ? block->height : block->payload_bytes);
    if (type == GVSP_IMAGE || type == GVSP_CHUNKS) {
        return 8;
    }
    store_be32(out + 8, image_first ? block->payload_bytes : block->height);
    store_be32(out + 12, CHUNK_LAYOUT_ID);
    return 16;
}

uint64_t gvsp_next_block_id(uint64_t block_id, bool extended_ids)
{
    return block_id >= (extended_ids ? UINT64_MAX : UINT16_MAX) ? 1 : block_id + 1;
}
