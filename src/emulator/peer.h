/* One emulated camera on the network. After set-up, only the control thread calls. */
#pragma once

#include "emulator/sockets.h"
#include "emulator/stream_worker.h"

typedef struct Peer Peer;

typedef struct {
    const char *camera;
    int64_t actions; /* heard, whatever their keys */
    int64_t actions_late;
    int64_t actions_dropped; /* no PTP time yet, or a full queue */
    int64_t actions_ignored; /* other keys, or nobody in control */
    int64_t pulses;
    int64_t frames_skipped; /* the emulator was too far behind to send them */
    StreamCounts stream;
} PeerAccount;

/* What cameras share. All of it is borrowed. */
typedef struct {
    FilmLibrary *library;
    TruthLog *log;
    StreamWorker *worker;
    HostTime powered_on;
    GPtrArray *jacks; /* each peer keeps its own in it */
} PeerServices;

Peer *peer_new(const CameraOptions *options, Attachment attachment, PeerServices services,
               GError **error);
/* Its worker has ended. */
void peer_free(Peer *peer);
/* Paints the pictures that the rig asks for, so that the first frame is not late. */
void peer_warm_up(Peer *peer);

Fd peer_socket(const Peer *peer);
Ipv4 peer_address(const Peer *peer);
Attachment peer_attachment(const Peer *peer);
/* Whether its address has changed since the last call. Its socket then has to be watched anew. */
bool peer_take_move(Peer *peer);

void peer_receive(Peer *peer, const Datagram *datagram, bool broadcast);
void peer_advance(Peer *peer, HostTime now);
HostTime peer_next_event(const Peer *peer);

/* When its trigger input next pulses, or HOST_NEVER. */
HostTime peer_next_pulse(const Peer *peer);
/* Broadcasts that pulse's action command and acts on it. False if it has no PTP time to put in one.
 * `sent` is the command as its neighbours would get it from a perfect network. */
bool peer_pulse(Peer *peer, Datagram *sent);

/* Its worker has ended. */
PeerAccount peer_account(const Peer *peer);
