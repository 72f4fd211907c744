#include "live/share/share.h"

#include "base/error.h"
#include "base/free_memory.h"
#include "sync/schedule.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Sets come in bursts after a stall, and a consumer of every set must not lose them to that. */
#define BURST_NS (250 * NS_PER_MS)
enum { LEAST_SETS = 12, MOST_CONSUMERS = 64, TIDY_MS = 50 };

struct Share {
    char *path;
    Fd listener;
    ConsumerContext context;
    GThread *thread;
    pthread_mutex_t lock;
    GPtrArray *consumers;
};

static Fd new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* A recorder that was killed leaves its socket behind. */
static bool clear_path(const struct sockaddr_un *address, GError **error)
{
    const char *path = address->sun_path;
    struct stat facts = {0};
    if (lstat(path, &facts) != 0) {
        return true;
    }
    g_auto(Fd) probe = new_socket();
    bool is_dead = S_ISSOCK(facts.st_mode) &&
                   connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                   errno == ECONNREFUSED;
    return (is_dead && unlink(path) == 0) ||
           fail(error, "%s %s; give --share another path", path,
                S_ISSOCK(facts.st_mode) ? "is another program's socket"
                                        : "exists, and is no socket");
}

Share *share_new(const char *path, size_t most_bytes, GError **error)
{
    struct sockaddr_un address;
    if (!share_address(path, &address, error) || !clear_path(&address, error)) {
        return NULL;
    }
    g_auto(Fd) listener = new_socket();
    /* The file gets the socket's mode, so it is never open to others. */
    if (listener < 0 || fchmod(listener, S_IRUSR | S_IWUSR) != 0 ||
        bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, MOST_CONSUMERS) != 0) {
        error_set_errno(error, "cannot make the socket %s", path);
        return NULL;
    }
    Share *share = g_new(Share, 1);
    *share = (Share){.path = g_strdup(path),
                     .listener = fd_steal(&listener),
                     .context.most_bytes = most_bytes,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .consumers = g_ptr_array_new()};
    return share;
}

void share_free(Share *share)
{
    unlink(share->path);
    fd_close(&share->listener);
    g_ptr_array_unref(share->consumers);
    g_free(share->path);
    g_free(share);
}

int share_n_sets(Rate rate, int64_t wait_ns)
{
    /* More come during the exposure and readout, and while the pile is handed out. */
    int64_t n_sets = sets_in_duration(rate, MAX(wait_ns + wait_ns / 8, BURST_NS)) + 3;
    return (int)CLAMP(n_sets, LEAST_SETS, SHARE_MOST_BUFFERS);
}

static void clear_away(Share *share, bool all)
{
    for (guint i = share->consumers->len; i-- > 0;) {
        if (all || consumer_is_gone(share->consumers->pdata[i])) {
            pthread_mutex_lock(&share->lock);
            Consumer *consumer = g_ptr_array_steal_index(share->consumers, i);
            pthread_mutex_unlock(&share->lock);
            consumer_free(consumer);
        }
    }
}

static void *accept_consumers(void *data)
{
    Share *share = data;
    for (int number = 1; !share->context.is_ending;) {
        Fd socket = accept4(share->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        /* With no descriptor left, the listener would stay readable. */
        struct pollfd listener = {socket < 0 && errno == EAGAIN ? share->listener : -1, POLLIN, 0};
        clear_away(share, false);
        if (socket < 0) {
            poll(&listener, 1, TIDY_MS);
        } else if (share->consumers->len >= MOST_CONSUMERS) {
            consumer_refuse(socket, "the recorder has as many consumers as it takes");
            fd_close(&socket);
        } else {
            Consumer *consumer = consumer_new(&share->context, socket, number++);
            pthread_mutex_lock(&share->lock);
            g_ptr_array_add(share->consumers, consumer);
            pthread_mutex_unlock(&share->lock);
        }
    }
    return NULL;
}

void share_start(Share *share, const ShareSource *source)
{
    ConsumerContext *context = &share->context;
    context->source = *source;
    context->quota = quota_new(source->n_cameras, source->n_pool_slots, source->n_sets);
    context->most_bytes =
        context->most_bytes > 0 ? context->most_bytes : memory_available_bytes() / 4;
    share->thread = g_thread_new("share", accept_consumers, share);
}

void share_stop(Share *share)
{
    share->context.is_ending = true;
    g_thread_join(share->thread);
    clear_away(share, true);
    quota_free(share->context.quota);
}

int share_poll(Share *share, bool *all_are_ready)
{
    int n_served = 0;
    *all_are_ready = true;
    pthread_mutex_lock(&share->lock);
    for (guint i = 0; i < share->consumers->len; i++) {
        bool is_ready = false;
        if (consumer_is_served(share->consumers->pdata[i], &is_ready)) {
            n_served++;
            *all_are_ready = *all_are_ready && is_ready;
        }
    }
    pthread_mutex_unlock(&share->lock);
    return n_served;
}
