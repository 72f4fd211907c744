/* Which receiver serves each link, whether sockets can, and what DPDK needs. It opens no device. */
#include "setup/check/checks.h"

#include "base/error.h"
#include "receive/choice.h"
#include "receive/dpdk/dpdk_stream.h"
#include "receive/dpdk/environment.h"

#include <math.h>

/* CPU seconds for a GB: what `direct` takes, and what a NIC's driver and the IP stack add. */
#define SOCKET_S_PER_GB 0.35
#define KERNEL_S_PER_GB 0.2
/* The rest is for writing, and for catching up after a stall. */
#define MOST_SHARE_OF_CPUS 0.5

bool link_uses_dpdk(const Session *session, ReceiverKind wanted, int link)
{
    return receiver_asked_for(wanted, &session->rig->links[link]) == &receiver_dpdk;
}

bool link_uses_sockets(const Session *session, ReceiverKind wanted, int link)
{
    return !link_uses_dpdk(session, wanted, link) &&
           !rig_link_uses_gentl(&session->rig->links[link]);
}

static bool is_offline(const Session *session)
{
    return session->host.sysfs == NULL;
}

/* None if they are unknown. */
static cpu_set_t link_cpus(const Session *session, int link)
{
    cpu_set_t cpus = session->placements[link].cpus;
    if (is_offline(session) && session->rig->links[link].cpus != NULL) {
        cpu_list_parse(session->rig->links[link].cpus, &cpus);
    }
    return cpus;
}

static double gb_per_s(const Session *session, int camera)
{
    return stream_bytes_per_s(&session->streams[camera], session->rate) / 1e9;
}

static double socket_cpus(const Session *session, ReceiverKind wanted, int camera)
{
    int link = session->rig->cameras[camera].link;
    bool has_nic = is_offline(session) || nic_is_hardware(&session->nics[link]);
    return !link_uses_sockets(session, wanted, link)
               ? 0
               : gb_per_s(session, camera) * (SOCKET_S_PER_GB + (has_nic ? KERNEL_S_PER_GB : 0));
}

bool advisable_sockets(const Session *session, ReceiverKind wanted, int link, GError **error)
{
    if (!link_uses_sockets(session, wanted, link)) {
        return true;
    }
    const cpu_set_t own = link_cpus(session, link);
    cpu_set_t all = own;
    double n_busy = 0;
    double fastest_gb_per_s = 0;
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        int its_link = session->rig->cameras[camera].link;
        cpu_set_t its = link_cpus(session, its_link);
        cpu_set_t both;
        CPU_AND(&both, &own, &its);
        if (CPU_COUNT(&both) > 0 && link_uses_sockets(session, wanted, its_link)) {
            CPU_OR(&all, &all, &its);
            n_busy += socket_cpus(session, wanted, camera);
        }
        fastest_gb_per_s = MAX(fastest_gb_per_s, its_link == link ? gb_per_s(session, camera) : 0);
    }
    if (n_busy > MOST_SHARE_OF_CPUS * CPU_COUNT(&all)) {
        return fail(error,
                    "sockets would keep about %.1f of its %d CPUs busy, and over half leaves no "
                    "margin; use --receiver dpdk with an NVIDIA ConnectX, more CPUs or a lower fps",
                    n_busy, CPU_COUNT(&all));
    }
    return fastest_gb_per_s * SOCKET_S_PER_GB <= 1 ||
           fail(error,
                "one thread reads a camera's socket, and %.1f GB/s is too much for it; use "
                "--receiver dpdk with an NVIDIA ConnectX, or a lower fps",
                fastest_gb_per_s);
}

static void report_doubt(CheckRun *check, int link)
{
    g_autoptr(GError) doubt = NULL;
    if (!advisable_sockets(check->session, check->receiver, link, &doubt)) {
        report_error(check->report, "receiver", CHECK_WARN, check->session->rig->links[link].name,
                     &doubt);
    }
}

/* Each link by itself, so that one refusal hides no other. Adds its streams if it passes. */
static void check_device(CheckRun *check, int link, GPtrArray *accepted)
{
    const Session *session = check->session;
    const RigLink *config = &session->rig->links[link];
    if (!check->placed[link] || (!check->link_up[link] && !nic_is_hardware(&session->nics[link]))) {
        report_add(check->report, "dpdk-device", CHECK_SKIP, config->name,
                   "its interface or its CPUs are not ready");
        return;
    }
    g_autoptr(GPtrArray) streams = g_ptr_array_new();
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        if (session->rig->cameras[camera].link == link) {
            g_ptr_array_add(streams, &session->streams[camera]);
        }
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) devices =
        dpdk_devices_plan(&session->host, streams, session->rate, &error);
    if (devices == NULL) {
        /* Its message names the link. */
        report_error(check->report, "dpdk-device", CHECK_FAIL, NULL, &error);
    } else if (devices->len > 0) {
        const DpdkDevice *device = devices->pdata[0];
        report_add(check->report, "dpdk-device", CHECK_PASS, config->name, "%s is %s",
                   device->given,
                   dpdk_device_is_hardware(device) ? "a ConnectX" : "a virtual device");
        g_ptr_array_extend(accepted, streams, NULL, NULL);
    }
}

static void check_dpdk_needs(CheckRun *check, const GPtrArray *streams)
{
    const Session *session = check->session;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) devices =
        dpdk_devices_plan(&session->host, streams, session->rate, &error);
    if (devices == NULL) {
        report_error(check->report, "dpdk-device", CHECK_FAIL, NULL, &error);
        devices = g_ptr_array_new();
    }
    for (const DpdkNeed *need = dpdk_needs; need->name != NULL; need++) {
        g_autofree char *found = NULL;
        if (!need->check(&session->host, devices, &found, &error)) {
            report_error(check->report, need->name, CHECK_FAIL, NULL, &error);
        } else if (found != NULL) {
            report_add(check->report, need->name, CHECK_PASS, NULL, "%s", found);
        } else {
            report_add(check->report, need->name, CHECK_SKIP, NULL,
                       devices->len > 0 ? "these devices have no such need" : "no device is ready");
        }
    }
}

void check_receivers(CheckRun *check)
{
    const Session *session = check->session;
    g_autoptr(GPtrArray) accepted = g_ptr_array_new();
    bool uses_dpdk = false;
    for (int link = 0; link < session->rig->n_links; link++) {
        g_autofree char *reason = NULL;
        ReceiverKind kind = session_choose_receiver(session, check->receiver, link, &reason);
        report_add(check->report, "receiver", CHECK_PASS, session->rig->links[link].name,
                   "%s, since %s", receiver_kind_name(kind), reason);
        report_doubt(check, link);
        if (kind == &receiver_dpdk) {
            uses_dpdk = true;
            check_device(check, link, accepted);
        }
    }
    if (uses_dpdk) {
        check_dpdk_needs(check, accepted);
    }
}

void check_receivers_offline(CheckRun *check)
{
    const Session *session = check->session;
    double n_busy = 0;
    double buffer_bytes[RIG_MAX_LINKS] = {0};
    for (int camera = 0; camera < session->rig->n_cameras; camera++) {
        const StreamConfig *stream = &session->streams[camera];
        n_busy += socket_cpus(session, check->receiver, camera);
        buffer_bytes[stream->config->link] += (double)dpdk_most_pool_packets(stream->link) *
                                              (stream->facts.packet_size + DPDK_BUFFER_EXTRA_BYTES);
    }
    if (n_busy > 1) {
        report_add(check->report, "receiver", CHECK_PASS, NULL,
                   "sockets would keep about %.1f CPUs busy, so the links need %.0f; with fewer, "
                   "use --receiver dpdk",
                   n_busy, ceil(n_busy / MOST_SHARE_OF_CPUS));
    }
    for (int link = 0; link < session->rig->n_links; link++) {
        const RigLink *config = &session->rig->links[link];
        report_doubt(check, link);
        if (link_uses_dpdk(session, check->receiver, link) && dpdk_link_uses_card(config)) {
            g_autofree char *size = budget_format_bytes(buffer_bytes[link]);
            report_add(check->report, "receiver", CHECK_PASS, config->name,
                       "dpdk needs an NVIDIA ConnectX, and about %s of huge pages a link", size);
        }
    }
}
