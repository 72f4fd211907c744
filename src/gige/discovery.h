/* Finding cameras and giving them addresses: the two commands that work across subnets. */
#pragma once

#include "base/address.h"
#include "gige/request.h"

enum {
    GVCP_FLAG_BROADCAST_ANSWER = 0x10,
    FORCE_IP_BYTES = GVCP_HEADER_BYTES + 56,
    DEVICE_TEXT_BYTES = 33,
};

typedef struct {
    Ipv4 address;
    Ipv4 netmask;
    Ipv4 gateway; /* zero is none */
} IpSettings;

/* Every text has been through device_text_decode. */
typedef struct {
    uint64_t mac;
    IpSettings ip;
    char vendor[DEVICE_TEXT_BYTES];
    char model[DEVICE_TEXT_BYTES];
    char serial[DEVICE_TEXT_BYTES];
    char user_name[DEVICE_TEXT_BYTES];
} DeviceInfo;

typedef struct {
    uint64_t mac;
    IpSettings ip;
} ForceIp;

typedef struct {
    char text[18];
} MacText;

void discovery_encode(uint16_t request_id, uint8_t packet[GVCP_HEADER_BYTES]);
bool discovery_answer_decode(const uint8_t *packet, size_t bytes, DeviceInfo *info);
void force_ip_encode(ForceIp command, uint16_t request_id, uint8_t packet[FORCE_IP_BYTES]);
bool force_ip_decode(const GvcpRequest *request, ForceIp *command);

/* Makes a camera's text, which need not end, fit to print: trimmed UTF-8, with '?' for each byte
 * of anything else. `text` has room for bytes + 1. */
void device_text_decode(const void *field, size_t bytes, char *text);

/* For sorting by serial, 999 before 1000. */
int device_order(const DeviceInfo *a, const DeviceInfo *b);

/* For use inside one expression, like ipv4_format. */
MacText mac_format(uint64_t mac);
/* Twelve hex digits, with or without colons, dashes or dots. */
bool mac_parse(const char *text, uint64_t *mac);

/* "10.0.0.5" or "10.0.0.5/24". Without a prefix, the netmask is zero. */
bool ip_settings_parse(const char *text, IpSettings *ip);

static inline bool subnet_holds(IpSettings subnet, Ipv4 address)
{
    return ((subnet.address.bits ^ address.bits) & subnet.netmask.bits) == 0;
}

/* And not as the subnet's own address or its broadcast. */
static inline bool subnet_has_host(IpSettings subnet, Ipv4 address)
{
    uint32_t all = ~subnet.netmask.bits;
    uint32_t host = address.bits & all;
    return subnet_holds(subnet, address) && (all == 1 || (host != 0 && host != all));
}

static inline int subnet_prefix(IpSettings subnet)
{
    return __builtin_popcount(subnet.netmask.bits);
}
