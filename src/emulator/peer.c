#include "emulator/peer.h"

#include "emulator/control_channel.h"
#include "emulator/packet_loss.h"
#include "gige/action.h"
#include "gige/gvsp.h"

/* Commands beyond this many on their way are lost, so that a flood cannot use up memory. */
enum { MAX_TRAVELLING_ACTIONS = 65536 };

typedef struct {
    HostTime due;
    ActionCommand command;
    struct sockaddr_in sender;
} TravellingAction;

struct Peer {
    const CameraOptions *options;
    Attachment attachment;
    Fd control_socket;
    Fd stream_socket;
    ModelClock clock;
    Firmware *firmware;
    const FirmwareState *state;
    ControlChannel channel;
    Shutter *shutter;
    Streamer *streamer;
    StreamWorker *worker;
    HostTime now;
    GQueue travelling; /* of TravellingAction, which delay_ms holds back */
    HostTime next_pulse;
    PeerAccount account;

    uint16_t stream_port;
    int64_t frames_since_outage;
    HostTime outage_end;
    bool restarted; /* and the streamer has yet to hear of it */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peer, peer_free)

static bool boot(Peer *peer, GError **error)
{
    g_clear_pointer(&peer->shutter, shutter_free);
    g_clear_pointer(&peer->firmware, firmware_free);
    peer->firmware = firmware_new(&peer->clock, peer->attachment.netmask, peer->stream_port, error);
    if (peer->firmware == NULL) {
        return false;
    }
    peer->state = firmware_state(peer->firmware);
    peer->channel = (ControlChannel){.firmware = peer->firmware,
                                     .hides_privilege = !peer->options->tells_control};
    peer->shutter = shutter_new(&peer->clock, firmware_queue_depth(peer->firmware));
    return true;
}

Peer *peer_new(const CameraOptions *options, Attachment attachment, PeerServices services,
               GError **error)
{
    g_autoptr(Peer) peer = g_new(Peer, 1);
    *peer = (Peer){
        .options = options,
        .attachment = attachment,
        .control_socket = socket_open_control(options->camera->address, error),
        .stream_socket = -1,
        .clock = model_clock_new(options, services.powered_on),
        .worker = services.worker,
        .now = services.powered_on,
        .next_pulse = HOST_NEVER,
        .account = {.camera = options->camera->name},
    };
    if (peer->control_socket < 0 || !film_library_read(services.library, options, error)) {
        return NULL;
    }
    peer->stream_socket = socket_open_stream(options->camera->address, &peer->stream_port, error);
    if (peer->stream_socket < 0 || !boot(peer, error)) {
        return NULL;
    }
    peer->streamer = streamer_new(options, peer->stream_socket, services.library, services.log);
    return g_steal_pointer(&peer);
}

void peer_free(Peer *peer)
{
    g_queue_clear_full(&peer->travelling, g_free);
    g_clear_pointer(&peer->streamer, streamer_free);
    g_clear_pointer(&peer->shutter, shutter_free);
    g_clear_pointer(&peer->firmware, firmware_free);
    fd_close(&peer->control_socket);
    fd_close(&peer->stream_socket);
    g_free(peer);
}

void peer_warm_up(Peer *peer)
{
    const RigCamera *camera = peer->options->camera;
    StreamSetup setup = peer->state->stream;
    setup.pixel_format = pixel_format_info(camera->pixel_format)->code;
    setup.width = camera->width.given ? (int)camera->width.value : setup.width;
    setup.height = camera->height.given ? (int)camera->height.value : setup.height;
    streamer_prepare(peer->streamer, &setup);
}

Fd peer_socket(const Peer *peer)
{
    return peer->control_socket;
}

Ipv4 peer_address(const Peer *peer)
{
    return peer->options->camera->address;
}

Attachment peer_attachment(const Peer *peer)
{
    return peer->attachment;
}

/* False if the stream is open and the worker has no room. */
static bool offer(Peer *peer, StreamJob job)
{
    job.streamer = peer->streamer;
    job.setup = peer->state->stream;
    return job.setup.port == 0 || stream_worker_offer(peer->worker, &job);
}

static bool is_out(const Peer *peer)
{
    return peer->now.ns < peer->outage_end.ns;
}

static bool is_cut_off(const Peer *peer)
{
    return is_out(peer) && peer->options->outage != OUTAGE_CONTROL;
}

static void begin_outage(Peer *peer)
{
    peer->frames_since_outage = 0;
    peer->outage_end.ns = peer->now.ns + peer->options->outage_ns;
    if (peer->options->outage != OUTAGE_POWER) {
        return;
    }
    /* It comes back as from the factory. The same XML loaded at the start, so it loads again. */
    g_queue_clear_full(&peer->travelling, g_free);
    peer->next_pulse = HOST_NEVER;
    peer->clock.powered_on = peer->now;
    peer->clock.enabled = false;
    if (!boot(peer, NULL)) {
        g_error("the camera's XML no longer loads");
    }
    peer->restarted = true;
}

static void run_shutter(Peer *peer, HostTime until)
{
    peer->now.ns = MAX(peer->now.ns, until.ns);
    shutter_advance(peer->shutter, peer->now);
    StreamJob job = {.kind = JOB_SEND};
    while (shutter_take(peer->shutter, &job.exposure)) {
        if (is_cut_off(peer)) {
            continue;
        }
        if (peer->restarted) {
            peer->restarted = !offer(peer, (StreamJob){.kind = JOB_RESTART});
        }
        peer->account.frames_skipped += !offer(peer, job);
        if (!is_out(peer) && ++peer->frames_since_outage == peer->options->outage_every) {
            begin_outage(peer);
        }
    }
}

/* Pulses are from half to one and a half times the mean apart. */
static void plan_pulse(Peer *peer)
{
    const CameraOptions *options = peer->options;
    int64_t mean_ns = options->pulse_interval_ns;
    int64_t n_pulses = peer->account.pulses;
    if (options->pulses != OPTION_WORD && n_pulses >= options->pulses) {
        peer->next_pulse = HOST_NEVER;
        return;
    }
    peer->next_pulse.ns = peer->now.ns + mean_ns / 2 +
                          camera_options_draw(options, DRAW_PULSE, (uint64_t)n_pulses, mean_ns);
}

static void follow_firmware(Peer *peer)
{
    const FirmwareState *state = peer->state;
    shutter_configure(peer->shutter, state->pace, state->acquiring);
    if (!state->acquiring || !state->pulse_sender) {
        peer->next_pulse = HOST_NEVER;
    } else if (peer->next_pulse.ns == HOST_NEVER.ns) {
        plan_pulse(peer);
    }
    if (firmware_take_test_request(peer->firmware) && state->stream.port != 0 &&
        packet_fits_path(peer->options, state->stream.packet_size)) {
        size_t bytes = (size_t)state->stream.packet_size - GVSP_IP_UDP_BYTES;
        g_autofree uint8_t *packet = g_malloc0(bytes);
        struct sockaddr_in to = ipv4_endpoint(state->stream.destination, state->stream.port);
        socket_send(peer->stream_socket, &to, packet, bytes);
    }
}

static void act(Peer *peer, const ActionCommand *command, const struct sockaddr_in *sender)
{
    const FirmwareState *state = peer->state;
    peer->account.actions++;
    if (!action_matches(command, state->device_key, state->group_key, state->group_mask) ||
        (peer->channel.privilege == 0 && !state->unconditional)) {
        peer->account.actions_ignored++;
        return;
    }
    GvcpStatus status = shutter_act(peer->shutter, command->scheduled, command->ticks);
    peer->account.actions_late += status == GVCP_ACTION_LATE;
    peer->account.actions_dropped += status == GVCP_NO_REF_TIME || status == GVCP_OVERFLOW;
    if (command->ack_wanted && peer->options->acks && !is_cut_off(peer)) {
        bool vague = status != GVCP_SUCCESS && !state->status_2_0;
        uint8_t packet[ACTION_ACK_BYTES];
        action_ack_encode((ActionAck){command->request_id, vague ? GVCP_ERROR : status}, packet);
        socket_send(peer->control_socket, sender, packet, sizeof packet);
    }
}

static HostTime next_arrival(const Peer *peer)
{
    const GList *head = peer->travelling.head;
    return head != NULL ? ((const TravellingAction *)head->data)->due : HOST_NEVER;
}

void peer_advance(Peer *peer, HostTime now)
{
    for (;;) {
        HostTime arrival = next_arrival(peer);
        HostTime deadline = control_channel_deadline(&peer->channel);
        HostTime next = {MIN(arrival.ns, deadline.ns)};
        run_shutter(peer, (HostTime){MIN(next.ns, now.ns)});
        if (next.ns > now.ns) {
            return;
        }
        /* A power cut has just dropped whatever was due. */
        if (next_arrival(peer).ns != arrival.ns) {
            continue;
        }
        if (next.ns == arrival.ns) {
            g_autofree TravellingAction *action = g_queue_pop_head(&peer->travelling);
            act(peer, &action->command, &action->sender);
        } else {
            control_channel_release(&peer->channel, peer->now);
            follow_firmware(peer);
        }
    }
}

HostTime peer_next_event(const Peer *peer)
{
    int64_t network_ns = MIN(next_arrival(peer).ns, control_channel_deadline(&peer->channel).ns);
    int64_t own_ns = MIN(shutter_next_event(peer->shutter).ns, peer->next_pulse.ns);
    return (HostTime){MIN(network_ns, own_ns)};
}

static void answer(Peer *peer, const GvcpRequest *request, const struct sockaddr_in *sender)
{
    bool was_acquiring = peer->state->acquiring;
    uint8_t packet[CONTROL_ANSWER_BYTES];
    size_t bytes = control_channel_answer(&peer->channel, request, sender, peer->now, packet);
    if ((request->flags & GVCP_FLAG_ACK_WANTED) && !is_out(peer)) {
        socket_send(peer->control_socket, sender, packet, bytes);
    }
    follow_firmware(peer);
    if (peer->state->acquiring && !was_acquiring) {
        offer(peer, (StreamJob){.kind = JOB_PREPARE});
    }
}

void peer_receive(Peer *peer, const Datagram *datagram, bool broadcast)
{
    peer_advance(peer, datagram->arrived);
    if (is_cut_off(peer)) {
        return;
    }
    TravellingAction action = {.due = {datagram->arrived.ns + peer->options->delay_ns},
                               .sender = datagram->sender};
    GvcpRequest request;
    StreamJob job = {.kind = JOB_RESEND};
    if (action_decode(datagram->data, datagram->bytes, &action.command)) {
        if (peer->travelling.length < MAX_TRAVELLING_ACTIONS) {
            g_queue_push_tail(&peer->travelling, g_memdup2(&action, sizeof action));
        }
        return;
    }
    if (!gvcp_request_decode(datagram->data, datagram->bytes, &request) ||
        (broadcast && request.command != GVCP_DISCOVERY)) {
        return;
    }
    if (gvcp_resend_decode(&request, &job.resend)) {
        offer(peer, job);
    } else {
        answer(peer, &request, &datagram->sender);
    }
}

HostTime peer_next_pulse(const Peer *peer)
{
    return peer->next_pulse;
}

bool peer_pulse(Peer *peer, Datagram *sent)
{
    const FirmwareState *state = peer->state;
    peer_advance(peer, peer->next_pulse);
    if (!state->acquiring) {
        return false;
    }
    bool has_time = peer->now.ns >= model_clock_locks_at(&peer->clock).ns;
    peer->account.pulses += has_time;
    plan_pulse(peer);
    if (!has_time) {
        return false;
    }
    PtpTime asked = {model_clock_read(&peer->clock, peer->now).ns + state->pulse_lead_ns};
    ActionCommand command = {
        .request_id = (uint16_t)((peer->account.pulses - 1) % UINT16_MAX + 1),
        .scheduled = true,
        .device_key = state->device_key,
        .group_key = state->group_key,
        .group_mask = state->group_mask,
        .ticks = model_clock_to_ticks(&peer->clock, asked),
    };
    *sent = (Datagram){.arrived = peer->now,
                       .interface = peer->attachment.interface,
                       .sender = ipv4_endpoint(peer_address(peer), GVCP_PORT)};
    sent->bytes = action_encode(&command, sent->data);
    struct sockaddr_in everyone = ipv4_endpoint((Ipv4){INADDR_BROADCAST}, GVCP_PORT);
    socket_send(peer->control_socket, &everyone, sent->data, sent->bytes);
    act(peer, &command, &sent->sender);
    return true;
}

PeerAccount peer_account(const Peer *peer)
{
    PeerAccount account = peer->account;
    account.stream = streamer_counts(peer->streamer);
    return account;
}
