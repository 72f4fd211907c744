#include "receive/choice.h"

#include "base/error.h"
#include "receive/aravis/aravis_stream.h"
#include "receive/direct/direct_stream.h"
#include "receive/dpdk/dpdk_stream.h"
#include "receive/gentl/gentl_stream.h"

#include <math.h>

static const ReceiverOps receiver_auto = {.name = "auto"};
/* In the order of rig_receiver_names. */
static const ReceiverKind receivers[] = {&receiver_auto, &receiver_aravis, &receiver_direct,
                                         &receiver_dpdk, [RIG_RECEIVER_GENTL] = &receiver_gentl};

/* Aravis spends about 0.4 s of CPU time on a GB in large packets, and 4 us on a small packet. A
 * camera has one thread, which these limits keep a third busy, and all threads a fifth of their
 * CPUs. The rest is for the kernel, the disks and a catch-up after a stall. */
typedef struct {
    double bytes_per_s;
    double packets_per_s;
} Load;

static const Load most_for_camera = {500e6, 100e3};
static const Load most_for_cpu = {250e6, 50e3};

const char *receiver_kind_name(ReceiverKind kind)
{
    return kind != NULL ? kind->name : receiver_auto.name;
}

bool receiver_kind_from_name(const char *name, ReceiverKind *kind, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(receivers); i++) {
        *kind = receivers[i];
        if (g_str_equal(name, receiver_kind_name(*kind))) {
            return true;
        }
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", receiver_kind_name(*kind));
    }
    return fail_usage(error, "there is no receiver '%s'; use one of %s", name, known->str);
}

static double share_of(Load load, Load most)
{
    return MAX(load.bytes_per_s / most.bytes_per_s, load.packets_per_s / most.packets_per_s);
}

static bool share_cpus(const Placement *one, const Placement *other)
{
    cpu_set_t both;
    CPU_AND(&both, &one->cpus, &other->cpus);
    return CPU_COUNT(&both) > 0;
}

/* How much of what Aravis is trusted with the link asks for; 1 is all. */
static double aravis_share(const ReceiverConfig *config, const RigLink *link)
{
    const Placement *placement = NULL;
    for (int i = 0; i < config->n_streams && placement == NULL; i++) {
        placement = config->streams[i].link == link ? config->streams[i].placement : NULL;
    }
    if (placement == NULL) {
        return 0;
    }
    double busiest_camera = 0;
    Load on_its_cpus = {0};
    for (int i = 0; i < config->n_streams; i++) {
        const StreamConfig *stream = &config->streams[i];
        Load load = {.bytes_per_s = stream_bytes_per_s(stream, config->rate)};
        load.packets_per_s = load.bytes_per_s / stream->facts.packet_size;
        if (stream->link == link) {
            busiest_camera = MAX(busiest_camera, share_of(load, most_for_camera));
        }
        if (stream->link == link || share_cpus(stream->placement, placement)) {
            on_its_cpus.bytes_per_s += load.bytes_per_s;
            on_its_cpus.packets_per_s += load.packets_per_s;
        }
    }
    int n_cpus = CLAMP(CPU_COUNT(&placement->cpus), 1, usable_cpu_count());
    return MAX(busiest_camera, share_of(on_its_cpus, most_for_cpu) / n_cpus);
}

ReceiverKind receiver_asked_for(ReceiverKind option, const RigLink *link)
{
    ReceiverKind kind = option != NULL ? option : receivers[link->receiver];
    return kind != &receiver_auto ? kind : NULL;
}

void receiver_overrule_links(ReceiverKind option, Rig *rig)
{
    for (RigLink *link = rig->links; link < rig->links + rig->n_links; link++) {
        for (int i = 0; i < (int)G_N_ELEMENTS(receivers); i++) {
            if (receivers[i] == option &&
                (option == &receiver_gentl || rig_link_uses_gentl(link))) {
                link->receiver = i;
            }
        }
    }
}

ReceiverKind receiver_choose(const ReceiverConfig *config, const RigLink *link, char **reason)
{
    if (receiver_asked_for(config->kind, link) != NULL) {
        *reason = g_strdup("it was asked for");
        return receiver_asked_for(config->kind, link);
    }
    double share = aravis_share(config, link);
    *reason = share <= 1
                  ? g_strdup_printf("the load is %.0f%% of what Aravis carries with a margin",
                                    ceil(100 * share))
                  : g_strdup_printf("the load is %.1f times what Aravis carries with a margin",
                                    ceil(10 * share) / 10);
    return share <= 1 ? &receiver_aravis : &receiver_direct;
}

ReceiverKind receiver_choose_for_camera(const ReceiverConfig *config, const StreamConfig *stream,
                                        char **reason)
{
    ReceiverKind kind = receiver_choose(config, stream->link, reason);
    if (kind != &receiver_aravis || stream->facts.tick_hz != 0) {
        return kind;
    }
    g_message("camera '%s' reports no tick frequency, so Aravis would stamp its frames with "
              "this host's time; the direct receiver serves it",
              stream->config->name);
    g_free(*reason);
    *reason = g_strdup("the camera reports no tick frequency");
    return &receiver_direct;
}
