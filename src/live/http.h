/* An HTTP server on a thread of its own, which lets only the listener's users through. What
 * clients can make it hold is bounded, however slowly they send or read. */
#pragma once

#include "live/listener.h"
#include "live/reply.h"

/* Files under this path hold nothing about the rig, and need no token. */
#define HTTP_PUBLIC_PATH "/page/"

typedef struct Http Http;

typedef struct {
    Http *http;
    SoupServerMessage *message;
    const char *path;
    GHashTable *query; /* or NULL */
} HttpRequest;

/* On the server's thread. It calls reply_send or http_defer, and does not wait. */
typedef void (*HttpHandler)(const HttpRequest *request, void *data);

/* Borrows the listener. */
Http *http_new(const Listener *listener, HttpHandler handler, void *data);
/* Waits for deferred replies. */
void http_free(Http *http);

/* NULL if the request has none of that name. */
const char *http_parameter(const HttpRequest *request, const char *name);

typedef struct Deferred Deferred;

/* Leaves the request for http_resume. NULL if too many wait, and then it has been refused. */
Deferred *http_defer(const HttpRequest *request);
/* Any thread. Takes both. */
void http_resume(Deferred *deferred, Reply reply);
