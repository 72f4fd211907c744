/* Lays out one recvmmsg call so that the kernel puts payloads straight into the slot, and sorts out
 * afterwards what came instead. One thread's streams share it. It makes no system call. */
#pragma once

#include "base/address.h"
#include "receive/reassembler.h"

#include <sys/socket.h>

typedef struct {
    Reassembler *reassembler;
    Ipv4 camera;
    int packet_size;
    bool merged; /* a message may hold many packets, as with UDP_GRO */
} IntakeSource;

typedef struct Intake Intake;

Intake *intake_new(void);
void intake_free(Intake *intake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intake, intake_free)

/* The messages to receive into. */
struct mmsghdr *intake_prepare(Intake *intake, const IntakeSource *source, int *n_messages);
/* Gives the first `n_messages` of them to the reassembler. */
void intake_digest(Intake *intake, int n_messages, MonoTime now);
