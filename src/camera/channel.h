/* Registers of one camera without Aravis, which takes control of whatever it opens. One thread. */
#pragma once

#include "base/fd.h"
#include "gige/discovery.h"

typedef struct {
    Fd socket;
    Ipv4 address;
    uint16_t request_id;
    bool silent; /* a request has timed out, so later ones fail at once */
} Channel;

/* Sends nothing. Close it even if this fails. */
bool channel_open(Channel *channel, const char *interface, Ipv4 host, Ipv4 address, GError **error);
void channel_close(Channel *channel);

bool channel_read_memory(Channel *channel, uint32_t address, size_t bytes, void *data,
                         GError **error);
bool channel_read_register(Channel *channel, uint32_t address, uint32_t *value, GError **error);
bool channel_write_register(Channel *channel, uint32_t address, uint32_t value, GError **error);
