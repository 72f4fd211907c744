#include "receive/aravis_stream.h"

#include "base/error.h"
#include "base/interface.h"
#include "gige/chunks.h"
#include "receive/receiving_thread.h"
#include "receive/stream_guard.h"

#include <string.h>

/* Left in a buffer before Aravis gets it; still there afterwards if the leader never came. */
#define NO_TIMESTAMP UINT64_MAX
/* Aravis keeps one request budget for a whole frame; its default gives small frames none. */
#define RESEND_RATIO 1.0
/* How many frames' worth of unused resends a stream may save up for a burst of loss. */
enum { RESEND_SAVINGS_FRAMES = 16 };

struct AravisStream {
    const ReceiverConfig *receiver;
    const StreamConfig *config;
    ArvStream *stream;
    int fd; /* Aravis's socket */
    Fd guard;
    size_t socket_buffer_bytes;
    int64_t n_resends_asked;
    int64_t resend_allowance;

    ArvBuffer **buffers; /* one for each slot; its user data is the Frame */
    bool *lent;          /* which of them Aravis has */
    /* With the pool empty, frames land here. Their pixels are lost, but not their timestamps, so
     * each loss is put down to its set. Aravis alone would only count packets. */
    void *spill;
    GPtrArray *spill_buffers; /* idle ones */
};

static ArvBuffer *next_buffer(AravisStream *stream)
{
    Frame *frame = frame_pool_try_take(stream->config->pool);
    if (frame != NULL) {
        stream->lent[frame->slot] = true;
        return g_object_ref(stream->buffers[frame->slot]);
    }
    if (stream->spill_buffers->len > 0) {
        return g_ptr_array_steal_index_fast(stream->spill_buffers, 0);
    }
    return arv_buffer_new(stream->config->facts.payload_bytes, stream->spill);
}

/* Aravis holds one empty buffer at a time, so the pool alone decides which slot is next. */
static void feed(AravisStream *stream)
{
    int n_waiting = 0;
    arv_stream_get_n_buffers(stream->stream, &n_waiting, NULL);
    if (n_waiting <= 0) {
        ArvBuffer *buffer = next_buffer(stream);
        arv_buffer_set_timestamp(buffer, NO_TIMESTAMP);
        arv_stream_push_buffer(stream->stream, buffer);
    }
}

/* For any other payload, Aravis substitutes this host's time. */
static bool has_camera_time(ArvBuffer *buffer)
{
    ArvBufferPayloadType type = arv_buffer_get_payload_type(buffer);
    return type == ARV_BUFFER_PAYLOAD_TYPE_IMAGE || type == ARV_BUFFER_PAYLOAD_TYPE_CHUNK_DATA ||
           type == ARV_BUFFER_PAYLOAD_TYPE_EXTENDED_CHUNK_DATA ||
           type == ARV_BUFFER_PAYLOAD_TYPE_MULTIPART;
}

static bool has_expected_shape(ArvBuffer *buffer, ImageShape shape)
{
    ArvBufferPayloadType type = arv_buffer_get_payload_type(buffer);
    /* A payload of chunks describes nothing in its leader. */
    if (type == ARV_BUFFER_PAYLOAD_TYPE_CHUNK_DATA) {
        return true;
    }
    if (type != ARV_BUFFER_PAYLOAD_TYPE_IMAGE &&
        type != ARV_BUFFER_PAYLOAD_TYPE_EXTENDED_CHUNK_DATA) {
        return false;
    }
    int x_padding = 0;
    arv_buffer_get_image_padding(buffer, &x_padding, NULL);
    return x_padding == 0 && arv_buffer_get_image_width(buffer) == shape.width &&
           arv_buffer_get_image_height(buffer) == shape.height &&
           arv_buffer_get_image_pixel_format(buffer) == pixel_format_info(shape.format)->code;
}

static Cause find_loss(ArvBuffer *buffer, ImageShape shape)
{
    if (arv_buffer_get_user_data(buffer) == NULL) {
        return CAUSE_POOL_EMPTY;
    }
    if (arv_buffer_get_status(buffer) != ARV_BUFFER_STATUS_SUCCESS) {
        return CAUSE_PACKETS_LOST;
    }
    if (!has_expected_shape(buffer, shape)) {
        return CAUSE_WRONG_FORMAT;
    }
    /* Aravis calls a frame whole when a trailer comes early. The rest is an older frame's. */
    size_t received_bytes = 0;
    arv_buffer_get_data(buffer, &received_bytes);
    return received_bytes < image_bytes(shape) ? CAUSE_PACKETS_LOST : CAUSE_NONE;
}

static void recycle(AravisStream *stream, ArvBuffer *buffer)
{
    const Frame *frame = arv_buffer_get_user_data(buffer);
    if (frame == NULL) {
        g_ptr_array_add(stream->spill_buffers, buffer);
    } else {
        stream->lent[frame->slot] = false;
        g_object_unref(buffer);
    }
}

static void deliver(AravisStream *stream, ArvBuffer *buffer)
{
    const StreamConfig *config = stream->config;
    Frame *frame = (Frame *)arv_buffer_get_user_data(buffer);
    uint64_t timestamp_ns = arv_buffer_get_timestamp(buffer);
    Arrival arrival = {.camera = config->index,
                       .loss = find_loss(buffer, config->facts.shape),
                       .has_timestamp = timestamp_ns != NO_TIMESTAMP && has_camera_time(buffer),
                       .timestamp = {(int64_t)MIN(timestamp_ns, PTP_TIME_MAX_NS)},
                       .block_id = arv_buffer_get_frame_id(buffer)};
    if (timestamp_ns == NO_TIMESTAMP) {
        arrival.block_id = 0; /* it is that of the buffer's last frame */
    }
    recycle(stream, buffer);
    if (arrival.loss == CAUSE_NONE) {
        frame->info = (FrameInfo){.camera = config->index,
                                  .shape = config->facts.shape,
                                  .block_id = arrival.block_id,
                                  .ticks = ptp_to_ticks(arrival.timestamp, config->facts.tick_hz),
                                  .timestamp = arrival.timestamp};
        if (arv_buffer_get_payload_type(buffer) == ARV_BUFFER_PAYLOAD_TYPE_CHUNK_DATA) {
            size_t received_bytes = 0;
            arv_buffer_get_data(buffer, &received_bytes);
            chunks_move_image_to_front(frame->pixels, received_bytes,
                                       image_bytes(frame->info.shape));
        }
        arrival.token = frame;
    } else if (frame != NULL) {
        frame_release(frame);
    }
    stream->receiver->on_arrival(&arrival, stream->receiver->data);
}

/* The signal, not the callback: Aravis 0.8.26 skips that for a payload that it does not know. */
static void on_new_buffer(ArvStream *source, void *data)
{
    AravisStream *stream = data;
    ArvBuffer *buffer = NULL;
    while ((buffer = arv_stream_try_pop_buffer(source)) != NULL) {
        deliver(stream, buffer);
    }
    feed(stream);
}

/* Aravis asks again for as long as a frame has gaps, which on a congested link makes more gaps. So
 * each frame earns half its packets in resends, and they pause while that is overspent. */
static void cap_resends(AravisStream *stream)
{
    const CameraFacts *facts = &stream->config->facts;
    int64_t frame_packets = (int64_t)(facts->payload_bytes / (size_t)facts->packet_size) + 3;
    int64_t n_asked =
        (int64_t)arv_stream_get_info_uint64_by_name(stream->stream, "n_resend_requests");
    bool was_allowed = stream->resend_allowance >= stream->n_resends_asked;
    stream->n_resends_asked = n_asked;
    stream->resend_allowance = MIN(stream->resend_allowance + frame_packets / 2,
                                   n_asked + RESEND_SAVINGS_FRAMES * frame_packets);
    bool allowed = stream->resend_allowance >= n_asked;
    if (allowed != was_allowed) {
        /* Not "packet-resend": turning that off discards the whole frames that wait in line. */
        g_object_set(stream->stream, "packet-request-ratio", allowed ? RESEND_RATIO : 0.0, NULL);
    }
}

static void on_stream_event(void *data, ArvStreamCallbackType type, ArvBuffer *buffer G_GNUC_UNUSED)
{
    AravisStream *stream = data;
    if (type == ARV_STREAM_CALLBACK_TYPE_INIT) {
        receiving_thread_enter(stream->config->placement);
    } else if (type == ARV_STREAM_CALLBACK_TYPE_START_BUFFER) {
        feed(stream);
        cap_resends(stream);
    }
}

/* Aravis does not give out its socket, and can only size it up to the system's limit, silently. */
static int find_socket(Ipv4 address, uint16_t port)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    const char *name = NULL;
    struct sockaddr_in wanted = ipv4_endpoint(address, port);
    while (folder != NULL && (name = g_dir_read_name(folder)) != NULL) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        struct sockaddr_in local = {0};
        socklen_t length = sizeof local;
        int type = 0;
        socklen_t type_length = sizeof type;
        if (getsockname(fd, (struct sockaddr *)&local, &length) == 0 &&
            memcmp(&local, &wanted, sizeof local) == 0 &&
            getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &type_length) == 0 && type == SOCK_DGRAM) {
            return fd;
        }
    }
    return -1;
}

static bool tune_socket(AravisStream *stream, GError **error)
{
    const RigLink *link = stream->config->link;
    uint16_t port = arv_gv_stream_get_port(ARV_GV_STREAM(stream->stream));
    stream->fd = find_socket(link->host_address, port);
    if (stream->fd < 0) {
        return fail(error, "cannot find its stream's socket; is /proc mounted?");
    }
    if (setsockopt(stream->fd, SOL_SOCKET, SO_BINDTODEVICE, link->interface,
                   strlen(link->interface)) != 0) {
        return fail_errno(error, "cannot bind its stream to %s", link->interface);
    }
    stream->socket_buffer_bytes =
        socket_set_receive_buffer(stream->fd, (size_t)link->socket_buffer_mb << 20);
    stream->guard = stream_guard_open(stream->fd, stream->config, error);
    return stream->guard >= 0;
}

static bool create_stream(AravisStream *stream, GError **error)
{
    ArvGvDevice *device = ARV_GV_DEVICE(camera_lock(stream->config->camera));
    /* The packet socket slows with every stream, and can pass a corrupt frame as good. */
    arv_gv_device_set_stream_options(device, ARV_GV_STREAM_OPTION_PACKET_SOCKET_DISABLED);
    arv_gv_device_set_packet_size_adjustment(device, ARV_GV_PACKET_SIZE_ADJUSTMENT_NEVER);
    stream->stream = arv_device_create_stream(ARV_DEVICE(device), on_stream_event, stream, error);
    camera_unlock(stream->config->camera);
    if (stream->stream == NULL) {
        return false;
    }
    /* Some cameras send the leader as the exposure begins. */
    double retention_us =
        (double)stream->receiver->resend_wait_ns / 1e3 + stream->config->facts.exposure_us;
    g_object_set(stream->stream, "frame-retention", (guint)MIN(retention_us, G_MAXUINT),
                 "packet-request-ratio", RESEND_RATIO, NULL);
    g_signal_connect(stream->stream, "new-buffer", G_CALLBACK(on_new_buffer), stream);
    arv_stream_set_emit_signals(stream->stream, TRUE);
    feed(stream);
    return true;
}

AravisStream *aravis_stream_new(const ReceiverConfig *receiver, const StreamConfig *config,
                                GError **error)
{
    AravisStream *stream = g_new0(AravisStream, 1);
    stream->receiver = receiver;
    stream->config = config;
    stream->resend_allowance = INT64_MAX / 2;
    stream->guard = -1;
    int n_slots = frame_pool_n_slots(config->pool);
    stream->buffers = g_new0(ArvBuffer *, n_slots);
    stream->lent = g_new0(bool, n_slots);
    for (int slot = 0; slot < n_slots; slot++) {
        Frame *frame = frame_pool_peek(config->pool, slot);
        stream->buffers[slot] =
            arv_buffer_new_full(config->facts.payload_bytes, frame->pixels, frame, NULL);
    }
    stream->spill_buffers = g_ptr_array_new_with_free_func(g_object_unref);
    stream->spill = node_memory_new(config->facts.payload_bytes, config->placement->node, error);
    if (stream->spill == NULL || !create_stream(stream, error) || !tune_socket(stream, error)) {
        g_clear_pointer(&stream, aravis_stream_free);
    }
    return stream;
}

static void destroy_stream(AravisStream *stream)
{
    /* Returns once no handler runs. What Aravis still has, it then drops. */
    arv_stream_set_emit_signals(stream->stream, FALSE);
    camera_lock(stream->config->camera);
    g_object_unref(stream->stream);
    camera_unlock(stream->config->camera);
    for (int slot = 0; slot < frame_pool_n_slots(stream->config->pool); slot++) {
        if (stream->lent[slot]) {
            frame_release(frame_pool_peek(stream->config->pool, slot));
        }
    }
}

void aravis_stream_free(AravisStream *stream)
{
    if (stream->stream != NULL) {
        destroy_stream(stream);
    }
    fd_close(&stream->guard);
    for (int slot = 0; slot < frame_pool_n_slots(stream->config->pool); slot++) {
        g_object_unref(stream->buffers[slot]);
    }
    g_free(stream->buffers);
    g_free(stream->lent);
    g_ptr_array_unref(stream->spill_buffers);
    if (stream->spill != NULL) {
        node_memory_free(stream->spill, stream->config->facts.payload_bytes);
    }
    g_free(stream);
}

StreamStats aravis_stream_stats(AravisStream *stream)
{
    return (StreamStats){
        .kind = RECEIVER_ARAVIS,
        .socket_buffer_bytes = stream->socket_buffer_bytes,
        .n_packets = arv_stream_get_info_uint64_by_name(stream->stream, "n_received_packets"),
        .n_resent_packets = arv_stream_get_info_uint64_by_name(stream->stream, "n_resent_packets"),
        .n_rejected_packets = socket_n_drops(stream->guard),
        .n_kernel_drops = socket_n_drops(stream->fd),
    };
}

void aravis_stream_restart(AravisStream *stream)
{
    arv_stream_stop_thread(stream->stream, FALSE);
    arv_stream_start_thread(stream->stream);
}
