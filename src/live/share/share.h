/* --share: a socket through which other processes subscribe to sets. Each consumer gets a thread,
 * and memory that is its own, so it never holds a frame of a pool. The main thread calls. */
#pragma once

#include "live/share/consumer.h"

typedef struct Share Share;

/* Makes the socket. Consumers may connect from now on, and are answered after share_start.
 * `most_bytes` is for all their memory together; 0 is a quarter of what is free at the start. */
Share *share_new(const char *path, size_t most_bytes, GError **error);
void share_free(Share *share);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Share, share_free)

/* Its quota: how many slots of each pool it needs at that rate. Sets pile up behind one that
 * waits so long for a frame. */
int share_n_sets(Rate rate, int64_t wait_ns);
/* Borrows what the source points to, until share_stop. */
void share_start(Share *share, const ShareSource *source);
/* Consumers get what is left for them, and then the end. */
void share_stop(Share *share);

/* For a source that can wait: how many consumers there are, and whether each would get a set that
 * came now. */
int share_poll(Share *share, bool *all_are_ready);
