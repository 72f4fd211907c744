/* A network that looks like a rig's and reaches nothing real. */
#pragma once

#include "base/fd.h"
#include "gige/discovery.h"
#include "rig/rig.h"

/* Moves this process, which has one thread, into a new network namespace with the rig's interfaces
 * and host addresses. Returns a second namespace, at the other end of those interfaces, that has
 * the cameras' addresses; or -1. */
Fd private_network_enter(const Rig *rig, GError **error);

/* Adds a camera's address to an interface, with a route to its subnet; and removes it again. */
bool camera_address_add(unsigned interface, IpSettings ip, GError **error);
void camera_address_remove(unsigned interface, Ipv4 address);
