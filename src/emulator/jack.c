#include "emulator/jack.h"

#include "base/error.h"
#include "emulator/private_network.h"

#include <fcntl.h>

static const Jack *find_sharer(const Jack *jack, Ipv4 address, const GPtrArray *neighbours)
{
    for (guint i = 0; i < neighbours->len; i++) {
        const Jack *other = neighbours->pdata[i];
        if (other != jack && other->ip.address.bits == address.bits) {
            return other;
        }
    }
    return NULL;
}

static void give_back_address(const Jack *jack, const Jack *self, const GPtrArray *neighbours)
{
    if (jack->added && find_sharer(self, jack->ip.address, neighbours) == NULL) {
        camera_address_remove(jack->interface, jack->ip.address);
    }
}

/* In one step, since another thread may be sending. */
static void replace_socket(Fd *kept, Fd *fresh)
{
    if (*kept < 0) {
        *kept = g_steal_fd(fresh);
    } else {
        dup3(*fresh, *kept, O_CLOEXEC);
    }
}

static bool open_sockets(Jack *jack, bool shared, GError **error)
{
    g_auto(Fd) control = socket_open_control(jack->ip.address, shared, error);
    g_auto(Fd) stream =
        control >= 0 ? socket_open_stream(jack->ip.address, &jack->stream_port, error) : -1;
    if (stream < 0) {
        return false;
    }
    replace_socket(&jack->control, &control);
    replace_socket(&jack->stream, &stream);
    return true;
}

bool jack_move(Jack *jack, IpSettings ip, const GPtrArray *neighbours, GError **error)
{
    bool stays = ip.address.bits == jack->ip.address.bits;
    bool present = attachment_find(ip.address).interface == jack->interface;
    if (!present && !jack->adds_addresses) {
        return fail(error, "its interface does not have %s; add it, or set the key 'interface'",
                    ipv4_format(ip.address).text);
    }
    const Jack *sharer = find_sharer(jack, ip.address, neighbours);
    Jack moved = *jack;
    moved.ip = ip;
    moved.added = stays ? jack->added : !present || (sharer != NULL && sharer->added);
    if (moved.added && !camera_address_add(jack->interface, ip, error)) {
        return false;
    }
    if (!stays && !open_sockets(&moved, sharer != NULL, error)) {
        give_back_address(&moved, jack, neighbours);
        return false;
    }
    if (!stays) {
        give_back_address(jack, jack, neighbours);
    }
    *jack = moved;
    return true;
}

void jack_close(Jack *jack, const GPtrArray *neighbours)
{
    fd_close(&jack->control);
    fd_close(&jack->stream);
    give_back_address(jack, jack, neighbours);
}
