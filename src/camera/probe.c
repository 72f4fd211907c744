#include "camera/probe.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/interface.h"
#include "gige/request.h"

#include <poll.h>

/* As patient as Aravis is. */
enum { N_TRIES = 5, TRY_MS = 500, VERSION_REGISTER = 0 };

static bool answers_within(Fd fd, Ipv4 address, MonoTime deadline)
{
    for (int64_t left_ns = 0; (left_ns = deadline.ns - mono_now().ns) > 0;) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1);
        uint8_t answer[GVCP_HEADER_BYTES];
        struct sockaddr_in source = {0};
        socklen_t length = sizeof source;
        if (recvfrom(fd, answer, sizeof answer, 0, (struct sockaddr *)&source, &length) > 0 &&
            ipv4_from_in_addr(source.sin_addr).bits == address.bits) {
            return true;
        }
    }
    return false;
}

bool probe_camera(const RigLink *link, Ipv4 address, GError **error)
{
    g_auto(Fd) fd = udp_socket_open(link->interface, link->host_address, 0, error);
    if (fd < 0) {
        return false;
    }
    uint8_t body[4];
    store_be32(body, VERSION_REGISTER);
    uint8_t request[GVCP_HEADER_BYTES + sizeof body];
    gvcp_request_encode(&(GvcpRequest){.command = GVCP_READ_REGISTER,
                                       .flags = GVCP_FLAG_ACK_WANTED,
                                       .request_id = 1,
                                       .body = body,
                                       .body_bytes = sizeof body},
                        request);
    struct sockaddr_in target = ipv4_endpoint(address, GVCP_PORT);
    for (int i = 0; i < N_TRIES; i++) {
        sendto(fd, request, sizeof request, 0, (struct sockaddr *)&target, sizeof target);
        if (answers_within(fd, address, mono_after(mono_now(), TRY_MS * NS_PER_MS))) {
            return true;
        }
    }
    return fail(error,
                "no answer from %s on %s; check its power and its cable, and see 'rigrec discover "
                "--interface %s'",
                ipv4_format(address).text, link->interface, link->interface);
}
