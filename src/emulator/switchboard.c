#include "emulator/switchboard.h"

#include "base/error.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>

enum { MAX_SLEEP_MS = 50, MAX_READS_PER_ROUND = 4096 };

typedef struct {
    Fd socket;
    Peer *peer;     /* whose socket it is; NULL for a broadcast address */
    Ipv4 broadcast; /* that address */
} Port;

typedef struct {
    const Port *port;
    Datagram datagram;
} Arrival;

struct Switchboard {
    const GPtrArray *peers;
    GPtrArray *ports; /* of Port */
    GArray *arrivals; /* of Arrival */
    Fd poller;
    struct epoll_event *events;
    pthread_t thread;
    bool running;
    atomic_bool stopping;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Switchboard, switchboard_free)

static Ipv4 subnet_broadcast(const Peer *peer)
{
    uint32_t host_bits = ~peer_attachment(peer).netmask.bits;
    return (Ipv4){host_bits > 1 ? peer_address(peer).bits | host_bits : INADDR_BROADCAST};
}

static Port *add_port(Switchboard *board, Port port)
{
    Port *kept = g_memdup2(&port, sizeof port);
    g_ptr_array_add(board->ports, kept);
    board->events = g_renew(struct epoll_event, board->events, board->ports->len);
    return kept;
}

static bool watch(Switchboard *board, Port *port, GError **error)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = port};
    return epoll_ctl(board->poller, EPOLL_CTL_ADD, port->socket, &event) == 0 || errno == EEXIST ||
           fail_errno(error, "cannot watch the cameras' sockets");
}

static bool listen_to(Switchboard *board, Ipv4 address, GError **error)
{
    for (guint i = 0; i < board->ports->len; i++) {
        if (((Port *)board->ports->pdata[i])->broadcast.bits == address.bits) {
            return true;
        }
    }
    Port port = {.socket = socket_open_broadcast(address, error), .broadcast = address};
    return port.socket >= 0 && watch(board, add_port(board, port), error);
}

static bool watch_peer(Switchboard *board, Port *port, GError **error)
{
    return watch(board, port, error) && listen_to(board, subnet_broadcast(port->peer), error);
}

static void broadcast(Switchboard *board, const Datagram *datagram, Ipv4 to, const Peer *except)
{
    for (guint i = 0; i < board->peers->len; i++) {
        Peer *peer = board->peers->pdata[i];
        if (peer != except && peer_attachment(peer).interface == datagram->interface &&
            (to.bits == INADDR_BROADCAST || to.bits == subnet_broadcast(peer).bits)) {
            peer_receive(peer, datagram, true);
        }
    }
}

/* Our cameras get a pulse's command at its modelled time, and not from the kernel's echo. */
static void fire_pulses(Switchboard *board, HostTime until)
{
    for (;;) {
        Peer *first = board->peers->pdata[0];
        for (guint i = 1; i < board->peers->len; i++) {
            Peer *peer = board->peers->pdata[i];
            first = peer_next_pulse(peer).ns < peer_next_pulse(first).ns ? peer : first;
        }
        if (peer_next_pulse(first).ns > until.ns) {
            return;
        }
        Datagram command;
        if (peer_pulse(first, &command)) {
            broadcast(board, &command, (Ipv4){INADDR_BROADCAST}, first);
        }
    }
}

static bool is_echo(const Switchboard *board, const Datagram *datagram)
{
    for (guint i = 0; i < board->peers->len; i++) {
        if (ntohs(datagram->sender.sin_port) == GVCP_PORT &&
            ntohl(datagram->sender.sin_addr.s_addr) == peer_address(board->peers->pdata[i]).bits) {
            return true;
        }
    }
    return false;
}

static int earliest_first(const void *a, const void *b)
{
    int64_t a_ns = ((const Arrival *)a)->datagram.arrived.ns;
    int64_t b_ns = ((const Arrival *)b)->datagram.arrived.ns;
    return (a_ns > b_ns) - (a_ns < b_ns);
}

static void collect(Switchboard *board)
{
    int n_ready = epoll_wait(board->poller, board->events, (int)board->ports->len, 0);
    for (int i = 0; i < n_ready; i++) {
        Arrival arrival = {.port = board->events[i].data.ptr};
        for (int n = 0;
             n < MAX_READS_PER_ROUND && socket_receive(arrival.port->socket, &arrival.datagram);
             n++) {
            g_array_append_val(board->arrivals, arrival);
        }
    }
    g_array_sort(board->arrivals, earliest_first);
}

/* Later ones wait for the next round, since another socket may hold one that came before them.
 * Returns the first of those, or HOST_NEVER. */
static HostTime deliver(Switchboard *board, HostTime until)
{
    GArray *arrivals = board->arrivals;
    guint n = 0;
    for (; n < arrivals->len; n++) {
        const Arrival *arrival = &g_array_index(arrivals, Arrival, n);
        if (arrival->datagram.arrived.ns > until.ns) {
            break;
        }
        fire_pulses(board, arrival->datagram.arrived);
        if (arrival->port->peer != NULL) {
            peer_receive(arrival->port->peer, &arrival->datagram, false);
        } else if (!is_echo(board, &arrival->datagram)) {
            broadcast(board, &arrival->datagram, arrival->port->broadcast, NULL);
        }
    }
    g_array_remove_range(arrivals, 0, n);
    return arrivals->len > 0 ? g_array_index(arrivals, Arrival, 0).datagram.arrived : HOST_NEVER;
}

static void follow_moves(Switchboard *board)
{
    for (guint i = 0; i < board->ports->len; i++) {
        Port *port = board->ports->pdata[i];
        g_autoptr(GError) error = NULL;
        if (port->peer != NULL && peer_take_move(port->peer) && !watch_peer(board, port, &error)) {
            g_warning("%s", error->message);
        }
    }
}

/* Returns when the next thing is due. */
static HostTime run_round(Switchboard *board)
{
    /* Read first, so that no camera's time passes a packet that is still in its socket. */
    HostTime now = {utc_now_ns()};
    collect(board);
    HostTime next = deliver(board, now);
    fire_pulses(board, now);
    for (guint i = 0; i < board->peers->len; i++) {
        peer_advance(board->peers->pdata[i], now);
        HostTime its_next = peer_next_event(board->peers->pdata[i]);
        next.ns = MIN(next.ns, its_next.ns);
    }
    follow_moves(board);
    return next;
}

static void *serve(void *data)
{
    Switchboard *board = data;
    pthread_setname_np(pthread_self(), "emu-control");
    while (!board->stopping) {
        HostTime next = run_round(board);
        int64_t wait_ns = next.ns - utc_now_ns();
        struct timespec timeout = {.tv_nsec = CLAMP(wait_ns, 0, MAX_SLEEP_MS * NS_PER_MS)};
        ppoll(&(struct pollfd){.fd = board->poller, .events = POLLIN}, 1, &timeout, NULL);
    }
    run_round(board);
    return NULL;
}

static bool open_ports(Switchboard *board, GError **error)
{
    board->poller = epoll_create1(EPOLL_CLOEXEC);
    for (guint i = 0; i < board->peers->len; i++) {
        Peer *peer = board->peers->pdata[i];
        if (!watch_peer(board, add_port(board, (Port){.socket = peer_socket(peer), .peer = peer}),
                        error)) {
            return false;
        }
    }
    return listen_to(board, (Ipv4){INADDR_BROADCAST}, error);
}

Switchboard *switchboard_start(const GPtrArray *peers, GError **error)
{
    g_autoptr(Switchboard) board = g_new0(Switchboard, 1);
    board->peers = peers;
    board->ports = g_ptr_array_new_with_free_func(g_free);
    board->arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
    board->poller = -1;
    if (!open_ports(board, error)) {
        return NULL;
    }
    board->running = pthread_create(&board->thread, NULL, serve, board) == 0;
    if (!board->running) {
        error_set(error, RIGREC_ERROR_FAILED, "cannot start a thread");
        return NULL;
    }
    return g_steal_pointer(&board);
}

void switchboard_free(Switchboard *board)
{
    board->stopping = true;
    if (board->running) {
        pthread_join(board->thread, NULL);
    }
    for (guint i = 0; i < board->ports->len; i++) {
        Port *port = board->ports->pdata[i];
        if (port->peer == NULL) {
            fd_close(&port->socket);
        }
    }
    fd_close(&board->poller);
    g_ptr_array_unref(board->ports);
    g_array_unref(board->arrivals);
    g_free(board->events);
    g_free(board);
}
