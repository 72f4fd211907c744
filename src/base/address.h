/* IPv4 addresses. */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint32_t bits; /* host byte order */
} Ipv4;

typedef struct {
    char text[INET_ADDRSTRLEN];
} Ipv4Text;

static inline Ipv4 ipv4_from_in_addr(struct in_addr address)
{
    return (Ipv4){ntohl(address.s_addr)};
}

static inline Ipv4 ipv4_from_sockaddr(const struct sockaddr *address)
{
    struct sockaddr_in copy;
    memcpy(&copy, address, sizeof copy);
    return ipv4_from_in_addr(copy.sin_addr);
}

static inline bool ipv4_parse(const char *text, Ipv4 *address)
{
    struct in_addr parsed = {0};
    bool valid = inet_pton(AF_INET, text, &parsed) == 1;
    *address = ipv4_from_in_addr(parsed);
    return valid;
}

/* For use inside one expression: printf("%s", ipv4_format(address).text). */
static inline Ipv4Text ipv4_format(Ipv4 address)
{
    Ipv4Text result = {{0}};
    struct in_addr raw = {htonl(address.bits)};
    inet_ntop(AF_INET, &raw, result.text, sizeof result.text);
    return result;
}

static inline struct sockaddr_in ipv4_endpoint(Ipv4 address, uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address.bits)}};
}

static inline bool ipv4_is_loopback(Ipv4 address)
{
    return address.bits >> 24 == 127;
}
