/* The socket that --listen names, and who may use it. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

typedef struct {
    GSocket *socket;
    char *token; /* or NULL, which only loopback allows */
    char *url;   /* of the page, with the token if it was made here */
} Listener;

/* `where` is "PORT", "ADDRESS:PORT" or "[IPV6]:PORT"; port 0 is any free one. With no token and an
 * address beyond loopback, it makes one. It starts no thread, and the socket stays in this network
 * namespace when the process leaves it. */
Listener *listener_open(const char *where, const char *token, GError **error);
void listener_free(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)

/* Whether a request may name this host: no other site's name may, though it resolves to us. */
bool listener_answers_to(const Listener *listener, const char *host);
/* `token` may be NULL. */
bool listener_accepts_token(const Listener *listener, const char *token);
