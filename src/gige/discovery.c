#include "gige/discovery.h"

#include "base/bytes.h"
#include "gige/registers.h"

#include <glib.h>

#define MAC_MASK UINT64_C(0xffffffffffff)
enum { FORCE_ADDRESS_AT = 20, FORCE_NETMASK_AT = 36, FORCE_GATEWAY_AT = 52, MAC_DIGITS = 12 };
enum { FLAGS = GVCP_FLAG_ACK_WANTED | GVCP_FLAG_BROADCAST_ANSWER };

void discovery_encode(uint16_t request_id, uint8_t packet[GVCP_HEADER_BYTES])
{
    gvcp_request_encode(&(GvcpRequest){GVCP_DISCOVERY, FLAGS, request_id, NULL, 0}, packet);
}

void device_text_decode(const void *field, size_t bytes, char *text)
{
    size_t length = strnlen(field, bytes);
    memcpy(text, field, length);
    text[length] = '\0';
    for (char *at = g_strstrip(text); *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char_validated(at, -1);
        if (!g_unichar_validate(letter) || (letter != ' ' && !g_unichar_isgraph(letter)) ||
            g_unichar_type(letter) == G_UNICODE_LINE_SEPARATOR ||
            g_unichar_type(letter) == G_UNICODE_PARAGRAPH_SEPARATOR) {
            *at = '?';
        }
    }
}

/* The answer is a copy of the first bootstrap registers. */
bool discovery_answer_decode(const uint8_t *packet, size_t bytes, DeviceInfo *info)
{
    if (bytes < GVCP_HEADER_BYTES + GVCP_DISCOVERY_BYTES || load_be16(packet) != GVCP_SUCCESS ||
        load_be16(packet + 2) != GVCP_DISCOVERY + 1) {
        return false;
    }
    const uint8_t *body = packet + GVCP_HEADER_BYTES;
    *info = (DeviceInfo){.mac = load_be64(body + REG_MAC_HIGH) & MAC_MASK,
                         .ip = {{load_be32(body + REG_IP_ADDRESS)},
                                {load_be32(body + REG_NETMASK)},
                                {load_be32(body + REG_GATEWAY)}}};
    device_text_decode(body + REG_VENDOR_NAME, 32, info->vendor);
    device_text_decode(body + REG_MODEL_NAME, 32, info->model);
    device_text_decode(body + REG_SERIAL_NUMBER, 16, info->serial);
    device_text_decode(body + REG_USER_NAME, 16, info->user_name);
    return true;
}

void force_ip_encode(ForceIp command, uint16_t request_id, uint8_t packet[FORCE_IP_BYTES])
{
    uint8_t body[FORCE_IP_BYTES - GVCP_HEADER_BYTES] = {0};
    store_be64(body, command.mac);
    store_be32(body + FORCE_ADDRESS_AT, command.ip.address.bits);
    store_be32(body + FORCE_NETMASK_AT, command.ip.netmask.bits);
    store_be32(body + FORCE_GATEWAY_AT, command.ip.gateway.bits);
    gvcp_request_encode(&(GvcpRequest){GVCP_FORCE_IP, FLAGS, request_id, body, sizeof body},
                        packet);
}

bool force_ip_decode(const GvcpRequest *request, ForceIp *command)
{
    if (request->command != GVCP_FORCE_IP ||
        request->body_bytes < FORCE_IP_BYTES - GVCP_HEADER_BYTES) {
        return false;
    }
    *command = (ForceIp){.mac = load_be64(request->body) & MAC_MASK,
                         .ip = {{load_be32(request->body + FORCE_ADDRESS_AT)},
                                {load_be32(request->body + FORCE_NETMASK_AT)},
                                {load_be32(request->body + FORCE_GATEWAY_AT)}}};
    return true;
}

int device_order(const DeviceInfo *a, const DeviceInfo *b)
{
    int order = (int)strlen(a->serial) - (int)strlen(b->serial);
    order = order != 0 ? order : strcmp(a->serial, b->serial);
    return order != 0 ? order : (a->mac > b->mac) - (a->mac < b->mac);
}

MacText mac_format(uint64_t mac)
{
    uint8_t bytes[8];
    store_be64(bytes, mac);
    MacText result = {{0}};
    g_snprintf(result.text, sizeof result.text, "%02x:%02x:%02x:%02x:%02x:%02x", bytes[2], bytes[3],
               bytes[4], bytes[5], bytes[6], bytes[7]);
    return result;
}

bool mac_parse(const char *text, uint64_t *mac)
{
    int n_digits = 0;
    *mac = 0;
    for (; *text != '\0'; text++) {
        if (g_ascii_isxdigit(*text)) {
            *mac = *mac << 4 | (uint64_t)g_ascii_xdigit_value(*text);
            n_digits++;
        } else if (strchr(":-.", *text) == NULL) {
            return false;
        }
    }
    return n_digits == MAC_DIGITS;
}

bool ip_settings_parse(const char *text, IpSettings *ip)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    guint64 prefix = 0;
    *ip = (IpSettings){0};
    if (parts[0] == NULL || !ipv4_parse(parts[0], &ip->address) ||
        (parts[1] != NULL && !g_ascii_string_to_unsigned(parts[1], 10, 1, 31, &prefix, NULL))) {
        return false;
    }
    ip->netmask.bits = ~(UINT32_MAX >> prefix);
    return true;
}
