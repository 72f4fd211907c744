#include "receive/dpdk/dpdk_stream.h"

#include "base/error.h"
#include "base/interface.h"
#include "base/parallel.h"
#include "receive/dpdk/environment.h"
#include "receive/dpdk/poller.h"

#include <linux/filter.h>

/* Asking the NIC is slow, and each of its streams would. */
#define DROPS_KEPT_NS (50 * NS_PER_MS)

typedef struct {
    DpdkPort *opened;
    PolledQueue *queues;
    const DpdkOps *ops;
    const DpdkDevice *device;
    pthread_mutex_t lock;
    uint64_t n_drops;
    MonoTime drops_counted;
} Port;

typedef struct {
    OwnStream own;
    Port *port;
} DpdkStream;

typedef struct {
    GPtrArray *devices;
    GPtrArray *ports;
    GPtrArray *pollers;
} Dpdk;

static void close_stream(void *self)
{
    g_autofree DpdkStream *stream = self;
    own_stream_clear(&stream->own);
    fd_close(&stream->own.fd);
}

/* The socket keeps the port from other programs. What the kernel also gets, it drops there. */
static bool open_socket(OwnStream *stream, GError **error)
{
    const RigLink *link = stream->config->link;
    struct sock_fprog nothing = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
    stream->fd = udp_socket_open(link->interface, link->host_address, 0, error);
    if (stream->fd >= 0) {
        setsockopt(stream->fd, SOL_SOCKET, SO_ATTACH_FILTER, &nothing, sizeof nothing);
    }
    return stream->fd >= 0;
}

static void *open_stream(const ReceiverConfig *receiver, const StreamConfig *config, GError **error)
{
    DpdkStream *stream = g_new0(DpdkStream, 1);
    if (!own_stream_init(&stream->own, receiver, config, error) ||
        !open_socket(&stream->own, error) || !own_stream_point_here(&stream->own, error)) {
        g_clear_pointer(&stream, close_stream);
    }
    return stream;
}

static StreamStats read_stats(void *self)
{
    DpdkStream *stream = self;
    Port *port = stream->port;
    const DpdkPortConfig *config = &port->device->port;
    StreamStats stats = own_stream_stats(&stream->own);
    stats.kind = &receiver_dpdk;
    stats.gathered_by =
        backend_name(gatherer_is_on_gpu(stream->own.gatherer) ? BACKEND_CUDA : BACKEND_CPU);
    stats.socket_buffer_bytes =
        (size_t)config->ring_packets * (size_t)stream->own.config->facts.packet_size;
    pthread_mutex_lock(&port->lock);
    if (mono_now().ns - port->drops_counted.ns > DROPS_KEPT_NS) {
        port->n_drops = port->ops->count_drops(port->opened);
        port->drops_counted = mono_now();
    }
    stats.n_nic_drops = port->n_drops;
    pthread_mutex_unlock(&port->lock);
    return stats;
}

static void free_port(void *data)
{
    g_autofree Port *port = data;
    g_clear_pointer(&port->opened, port->ops->close);
    for (int number = 0; number < port->device->port.n_queues; number++) {
        g_ptr_array_unref(port->queues[number].streams);
    }
    g_free(port->queues);
}

static void stop(void *shared)
{
    g_autofree Dpdk *dpdk = shared;
    g_ptr_array_unref(dpdk->pollers);
    g_ptr_array_unref(dpdk->ports);
    g_clear_pointer(&dpdk->devices, g_ptr_array_unref);
}

static const StreamConfig *first_config(const Port *port)
{
    return port->device->streams->pdata[0];
}

static bool steer(const Port *port, const PolledQueue *queue, GError **error)
{
    for (guint i = 0; port->device->port.is_steered && i < queue->streams->len; i++) {
        const OwnStream *stream = queue->streams->pdata[i];
        DpdkRule rule = {queue->number, dpdk_device_vlan(port->device, stream->config),
                         stream->config->link->host_address, stream->port};
        if (!port->ops->steer(port->opened, rule, error)) {
            return false;
        }
    }
    return true;
}

/* A task, so that it can first move to the link's node. */
static bool open_port(int index, void *ports, GError **error)
{
    Port *port = ((GPtrArray *)ports)->pdata[index];
    const DpdkDevice *device = port->device;
    placement_enter(first_config(port)->placement);
    port->opened = port->ops->open(&device->port, error);
    bool is_open = port->opened != NULL;
    for (int number = 0; is_open && number < device->port.n_queues; number++) {
        port->queues[number].port = port->opened;
        is_open = steer(port, &port->queues[number], error);
    }
    if (!is_open) {
        g_prefix_error(error, "link '%s', device %s: ", first_config(port)->link->name,
                       device->given);
    }
    return is_open;
}

static Port *new_port(const DpdkOps *ops, const DpdkDevice *device, const GPtrArray *selves)
{
    Port *port = g_new(Port, 1);
    int n_queues = device->port.n_queues;
    *port =
        (Port){NULL, g_new(PolledQueue, n_queues), ops, device, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int number = 0; number < n_queues; number++) {
        port->queues[number] = (PolledQueue){NULL, number, g_ptr_array_new()};
    }
    for (guint i = 0; i < selves->len; i++) {
        DpdkStream *stream = selves->pdata[i];
        guint index = 0;
        if (g_ptr_array_find(device->streams, stream->own.config, &index)) {
            stream->port = port;
            /* Where no rule steers it, the sender counts in the same way. */
            g_ptr_array_add(port->queues[(int)index % n_queues].streams, &stream->own);
        }
    }
    return port;
}

static bool can_share_a_thread(const StreamConfig *one, const StreamConfig *other)
{
    return one->pool_use.gpu == other->pool_use.gpu &&
           one->placement->node == other->placement->node &&
           CPU_EQUAL(&one->placement->cpus, &other->placement->cpus);
}

static void add_used_queues(GPtrArray *queues, const Port *port)
{
    for (int number = 0; number < port->device->port.n_queues; number++) {
        if (port->queues[number].streams->len > 0) {
            g_ptr_array_add(queues, &port->queues[number]);
        }
    }
}

static void start_pollers(Dpdk *dpdk, const DpdkOps *ops)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_ptr_array_extend(left, dpdk->ports, NULL, NULL);
    while (left->len > 0) {
        const StreamConfig *first = first_config(left->pdata[0]);
        g_autoptr(GPtrArray) together = g_ptr_array_new();
        for (guint i = 0; i < left->len;) {
            if (can_share_a_thread(first, first_config(left->pdata[i]))) {
                add_used_queues(together, g_ptr_array_steal_index(left, i));
            } else {
                i++;
            }
        }
        pollers_start(dpdk->pollers, ops, together,
                      first->pool_use.is_written ? backend_ops(BACKEND_CUDA)->gather : NULL);
    }
}

static void *start(const ReceiverConfig *receiver, GPtrArray *selves, GError **error)
{
    g_autoptr(GPtrArray) configs = g_ptr_array_new();
    for (guint i = 0; i < selves->len; i++) {
        g_ptr_array_add(configs, (void *)((DpdkStream *)selves->pdata[i])->own.config);
    }
    Dpdk *dpdk = g_new(Dpdk, 1);
    *dpdk = (Dpdk){dpdk_devices_plan(&receiver->host, configs, receiver->rate, error),
                   g_ptr_array_new_with_free_func(free_port),
                   g_ptr_array_new_with_free_func((GDestroyNotify)poller_free)};
    const DpdkOps *ops = dpdk->devices != NULL
                             ? dpdk_start(&receiver->host, dpdk->devices,
                                          ((StreamConfig *)configs->pdata[0])->placement, error)
                             : NULL;
    for (guint i = 0; ops != NULL && i < dpdk->devices->len; i++) {
        g_ptr_array_add(dpdk->ports, new_port(ops, dpdk->devices->pdata[i], selves));
    }
    if (ops == NULL || !parallel_run((int)dpdk->ports->len, 1, open_port, dpdk->ports, error)) {
        stop(dpdk);
        return NULL;
    }
    start_pollers(dpdk, ops);
    return dpdk;
}

const ReceiverOps receiver_dpdk = {.name = "dpdk",
                                   .gathers = true,
                                   .open = open_stream,
                                   .close = close_stream,
                                   .stats = read_stats,
                                   .start = start,
                                   .stop = stop};
