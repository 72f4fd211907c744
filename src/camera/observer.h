/* A camera's features, read-only. It never writes a register and never takes control, so it does
 * not disturb a camera that is recording. One thread at a time. */
#pragma once

#include "base/address.h"
#include "camera/genicam.h"

typedef struct Observer Observer;

Observer *observer_open(const char *interface, Ipv4 host, Ipv4 address, GError **error);
void observer_free(Observer *observer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observer, observer_free)

Genicam *observer_genicam(Observer *observer);
/* As its bootstrap register has it. */
const char *observer_serial(const Observer *observer);
/* Whether a request has gone unanswered, after which nothing can be read. */
bool observer_lost_camera(const Observer *observer);
