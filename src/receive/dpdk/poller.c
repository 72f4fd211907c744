#include "receive/dpdk/poller.h"

#include "gige/udp_frame.h"

#include <math.h>

enum { BURSTS_A_TURN = 8, MOST_THREADS = 16 };
/* What one thread copies with time to spare. */
#define BYTES_PER_S_A_THREAD 3e9
/* Each header misses the cache. That takes 0.3 us, and up to 0.9 on a host with slow memory. */
#define PACKETS_PER_S_A_THREAD 8e5
/* It sleeps between turns, since a batch costs less than its packets would singly. The longer naps
 * are for the gaps between frames, and for a rig that sends nothing. */
#define BUSY_NAP_NS (150 * NS_PER_US)
#define READY_NAP_NS (400 * NS_PER_US)
#define IDLE_NAP_NS (2 * NS_PER_MS)
#define IDLE_AFTER_NS NS_PER_S

typedef struct {
    PolledQueue polled;
    OwnStream *last; /* whose packet came last, and likely comes next */
} Queue;

struct Poller {
    const DpdkOps *ops;
    GArray *queues;
    GPtrArray *streams;
    Gatherer *gatherer;
    const Placement *placement;
    GThread *thread;
    atomic_bool stopping;
};

static bool is_sent_to(const OwnStream *stream, const UdpFrame *udp)
{
    return stream->port == udp->port &&
           stream->config->link->host_address.bits == udp->destination.bits;
}

static bool is_sent_by(const OwnStream *stream, const UdpFrame *udp)
{
    return stream->config->config->address.bits == udp->source.bits;
}

/* NULL for the kernel's packets, which a device without rules sees too. */
static OwnStream *find_stream(Queue *queue, const UdpFrame *udp)
{
    if (is_sent_to(queue->last, udp) && is_sent_by(queue->last, udp)) {
        return queue->last;
    }
    OwnStream *found = NULL;
    for (guint i = 0; i < queue->polled.streams->len; i++) {
        OwnStream *stream = queue->polled.streams->pdata[i];
        found =
            is_sent_to(stream, udp) && (found == NULL || is_sent_by(stream, udp)) ? stream : found;
    }
    queue->last = found != NULL ? found : queue->last;
    return found;
}

static void read_packet(Queue *queue, const DpdkPacket *packet)
{
    UdpFrame udp;
    OwnStream *stream =
        udp_frame_decode(packet->frame, packet->bytes, packet->checksums == CHECKSUMS_GOOD, &udp)
            ? find_stream(queue, &udp)
            : NULL;
    if (stream == NULL) {
        return;
    }
    if (udp.payload != NULL && packet->checksums != CHECKSUMS_BAD && is_sent_by(stream, &udp)) {
        reassembler_add(stream->reassembler, udp.payload, udp.bytes, stream->own_time);
    } else {
        reassembler_reject(stream->reassembler);
    }
}

/* True if that emptied it. */
static bool read_queue(Poller *poller, Queue *queue, int *n_read)
{
    for (int burst = 0; burst < BURSTS_A_TURN && gatherer_room(poller->gatherer) >= DPDK_BURST;
         burst++) {
        DpdkPacket packets[DPDK_BURST];
        void *handles[DPDK_BURST];
        int n_packets =
            poller->ops->receive(queue->polled.port, queue->polled.number, packets, handles);
        for (int i = 0; i < n_packets; i++) {
            read_packet(queue, &packets[i]);
        }
        gatherer_keep(poller->gatherer, handles, n_packets);
        *n_read += n_packets;
        if (n_packets < DPDK_BURST) {
            return true;
        }
    }
    return false;
}

static void *poll_queues(void *data)
{
    Poller *poller = data;
    placement_enter_to_receive(poller->placement);
    MonoTime last_packet = {0};
    for (guint first = 0; !poller->stopping; first++) {
        int n_read = 0;
        bool emptied = true;
        /* Each goes first in turn, since the batch may be full before the last. */
        for (guint i = 0; i < poller->queues->len; i++) {
            emptied &= read_queue(
                poller, &g_array_index(poller->queues, Queue, (first + i) % poller->queues->len),
                &n_read);
        }
        MonoTime now = mono_now();
        for (guint i = 0; i < poller->streams->len; i++) {
            OwnStream *stream = poller->streams->pdata[i];
            stream->behind = !emptied;
            own_stream_advance(stream, now);
            if (n_read > 0) {
                own_stream_show_counts(stream);
            }
        }
        bool is_busy = gatherer_advance(poller->gatherer, now) || n_read > 0;
        last_packet = n_read > 0 ? now : last_packet;
        if (emptied || n_read == 0) {
            bool is_idle = now.ns - last_packet.ns > IDLE_AFTER_NS;
            mono_sleep_until(mono_after(now, is_busy   ? BUSY_NAP_NS
                                             : is_idle ? IDLE_NAP_NS
                                                       : READY_NAP_NS));
        }
    }
    return NULL;
}

static double bytes_per_s(const OwnStream *stream)
{
    return stream_bytes_per_s(stream->config, stream->receiver->rate);
}

static int count_gather_threads(const Poller *poller)
{
    double n_needed = 0;
    for (guint i = 0; i < poller->streams->len; i++) {
        n_needed += bytes_per_s(poller->streams->pdata[i]) / BYTES_PER_S_A_THREAD;
    }
    return (int)MIN(ceil(n_needed), MIN(CPU_COUNT(&poller->placement->cpus), MOST_THREADS));
}

static void start_gatherer(Poller *poller, const GatherOps *gpu, int n_peers)
{
    const OwnStream *first = poller->streams->pdata[0];
    int n_cameras = (int)poller->streams->len;
    g_autofree GatheredCamera *cameras = g_new(GatheredCamera, n_cameras);
    g_autofree struct iovec *sources = g_new(struct iovec, poller->queues->len);
    for (int i = 0; i < n_cameras; i++) {
        const StreamConfig *config = ((OwnStream *)poller->streams->pdata[i])->config;
        cameras[i] = (GatheredCamera){config->pool, image_bytes(config->facts.shape),
                                      config->is_wanted_on_gpu, config->is_wanted_on_host};
    }
    for (guint i = 0; i < poller->queues->len; i++) {
        const Queue *queue = &g_array_index(poller->queues, Queue, i);
        sources[i] = poller->ops->buffers(queue->polled.port, queue->polled.number);
    }
    poller->gatherer = gatherer_new(
        &(GathererConfig){gpu,
                          {first->config->pool_use.gpu, sources, (int)poller->queues->len,
                           poller->placement, count_gather_threads(poller), n_peers},
                          n_cameras,
                          cameras,
                          first->receiver->on_arrival,
                          first->receiver->data,
                          poller->ops->release});
    for (int i = 0; i < n_cameras; i++) {
        OwnStream *stream = poller->streams->pdata[i];
        stream->gatherer = poller->gatherer;
        reassembler_use_gatherer(stream->reassembler, gatherer_lane(poller->gatherer, i));
    }
}

static guint count_pollers(const GPtrArray *queues)
{
    double n_needed = 0;
    for (guint i = 0; i < queues->len; i++) {
        const GPtrArray *streams = ((const PolledQueue *)queues->pdata[i])->streams;
        for (guint k = 0; k < streams->len; k++) {
            const OwnStream *stream = streams->pdata[k];
            n_needed +=
                bytes_per_s(stream) / stream->config->facts.packet_size / PACKETS_PER_S_A_THREAD;
        }
    }
    const OwnStream *first = ((const PolledQueue *)queues->pdata[0])->streams->pdata[0];
    OptionalNumber asked = first->config->link->receiver_threads;
    double most = CPU_COUNT(&first->config->placement->cpus);
    return MIN((guint)(asked.given ? (double)asked.value : CLAMP(ceil(n_needed), 1, most)),
               queues->len);
}

void pollers_start(GPtrArray *pollers, const DpdkOps *ops, const GPtrArray *queues,
                   const GatherOps *gpu)
{
    guint n_pollers = count_pollers(queues);
    for (guint number = 0; number < n_pollers; number++) {
        Poller *poller = g_new(Poller, 1);
        *poller =
            (Poller){ops, g_array_new(FALSE, FALSE, sizeof(Queue)), .streams = g_ptr_array_new()};
        for (guint i = number; i < queues->len; i += n_pollers) {
            const PolledQueue *queue = queues->pdata[i];
            g_ptr_array_extend(poller->streams, queue->streams, NULL, NULL);
            g_array_append_vals(poller->queues, &(Queue){*queue, queue->streams->pdata[0]}, 1);
        }
        poller->placement = ((OwnStream *)poller->streams->pdata[0])->config->placement;
        start_gatherer(poller, gpu, (int)n_pollers - 1);
        poller->thread = g_thread_new("poll", poll_queues, poller);
        g_ptr_array_add(pollers, poller);
    }
}

void poller_free(Poller *poller)
{
    poller->stopping = true;
    g_thread_join(poller->thread);
    gatherer_free(poller->gatherer);
    g_array_unref(poller->queues);
    g_ptr_array_unref(poller->streams);
    g_free(poller);
}
