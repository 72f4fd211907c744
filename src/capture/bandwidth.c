#include "capture/bandwidth.h"

#include "base/error.h"

static LinkUser user_of(const StreamConfig *stream)
{
    return (LinkUser){stream->facts.payload_bytes, stream->facts.packet_size,
                      stream->facts.port_bits_per_s};
}

static bool plan_link(const Rig *rig, const RigLink *link, const StreamConfig *streams,
                      Pacing *pacings, GError **error)
{
    double speed_mbps = link->speed_mbps.given ? link->speed_mbps.value
                                               : interface_speed_mbps("/sys", link->interface);
    g_autofree LinkUser *users = g_new(LinkUser, rig->n_cameras);
    g_autofree Pacing *shares = g_new(Pacing, rig->n_cameras);
    int n_users = 0;
    double needed = 0;
    for (const StreamConfig *stream = streams; stream < streams + rig->n_cameras; stream++) {
        if (stream->link == link) {
            users[n_users] = user_of(stream);
            needed += link_user_bits_per_s(&users[n_users++], rig->fps);
        }
    }
    if (speed_mbps <= 0) {
        return true;
    }
    if (!link_share(users, n_users, rig->fps, speed_mbps * 1e6, shares)) {
        return fail(error,
                    "link '%s': its %d cameras need %.0f Mbit/s at %g fps, and it carries %.0f; "
                    "lower fps to %.3g, record smaller frames, or spread them over more links",
                    link->name, n_users, needed / 1e6, rate_fps(rig->fps), speed_mbps,
                    rate_fps(rig->fps) * (LINK_USABLE_SHARE - 0.01) * speed_mbps * 1e6 / needed);
    }
    for (int camera = 0, user = 0; camera < rig->n_cameras; camera++) {
        if (streams[camera].link == link) {
            pacings[camera] = shares[user++];
        }
    }
    return true;
}

/* Only a warning: a camera that cannot keep up skips triggers, and each gets its cause. */
static void warn_of_slow_ports(const Rig *rig, const StreamConfig *streams)
{
    for (int camera = 0; camera < rig->n_cameras; camera++) {
        LinkUser user = user_of(&streams[camera]);
        double needed = link_user_bits_per_s(&user, rig->fps);
        if (user.port_bits_per_s > 0 && needed > user.port_bits_per_s) {
            g_warning("camera '%s' needs %.0f Mbit/s, and says that its port runs at %.0f; check "
                      "its cable, or lower fps",
                      rig->cameras[camera].name, needed / 1e6, user.port_bits_per_s / 1e6);
            return;
        }
    }
}

bool bandwidth_plan(const Rig *rig, const StreamConfig *streams, Pacing *pacings, GError **error)
{
    for (int link = 0; link < rig->n_links; link++) {
        if (!plan_link(rig, &rig->links[link], streams, pacings, error)) {
            return false;
        }
    }
    warn_of_slow_ports(rig, streams);
    return true;
}
