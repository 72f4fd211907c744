#include "emulator/sockets.h"

#include "base/error.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>

enum { CONTROL_BUFFER_BYTES = 2 << 20, STREAM_BUFFER_BYTES = 8 << 20 };

Attachment attachment_find(Ipv4 address)
{
    Attachment found = {0};
    struct ifaddrs *list = NULL;
    if (getifaddrs(&list) != 0) {
        return found;
    }
    for (const struct ifaddrs *each = list; each != NULL; each = each->ifa_next) {
        if (each->ifa_addr == NULL || each->ifa_addr->sa_family != AF_INET ||
            !(each->ifa_flags & IFF_UP)) {
            continue;
        }
        Ipv4 netmask = ipv4_from_sockaddr(each->ifa_netmask);
        /* Loopback owns its whole subnet. */
        uint32_t compared = each->ifa_flags & IFF_LOOPBACK ? netmask.bits : UINT32_MAX;
        if (((ipv4_from_sockaddr(each->ifa_addr).bits ^ address.bits) & compared) == 0) {
            found = (Attachment){if_nametoindex(each->ifa_name), netmask};
            break;
        }
    }
    freeifaddrs(list);
    return found;
}

Attachment attachment_for(const CameraOptions *options)
{
    Attachment found = options->interface != NULL
                           ? (Attachment){if_nametoindex(options->interface), {IN_CLASSC_NET}}
                           : attachment_find(options->start.address);
    found.netmask = options->start.netmask.bits != 0 ? options->start.netmask : found.netmask;
    return found;
}

static void set_option(Fd socket, int level, int name, int value)
{
    setsockopt(socket, level, name, &value, sizeof value);
}

static Fd open_bound(Ipv4 address, uint16_t port, bool shared, GError **error)
{
    Fd fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, shared);
    set_option(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1);
    set_option(fd, SOL_SOCKET, SO_RCVBUF, CONTROL_BUFFER_BYTES);
    set_option(fd, IPPROTO_IP, IP_PKTINFO, 1);
    struct sockaddr_in endpoint = ipv4_endpoint(address, port);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&endpoint, sizeof endpoint) == 0) {
        return fd;
    }
    if (errno == EADDRINUSE) {
        error_set(error, RIGREC_ERROR_FAILED,
                  "UDP port %d of %s is taken, perhaps by another emulator; end that process "
                  "('ss -ulpn' names it) or use other addresses",
                  port, ipv4_format(address).text);
    } else {
        error_set_errno(error, "cannot open a socket on %s", ipv4_format(address).text);
    }
    fd_close(&fd);
    return -1;
}

Fd socket_open_control(Ipv4 address, bool shared, GError **error)
{
    Fd fd = open_bound(address, GVCP_PORT, shared, error);
    /* Shared only now: a second emulator is refused, but a host may listen on every address. */
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
    return fd;
}

Fd socket_open_broadcast(Ipv4 address, GError **error)
{
    return open_bound(address, GVCP_PORT, true, error);
}

Fd socket_open_stream(Ipv4 address, uint16_t *port, GError **error)
{
    Fd fd = open_bound(address, *port, false, error);
    /* Cameras do not fragment: a packet over the MTU vanishes. */
    set_option(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, STREAM_BUFFER_BYTES);
    struct sockaddr_in endpoint = {0};
    getsockname(fd, (struct sockaddr *)&endpoint, &(socklen_t){sizeof endpoint});
    *port = ntohs(endpoint.sin_port);
    return fd;
}

bool socket_receive(Fd socket, Datagram *datagram)
{
    union {
        char bytes[CMSG_SPACE(sizeof(struct timespec)) + CMSG_SPACE(sizeof(struct in_pktinfo))];
        struct cmsghdr alignment;
    } control;
    struct msghdr message = {
        .msg_name = &datagram->sender,
        .msg_namelen = sizeof datagram->sender,
        .msg_iov = &(struct iovec){datagram->data, sizeof datagram->data},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t bytes = recvmsg(socket, &message, MSG_DONTWAIT);
    if (bytes < 0) {
        return false;
    }
    datagram->bytes = (size_t)bytes;
    datagram->arrived.ns = utc_now_ns();
    datagram->interface = 0;
    for (struct cmsghdr *item = CMSG_FIRSTHDR(&message); item != NULL;
         item = CMSG_NXTHDR(&message, item)) {
        if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec stamp;
            memcpy(&stamp, CMSG_DATA(item), sizeof stamp);
            datagram->arrived.ns = stamp.tv_sec * NS_PER_S + stamp.tv_nsec;
        } else if (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_PKTINFO) {
            struct in_pktinfo info;
            memcpy(&info, CMSG_DATA(item), sizeof info);
            datagram->interface = (unsigned)info.ipi_ifindex;
        }
    }
    return true;
}

void socket_send(Fd socket, const struct sockaddr_in *to, const void *data, size_t bytes)
{
    sendto(socket, data, bytes, MSG_DONTWAIT, (const struct sockaddr *)to, sizeof *to);
}
