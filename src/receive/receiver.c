#include "receive/receiver.h"

#include "base/parallel.h"
#include "receive/aravis_stream.h"

struct Receiver {
    ReceiverConfig config;
    AravisStream **streams;
};

static bool open_stream(int index, void *data, GError **error)
{
    Receiver *receiver = data;
    const StreamConfig *stream = &receiver->config.streams[index];
    receiver->streams[index] = aravis_stream_new(&receiver->config, stream, error);
    if (receiver->streams[index] == NULL) {
        g_prefix_error(error, "camera '%s': ", stream->config->name);
    }
    return receiver->streams[index] != NULL;
}

static bool close_stream(int index, void *data, GError **error G_GNUC_UNUSED)
{
    Receiver *receiver = data;
    g_clear_pointer(&receiver->streams[index], aravis_stream_free);
    return true;
}

Receiver *receiver_new(const ReceiverConfig *config, GError **error)
{
    Receiver *receiver = g_new0(Receiver, 1);
    receiver->config = *config;
    receiver->streams = g_new0(AravisStream *, config->n_streams);
    if (!parallel_run(config->n_streams, config->n_streams, open_stream, receiver, error)) {
        g_clear_pointer(&receiver, receiver_free);
    }
    return receiver;
}

void receiver_free(Receiver *receiver)
{
    /* In parallel, since each camera that has gone away costs a timeout. */
    int n_streams = receiver->config.n_streams;
    parallel_run(n_streams, n_streams, close_stream, receiver, NULL);
    g_free(receiver->streams);
    g_free(receiver);
}

StreamStats receiver_stats(Receiver *receiver, int stream)
{
    return aravis_stream_stats(receiver->streams[stream]);
}

void receiver_describe(Receiver *receiver, int stream, JsonObject *into)
{
    StreamStats stats = receiver_stats(receiver, stream);
    json_object_set_int_member(into, "packets", (gint64)stats.n_packets);
    json_object_set_int_member(into, "resent_packets", (gint64)stats.n_resent_packets);
    json_object_set_int_member(into, "kernel_drops", (gint64)stats.n_kernel_drops);
}
