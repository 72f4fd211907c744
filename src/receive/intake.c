#include "receive/intake.h"

#include <netinet/udp.h>
#include <string.h>

enum {
    MOST_PACKETS = 64,
    MERGED_BYTES = 1 << 16, /* the most that the kernel merges */
    SCRATCH_BYTES = 1 << 20,
    /* Packets beyond the forecast are copied twice, so few are read before there is a new one. */
    BLIND_BYTES = 1 << 15,
};

/* Packet i has the i-th `packet_bytes` of the scratch. If it is forecast, its body goes to the slot
 * instead and leaves a hole. A wrong forecast is undone by filling the holes. */
struct Intake {
    IntakeSource source;
    size_t packet_bytes;
    Forecast forecast;
    struct mmsghdr messages[MOST_PACKETS];
    struct iovec parts[2 * MOST_PACKETS + 1];
    struct sockaddr_in senders[MOST_PACKETS];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    uint8_t scratch[SCRATCH_BYTES];
};

Intake *intake_new(void)
{
    return g_new0(Intake, 1);
}

void intake_free(Intake *intake)
{
    g_free(intake);
}

static uint8_t *scratch_of(Intake *intake, size_t packet)
{
    return intake->scratch + packet * intake->packet_bytes;
}

static size_t header_bytes(const Intake *intake)
{
    return intake->packet_bytes - intake->forecast.stride_bytes;
}

static uint8_t *place_of(const Intake *intake, size_t packet)
{
    return intake->forecast.place + packet * intake->forecast.stride_bytes;
}

static void set_message(Intake *intake, size_t index, struct iovec *parts, size_t n_parts)
{
    intake->messages[index].msg_hdr = (struct msghdr){.msg_name = &intake->senders[index],
                                                      .msg_namelen = sizeof *intake->senders,
                                                      .msg_iov = parts,
                                                      .msg_iovlen = n_parts};
}

/* One message a call: where a second would belong depends on the length of the first. */
static int prepare_merged(Intake *intake)
{
    size_t n_placed = intake->forecast.n_packets;
    intake->parts[2 * n_placed] = (struct iovec){scratch_of(intake, n_placed),
                                                 MERGED_BYTES - n_placed * intake->packet_bytes};
    set_message(intake, 0, intake->parts, 2 * n_placed + 1);
    intake->messages->msg_hdr.msg_control = intake->control;
    intake->messages->msg_hdr.msg_controllen = sizeof intake->control;
    return 1;
}

static int prepare_single(Intake *intake, size_t most_packets)
{
    size_t n_placed = intake->forecast.n_packets;
    size_t n_messages = MIN(most_packets, n_placed + MAX(1, BLIND_BYTES / intake->packet_bytes));
    for (size_t i = 0; i < n_messages; i++) {
        if (i >= n_placed) {
            intake->parts[2 * i] = (struct iovec){scratch_of(intake, i), intake->packet_bytes};
        }
        set_message(intake, i, &intake->parts[2 * i], i < n_placed ? 2 : 1);
    }
    return (int)n_messages;
}

struct mmsghdr *intake_prepare(Intake *intake, const IntakeSource *source, int *n_messages)
{
    intake->source = *source;
    intake->packet_bytes = (size_t)source->packet_size - GVSP_IP_UDP_BYTES;
    size_t room_bytes = source->merged ? MERGED_BYTES : SCRATCH_BYTES;
    size_t most_packets = MIN(MOST_PACKETS, room_bytes / intake->packet_bytes);
    intake->forecast = reassembler_forecast(source->reassembler);
    intake->forecast.n_packets = (uint32_t)MIN(intake->forecast.n_packets, most_packets);
    for (size_t i = 0; i < intake->forecast.n_packets; i++) {
        intake->parts[2 * i] = (struct iovec){scratch_of(intake, i), header_bytes(intake)};
        intake->parts[2 * i + 1] =
            (struct iovec){place_of(intake, i), intake->forecast.stride_bytes};
    }
    *n_messages = source->merged ? prepare_merged(intake) : prepare_single(intake, most_packets);
    return intake->messages;
}

static bool is_sound(const Intake *intake, size_t message)
{
    return ipv4_from_in_addr(intake->senders[message].sin_addr).bits ==
               intake->source.camera.bits &&
           !(intake->messages[message].msg_hdr.msg_flags & MSG_TRUNC);
}

/* For a packet of full size. */
static bool is_as_forecast(Intake *intake, uint32_t packet)
{
    const GvspHeader *first = &intake->forecast.first;
    GvspHeader header;
    return packet < intake->forecast.n_packets &&
           gvsp_header_decode(scratch_of(intake, packet), header_bytes(intake), &header) &&
           !(header.status & GVSP_STATUS_ERROR) && header.format == GVSP_PAYLOAD &&
           header.extended_ids == first->extended_ids && header.block_id == first->block_id &&
           header.packet_id == first->packet_id + packet;
}

/* Comes before any call on the reassembler, which may write to the slot or give it away. */
static void fill_hole(Intake *intake, size_t packet, size_t bytes)
{
    if (packet < intake->forecast.n_packets && bytes > header_bytes(intake)) {
        memcpy(scratch_of(intake, packet) + header_bytes(intake), place_of(intake, packet),
               MIN(bytes, intake->packet_bytes) - header_bytes(intake));
    }
}

static void digest_single(Intake *intake, uint32_t n_messages, MonoTime now)
{
    Reassembler *reassembler = intake->source.reassembler;
    const struct mmsghdr *messages = intake->messages;
    uint32_t n_right = 0;
    while (n_right < n_messages && messages[n_right].msg_len == intake->packet_bytes &&
           is_sound(intake, n_right) && is_as_forecast(intake, n_right)) {
        n_right++;
    }
    for (uint32_t i = n_right; i < n_messages; i++) {
        fill_hole(intake, i, messages[i].msg_len);
    }
    reassembler_confirm(reassembler, n_right, now);
    for (uint32_t i = n_right; i < n_messages; i++) {
        if (is_sound(intake, i)) {
            reassembler_add(reassembler, scratch_of(intake, i), messages[i].msg_len, now);
        } else {
            reassembler_reject(reassembler);
        }
    }
}

/* The size of all packets in the message but the last, which may be shorter. */
static size_t segment_bytes(Intake *intake)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(&intake->messages->msg_hdr);
    int bytes = 0;
    if (control != NULL && control->cmsg_level == SOL_UDP && control->cmsg_type == UDP_GRO) {
        memcpy(&bytes, CMSG_DATA(control), sizeof bytes);
    }
    return bytes > 0 ? (size_t)bytes : intake->messages->msg_len;
}

static void digest_merged(Intake *intake, MonoTime now)
{
    Reassembler *reassembler = intake->source.reassembler;
    size_t bytes = intake->messages->msg_len;
    size_t step = segment_bytes(intake);
    if (bytes == 0) {
        reassembler_reject(reassembler);
        return;
    }
    bool sound = is_sound(intake, 0);
    uint32_t n_right = 0;
    while (sound && step == intake->packet_bytes && (n_right + 1) * step <= bytes &&
           is_as_forecast(intake, n_right)) {
        n_right++;
    }
    for (size_t i = n_right; i * intake->packet_bytes < bytes; i++) {
        fill_hole(intake, i, bytes - i * intake->packet_bytes);
    }
    reassembler_confirm(reassembler, n_right, now);
    for (size_t offset = n_right * step; offset < bytes; offset += step) {
        if (sound) {
            reassembler_add(reassembler, intake->scratch + offset, MIN(step, bytes - offset), now);
        } else {
            reassembler_reject(reassembler);
        }
    }
}

void intake_digest(Intake *intake, int n_messages, MonoTime now)
{
    if (!intake->source.merged) {
        digest_single(intake, (uint32_t)n_messages, now);
    } else if (n_messages > 0) {
        digest_merged(intake, now);
    }
}
