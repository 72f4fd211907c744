#include "live/listener.h"

#include "base/error.h"

#include <stdint.h>
#include <string.h>
#include <sys/random.h>

enum { TOKEN_RANDOM_BYTES = 12, SHORTEST_TOKEN = 16, LONGEST_TOKEN = 256, BACKLOG = 128 };
/* They need no escaping in a URL or a header. */
#define TOKEN_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._~"

/* Nothing is looked up: a name server must not be able to open the rig to a network. */
static GSocketAddress *parse_address(const char *where, GError **error)
{
    const char *colon = strrchr(where, ':');
    g_autofree char *host = g_strndup(where, colon != NULL ? (size_t)(colon - where) : 0);
    const char *address = host[0] == '\0' || g_str_equal(host, "localhost") ? "127.0.0.1" : host;
    bool bracketed = host[0] == '[' && g_str_has_suffix(host, "]");
    if (bracketed) {
        host[strlen(host) - 1] = '\0';
        address = host + 1;
    }
    g_autoptr(GInetAddress) parsed = g_inet_address_new_from_string(address);
    guint64 port = 0;
    if (parsed == NULL || bracketed != (strchr(address, ':') != NULL) ||
        !g_ascii_string_to_unsigned(colon != NULL ? colon + 1 : where, 10, 0, G_MAXUINT16, &port,
                                    NULL)) {
        error_set(error, RIGREC_ERROR_USAGE,
                  "--listen takes a port, or an IP address of this host and a port, such as 8080 "
                  "or 192.168.1.5:8080, not '%s'",
                  where);
        return NULL;
    }
    return g_inet_socket_address_new(parsed, (guint16)port);
}

static bool check_token(const char *token, GError **error)
{
    size_t length = strlen(token);
    return (length >= SHORTEST_TOKEN && length <= LONGEST_TOKEN &&
            strspn(token, TOKEN_CHARACTERS) == length) ||
           fail_usage(error,
                      "RIGREC_TOKEN must have %d to %d letters, digits or any of - . _ ~; "
                      "'openssl rand -hex 16' makes one",
                      SHORTEST_TOKEN, LONGEST_TOKEN);
}

static char *make_token(GError **error)
{
    uint8_t bytes[TOKEN_RANDOM_BYTES];
    if (getentropy(bytes, sizeof bytes) != 0) {
        error_set_errno(error, "cannot make a token");
        return NULL;
    }
    GString *token = g_string_new(NULL);
    for (size_t i = 0; i < sizeof bytes; i++) {
        g_string_append_printf(token, "%02x", bytes[i]);
    }
    return g_string_free(token, FALSE);
}

static GSocket *bind_socket(GSocketAddress *address, GError **error)
{
    g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(address),
                                             G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
    if (socket == NULL) {
        return NULL;
    }
    g_socket_set_blocking(socket, FALSE);
    g_socket_set_listen_backlog(socket, BACKLOG);
    return g_socket_bind(socket, address, TRUE, error) && g_socket_listen(socket, error)
               ? g_steal_pointer(&socket)
               : NULL;
}

static char *page_url(GSocket *socket, GInetAddress *host, const char *token)
{
    g_autoptr(GSocketAddress) bound = g_socket_get_local_address(socket, NULL);
    g_autofree char *address = g_inet_address_to_string(host);
    g_autofree char *query = token != NULL ? g_strconcat("token=", token, NULL) : NULL;
    return g_uri_join(G_URI_FLAGS_NONE, "http", NULL,
                      g_inet_address_get_is_any(host) ? g_get_host_name() : address,
                      g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)), "/", query,
                      NULL);
}

Listener *listener_open(const char *where, const char *token, GError **error)
{
    g_autoptr(GSocketAddress) address = parse_address(where, error);
    if (address == NULL || (token != NULL && !check_token(token, error))) {
        return NULL;
    }
    g_autoptr(Listener) listener = g_new0(Listener, 1);
    GInetAddress *host = g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(address));
    bool makes_token = token == NULL && !g_inet_address_get_is_loopback(host);
    listener->token = makes_token ? make_token(error) : g_strdup(token);
    if (makes_token && listener->token == NULL) {
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    listener->socket = bind_socket(address, &cause);
    if (listener->socket == NULL) {
        error_set(error, RIGREC_ERROR_FAILED,
                  "cannot listen: %s; give --listen a free port and an address of this host",
                  cause->message);
        return NULL;
    }
    listener->url = page_url(listener->socket, host, makes_token ? listener->token : NULL);
    return g_steal_pointer(&listener);
}

void listener_free(Listener *listener)
{
    g_clear_object(&listener->socket);
    g_free(listener->token);
    g_free(listener->url);
    g_free(listener);
}

bool listener_answers_to(const Listener *listener, const char *host)
{
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    if (address != NULL) {
        return listener->token != NULL || g_inet_address_get_is_loopback(address);
    }
    /* Anybody can own a domain with our name in front, so that counts only with the token. */
    const char *own = g_get_host_name();
    size_t length = strcspn(own, ".");
    return g_ascii_strcasecmp(host, "localhost") == 0 ||
           (listener->token != NULL && strcspn(host, ".") == length &&
            g_ascii_strncasecmp(host, own, length) == 0);
}

bool listener_accepts_token(const Listener *listener, const char *token)
{
    if (listener->token == NULL || token == NULL) {
        return listener->token == NULL;
    }
    /* Comparing digests takes a time that says nothing about the token. */
    g_autofree char *wanted = g_compute_checksum_for_string(G_CHECKSUM_SHA256, listener->token, -1);
    g_autofree char *given = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    return g_str_equal(wanted, given);
}
