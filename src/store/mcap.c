#include "store/mcap.h"

#include "base/bytes.h"

#include <zlib.h>

enum {
    OP_HEADER = 0x01,
    OP_FOOTER = 0x02,
    OP_SCHEMA = 0x03,
    OP_CHANNEL = 0x04,
    OP_MESSAGE = 0x05,
    OP_CHUNK = 0x06,
    OP_MESSAGE_INDEX = 0x07,
    OP_CHUNK_INDEX = 0x08,
    OP_STATISTICS = 0x0b,
    OP_SUMMARY_OFFSET = 0x0e,
    OP_DATA_END = 0x0f,
};
enum { SCHEMA_ID = 1, CHANNEL_ID = 1, CHUNK_HEADER_BYTES = 49, FOOTER_CONTENT_BYTES = 20 };

static const uint8_t magic[] = {0x89, 'M', 'C', 'A', 'P', '0', '\r', '\n'};

#define NEXT_TYPE \
    "================================================================================\nMSG: "
static const char image_definition[] =
    "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\n"
    "uint8 is_bigendian\nuint32 step\nuint8[] data\n" NEXT_TYPE
    "std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id\n" NEXT_TYPE
    "builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n";

static void put(GByteArray *out, uint64_t value, guint bytes)
{
    uint8_t encoded[8];
    store_le64(encoded, value);
    g_byte_array_append(out, encoded, bytes);
}

static void put_string(GByteArray *out, const char *text)
{
    put(out, strlen(text), 4);
    g_byte_array_append(out, (const uint8_t *)text, strlen(text));
}

void mcap_put_record_header(GByteArray *out, uint8_t opcode, uint64_t content_bytes)
{
    put(out, opcode, 1);
    put(out, content_bytes, 8);
}

/* Returns where the content begins, for end_record. */
static guint begin_record(GByteArray *out, uint8_t opcode)
{
    mcap_put_record_header(out, opcode, 0);
    return out->len;
}

static void end_record(GByteArray *out, guint content, size_t bytes_to_come)
{
    store_le64(out->data + content - 8, out->len - content + bytes_to_come);
}

static void put_schema(GByteArray *out)
{
    guint record = begin_record(out, OP_SCHEMA);
    put(out, SCHEMA_ID, 2);
    put_string(out, "sensor_msgs/msg/Image");
    put_string(out, "ros2msg");
    put_string(out, image_definition);
    end_record(out, record, 0);
}

static void put_channel(GByteArray *out, const char *topic)
{
    static const char qos_key[] = "offered_qos_profiles"; /* the ros2 profile asks for it */
    guint record = begin_record(out, OP_CHANNEL);
    put(out, CHANNEL_ID, 2);
    put(out, SCHEMA_ID, 2);
    put_string(out, topic);
    put_string(out, "cdr");
    put(out, 4 + strlen(qos_key) + 4, 4);
    put_string(out, qos_key);
    put_string(out, "");
    end_record(out, record, 0);
}

void mcap_put_start(GByteArray *out, const char *library, const char *topic)
{
    g_byte_array_append(out, magic, sizeof magic);
    guint record = begin_record(out, OP_HEADER);
    put_string(out, "ros2");
    put_string(out, library);
    end_record(out, record, 0);
    put_schema(out);
    put_channel(out, topic);
}

/* CDR aligns a number to its size, counted from `origin`. */
static void put_cdr_u32(GByteArray *out, guint origin, uint64_t value)
{
    put(out, 0, (origin - out->len) % 4);
    put(out, value, 4);
}

static void put_cdr_string(GByteArray *out, guint origin, const char *text)
{
    put_cdr_u32(out, origin, strlen(text) + 1);
    g_byte_array_append(out, (const uint8_t *)text, strlen(text) + 1);
}

static void put_image_fields(GByteArray *out, const char *camera, const FrameInfo *info)
{
    static const uint8_t little_endian_cdr[] = {0, 1, 0, 0};
    g_byte_array_append(out, little_endian_cdr, sizeof little_endian_cdr);
    guint origin = out->len;
    put_cdr_u32(out, origin, (uint64_t)info->timestamp.ns / NS_PER_S);
    put_cdr_u32(out, origin, (uint64_t)info->timestamp.ns % NS_PER_S);
    put_cdr_string(out, origin, camera);
    put_cdr_u32(out, origin, info->shape.height);
    put_cdr_u32(out, origin, info->shape.width);
    put_cdr_string(out, origin, pixel_format_info(info->shape.format)->encoding);
    put(out, 0, 1); /* is_bigendian */
    put_cdr_u32(out, origin, image_row_bytes(info->shape));
    put_cdr_u32(out, origin, image_bytes(info->shape));
}

void mcap_put_image_prefix(GByteArray *out, const char *camera, const FrameInfo *info)
{
    guint chunk = begin_record(out, OP_CHUNK);
    put(out, info->timestamp.ns, 8);
    put(out, info->timestamp.ns, 8);
    guint uncompressed_size = out->len;
    put(out, 0, 8);
    put(out, 0, 4);      /* no CRC: our metadata has a much faster checksum */
    put_string(out, ""); /* no compression */
    put(out, 0, 8);
    guint records = out->len;

    guint message = begin_record(out, OP_MESSAGE);
    put(out, CHANNEL_ID, 2);
    put(out, info->set == SET_STRAY ? 0 : info->set, 4);
    put(out, info->timestamp.ns, 8);
    put(out, info->timestamp.ns, 8);
    put_image_fields(out, camera, info);

    size_t pixel_bytes = image_bytes(info->shape);
    end_record(out, message, pixel_bytes);
    end_record(out, records, pixel_bytes);
    end_record(out, chunk, pixel_bytes);
    store_le64(out->data + uncompressed_size, out->len - records + pixel_bytes);
}

void mcap_put_message_index(GByteArray *out, PtpTime time)
{
    guint record = begin_record(out, OP_MESSAGE_INDEX);
    put(out, CHANNEL_ID, 2);
    put(out, 16, 4);
    put(out, time.ns, 8);
    put(out, 0, 8); /* the message is the chunk's first record */
    end_record(out, record, 0);
}

/* A map from our one channel to a 64-bit value. */
static void put_channel_map(GByteArray *out, uint64_t value)
{
    put(out, 10, 4);
    put(out, CHANNEL_ID, 2);
    put(out, value, 8);
}

static void put_chunk_index(GByteArray *out, const McapChunk *chunk)
{
    guint record = begin_record(out, OP_CHUNK_INDEX);
    put(out, chunk->time.ns, 8);
    put(out, chunk->time.ns, 8);
    put(out, chunk->offset, 8);
    put(out, chunk->bytes, 8);
    put_channel_map(out, chunk->offset + chunk->bytes);
    put(out, MCAP_MESSAGE_INDEX_BYTES, 8);
    put_string(out, "");
    put(out, chunk->bytes - CHUNK_HEADER_BYTES, 8);
    put(out, chunk->bytes - CHUNK_HEADER_BYTES, 8);
    end_record(out, record, 0);
}

static void put_statistics(GByteArray *out, const GArray *chunks)
{
    uint64_t earliest = UINT64_MAX;
    uint64_t latest = 0;
    for (guint i = 0; i < chunks->len; i++) {
        uint64_t time = g_array_index(chunks, McapChunk, i).time.ns;
        earliest = MIN(earliest, time);
        latest = MAX(latest, time);
    }
    guint record = begin_record(out, OP_STATISTICS);
    put(out, chunks->len, 8); /* messages */
    put(out, 1, 2);           /* schemas */
    put(out, 1, 4);           /* channels */
    put(out, 0, 4);           /* attachments */
    put(out, 0, 4);           /* metadata records */
    put(out, chunks->len, 4);
    put(out, earliest, 8);
    put(out, latest, 8);
    put_channel_map(out, chunks->len);
    end_record(out, record, 0);
}

/* Returns the file offset of the Summary Offset records, which come last. */
static int64_t put_summary(GByteArray *out, int64_t file_offset, const char *topic,
                           const GArray *chunks)
{
    enum { N_GROUPS = 4 };
    guint starts[N_GROUPS + 1] = {out->len};
    put_schema(out);
    starts[1] = out->len;
    put_channel(out, topic);
    starts[2] = out->len;
    put_statistics(out, chunks);
    starts[3] = out->len;
    for (guint i = 0; i < chunks->len; i++) {
        put_chunk_index(out, &g_array_index(chunks, McapChunk, i));
    }
    starts[N_GROUPS] = out->len;
    for (int group = 0; group < N_GROUPS; group++) {
        guint record = begin_record(out, OP_SUMMARY_OFFSET);
        put(out, out->data[starts[group]], 1);
        put(out, file_offset + starts[group], 8);
        put(out, starts[group + 1] - starts[group], 8);
        end_record(out, record, 0);
    }
    return file_offset + starts[N_GROUPS];
}

void mcap_put_end(GByteArray *out, int64_t file_offset, const char *topic, const GArray *chunks)
{
    mcap_put_record_header(out, OP_DATA_END, 4);
    put(out, 0, 4); /* no CRC */
    guint summary = out->len;
    int64_t offsets_at = chunks != NULL ? put_summary(out, file_offset, topic, chunks) : 0;
    mcap_put_record_header(out, OP_FOOTER, FOOTER_CONTENT_BYTES);
    put(out, chunks != NULL ? file_offset + summary : 0, 8);
    put(out, offsets_at, 8);
    put(out, crc32(0, out->data + summary, out->len - summary), 4);
    g_byte_array_append(out, magic, sizeof magic);
}
