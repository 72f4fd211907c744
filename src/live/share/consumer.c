#include "live/share/consumer.h"

#include "base/error.h"
#include "frame/set_feed.h"
#include "live/share/batches.h"
#include "pixels/scale_geometry.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

/* What a socket of the default size takes. The welcome of some 600 cameras is larger. */
enum { USUAL_LARGEST_PACKET_BYTES = 200000 };
#define HELLO_PATIENCE_NS (5 * NS_PER_S)
/* The recorder does not end later than this for a consumer's sake. */
#define LAST_PATIENCE_NS (2 * NS_PER_S)
/* A thread that is this far behind will not catch up, and skips to the newest set. */
#define MOST_BEHIND_NS NS_PER_S
/* So that a flood of requests cannot keep sets waiting in the quota. */
enum { REQUESTS_A_TURN = 2 * SHARE_MOST_BUFFERS };

struct Consumer {
    ConsumerContext *context;
    int number;
    Fd socket;
    Fd wake;
    GThread *thread;
    atomic_bool is_served;
    atomic_bool is_ready; /* for a set that comes after all that its feed has had */
    atomic_bool is_gone;
    SetFeed *feed;

    /* The thread's own. */
    ShareRequest hello;
    Batches batches;
    bool is_lent[SHARE_MOST_BUFFERS];
    bool wants_next;
    bool has_done;
    LiveSet *newest;       /* that it has not got */
    LiveSet *newest_final; /* of that set, if it has come */
    GQueue unjudged;       /* the numbers of the sets that it got, until they are final */
    GQueue outbox;         /* of GBytes, for which the socket had no room */
    int64_t n_delivered;
    int64_t n_skipped; /* since the last that it got */
    int64_t n_all_skipped;
};

static bool send_packet(Fd socket, GBytes *packet, Fd passed)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof passed)];
    } control = {.bytes = {0}};
    struct iovec part = {(void *)g_bytes_get_data(packet, NULL), g_bytes_get_size(packet)};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (passed >= 0) {
        control.header = (struct cmsghdr){CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &passed, sizeof passed);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

static GBytes *new_packet(ShareReply reply, const void *rest, size_t bytes)
{
    GByteArray *packet = g_byte_array_append(g_byte_array_new(), (void *)&reply, sizeof reply);
    return g_byte_array_free_to_bytes(g_byte_array_append(packet, rest, (guint)bytes));
}

void consumer_refuse(Fd socket, const char *reason)
{
    g_autoptr(GBytes) packet =
        new_packet((ShareReply){.kind = REPLY_REFUSAL}, reason, strlen(reason));
    send_packet(socket, packet, -1);
}

static void flush(Consumer *consumer)
{
    while (!g_queue_is_empty(&consumer->outbox) &&
           send_packet(consumer->socket, g_queue_peek_head(&consumer->outbox), -1)) {
        g_bytes_unref(g_queue_pop_head(&consumer->outbox));
    }
}

static void send_statuses(Consumer *consumer, ShareReply reply, const FrameSet *set)
{
    size_t n_cameras = (size_t)set->n_cameras;
    g_autofree RigrecFrame *frames = g_malloc_n(n_cameras, sizeof *frames + sizeof(RigrecFacts));
    RigrecFacts *facts = (RigrecFacts *)(frames + n_cameras);
    size_t camera_bytes = sizeof *frames + (reply.kind == REPLY_SET ? sizeof *facts : 0);
    for (int camera = 0; camera < set->n_cameras; camera++) {
        const SetEntry *entry = &set->entries[camera];
        frames[camera] = (RigrecFrame){entry->has_timestamp ? entry->timestamp.ns : -1,
                                       (int32_t)entry->status, (int32_t)entry->cause};
        facts[camera] = share_facts(&entry->facts);
    }
    reply.number = set->number;
    reply.scheduled_ns = set->scheduled.ns;
    g_queue_push_tail(&consumer->outbox, new_packet(reply, frames, n_cameras * camera_bytes));
    flush(consumer);
}

static void await_news(const Consumer *consumer, short events, int timeout_ms)
{
    struct pollfd items[] = {{consumer->socket, events, 0}, {consumer->wake, POLLIN, 0}};
    poll(items, G_N_ELEMENTS(items), timeout_ms);
    if (items[1].revents != 0) {
        eventfd_read(consumer->wake, &(eventfd_t){0});
    }
}

/* False if none waits. An error is set if it is malformed. Descriptors in it are discarded. */
static bool read_request(Consumer *consumer, ShareRequest *request, GError **error)
{
    uint8_t packet[sizeof *request + 1];
    ssize_t bytes = recv(consumer->socket, packet, sizeof packet, MSG_DONTWAIT);
    consumer->has_done = bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR);
    return bytes > 0 && share_request_decode(packet, (size_t)bytes, request, error);
}

static bool is_owner(Fd socket, GError **error)
{
    struct ucred peer = {0};
    return (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            (peer.uid == geteuid() || peer.uid == 0)) ||
           fail(error, "the socket is for the recorder's own user");
}

static bool await_hello(Consumer *consumer, GError **error)
{
    MonoTime deadline = mono_after(mono_now(), HELLO_PATIENCE_NS);
    while (!read_request(consumer, &consumer->hello, error)) {
        if (*error != NULL || consumer->has_done || consumer->context->is_ending) {
            return false;
        }
        if (mono_now().ns >= deadline.ns) {
            return fail(error, "it did not say what it wants");
        }
        await_news(consumer, POLLIN, (int)(HELLO_PATIENCE_NS / NS_PER_MS));
    }
    return consumer->hello.kind == REQUEST_HELLO || fail(error, "it did not begin with a hello");
}

static bool welcome(Consumer *consumer, GError **error)
{
    ConsumerContext *context = consumer->context;
    const ShareSource *source = &context->source;
    const Batches *batches = &consumer->batches;
    g_auto(Fd) memory = -1;
    /* First, so that the sets that come while its memory is made are kept, or counted. */
    consumer->feed =
        set_feed_new(&(SetFeedConfig){source->stream, source->n_cameras, source->n_sets,
                                      context->quota, consumer->wake, .has_finals = true});
    if (!batches_open(&consumer->batches, context, &consumer->hello, &memory, error)) {
        set_feed_close(consumer->feed);
        return false;
    }
    g_autofree ShareCamera *cameras = g_new0(ShareCamera, source->n_cameras);
    for (int camera = 0; camera < source->n_cameras; camera++) {
        ImageShape shape = batches->options.shapes[camera];
        cameras[camera] = (ShareCamera){"", pixel_format_info(shape.format)->code,
                                        (uint32_t)shape.width, (uint32_t)shape.height,
                                        scale_geometry(&source->cameras[camera].geometry, shape)};
        g_strlcpy(cameras[camera].name, source->cameras[camera].name, SHARE_NAME_BYTES);
    }
    consumer->is_served = true;
    ShareReply reply = {REPLY_WELCOME, .buffer_bytes = batches->buffer_bytes,
                        .memory_bytes = batches->options.bytes};
    g_autoptr(GBytes) packet =
        new_packet(reply, cameras, (size_t)source->n_cameras * sizeof *cameras);
    if (g_bytes_get_size(packet) > USUAL_LARGEST_PACKET_BYTES) {
        (void)setsockopt(consumer->socket, SOL_SOCKET, SO_SNDBUF,
                         &(int){(int)g_bytes_get_size(packet)}, sizeof(int));
    }
    consumer->has_done = !send_packet(consumer->socket, packet, memory);
    return true;
}

static bool read_requests(Consumer *consumer, GError **error)
{
    ShareRequest request;
    for (int i = 0; i < REQUESTS_A_TURN && read_request(consumer, &request, error); i++) {
        if (request.kind == REQUEST_NEXT) {
            consumer->wants_next = true;
        } else if (request.kind == REQUEST_RELEASE && consumer->is_lent[request.buffer]) {
            consumer->is_lent[request.buffer] = false;
        } else {
            return fail(error, "it sent a request out of turn");
        }
    }
    return *error == NULL;
}

/* -1 if it wants no set now, or has no room for one. */
static int find_buffer(const Consumer *consumer)
{
    bool is_wanted = consumer->wants_next || (consumer->hello.flags & SHARE_EVERY_SET);
    for (int buffer = 0; is_wanted && buffer < (int)consumer->hello.n_buffers; buffer++) {
        if (!consumer->is_lent[buffer]) {
            return buffer;
        }
    }
    return -1;
}

static void let_go(Consumer *consumer, LiveSet **set)
{
    if (*set != NULL) {
        set_feed_give_back(consumer->feed, g_steal_pointer(set));
    }
}

static void skip_newest(Consumer *consumer)
{
    consumer->n_skipped += consumer->newest != NULL;
    let_go(consumer, &consumer->newest);
    let_go(consumer, &consumer->newest_final);
}

/* Takes it. */
static void pass_on_final(Consumer *consumer, LiveSet *final)
{
    if (consumer->newest != NULL && consumer->newest->set.number == final->set.number) {
        consumer->newest_final = final;
        return;
    }
    if (!g_queue_is_empty(&consumer->unjudged) &&
        (int64_t)GPOINTER_TO_SIZE(g_queue_peek_head(&consumer->unjudged)) == final->set.number) {
        g_queue_pop_head(&consumer->unjudged);
        send_statuses(consumer, (ShareReply){.kind = REPLY_FINAL}, &final->set);
    }
    let_go(consumer, &final);
}

static void add_times(ShareReply *reply, const ShareSource *source, const LiveSet *set)
{
    PtpTime time = set->set.scheduled;
    if (source->clock != NULL) {
        reply->scheduled_utc_ns = host_clock_to_utc_ns(source->clock, time);
        reply->scheduled_monotonic_ns = host_clock_to_mono(source->clock, time).ns;
    } else {
        reply->scheduled_utc_ns = time.ns != 0 ? utc_table_convert(source->utc, time) : -1;
        reply->scheduled_monotonic_ns = set->received.ns;
    }
}

static bool deliver_newest(Consumer *consumer, GError **error)
{
    int buffer = find_buffer(consumer);
    const LiveSet *set = consumer->newest;
    if (set == NULL || buffer < 0) {
        return true;
    }
    if (!batches_fill(&consumer->batches, buffer, set->frames, error)) {
        return false;
    }
    consumer->is_lent[buffer] = true;
    consumer->wants_next = false;
    ShareReply reply = {REPLY_SET, (uint32_t)buffer, .received_ns = set->received.ns,
                        .n_skipped = consumer->n_skipped};
    add_times(&reply, &consumer->context->source, set);
    send_statuses(consumer, reply, &set->set);
    g_queue_push_tail(&consumer->unjudged, GSIZE_TO_POINTER(set->set.number));
    consumer->n_delivered++;
    consumer->n_all_skipped += consumer->n_skipped;
    consumer->n_skipped = 0;
    let_go(consumer, &consumer->newest);
    if (consumer->newest_final != NULL) {
        pass_on_final(consumer, g_steal_pointer(&consumer->newest_final));
    }
    return true;
}

/* A set waits only while it is the newest, so a consumer that stands still holds back one. */
static bool take_turn(Consumer *consumer, GError **error)
{
    bool wants_every = consumer->hello.flags & SHARE_EVERY_SET;
    for (LiveSet *set = NULL; (set = set_feed_next(consumer->feed, NO_WAIT)) != NULL;) {
        if (set->is_final) {
            pass_on_final(consumer, set);
            continue;
        }
        consumer->is_ready = false;
        skip_newest(consumer);
        consumer->n_skipped += set->n_skipped;
        consumer->newest = set;
        bool is_stale = mono_now().ns - set->received.ns > MOST_BEHIND_NS;
        if (wants_every && !is_stale &&
            !(read_requests(consumer, error) && deliver_newest(consumer, error))) {
            return false;
        }
    }
    if (!read_requests(consumer, error) || !deliver_newest(consumer, error)) {
        return false;
    }
    flush(consumer);
    consumer->is_ready = find_buffer(consumer) >= 0 && g_queue_is_empty(&consumer->outbox);
    return consumer->outbox.length <= SHARE_FINALS_KEPT + SHARE_MOST_BUFFERS ||
           fail(error, "it asks for sets, and does not read them");
}

static void serve(Consumer *consumer, GError **error)
{
    if (!(consumer->hello.flags & SHARE_ON_GPU)) {
        /* Its pixels cost CPU time, which the receivers need more. */
        placement_yield();
    }
    for (;;) {
        bool is_last = consumer->context->is_ending;
        if (!take_turn(consumer, error) || is_last || consumer->has_done) {
            return;
        }
        await_news(consumer, POLLIN | (g_queue_is_empty(&consumer->outbox) ? 0 : POLLOUT), -1);
    }
}

static void send_the_rest(Consumer *consumer)
{
    MonoTime deadline = mono_after(mono_now(), LAST_PATIENCE_NS);
    while (!consumer->has_done && !g_queue_is_empty(&consumer->outbox)) {
        if (mono_now().ns >= deadline.ns) {
            g_warning("consumer %d is too far behind to get its last sets and statuses",
                      consumer->number);
            return;
        }
        mono_sleep_until(mono_after(mono_now(), NS_PER_MS));
        flush(consumer);
    }
}

static void tell_end(const Consumer *consumer, const GError *error)
{
    int64_t n_copies = consumer->batches.counts.to_gpu.n_copies;
    g_autofree char *copies =
        g_strdup_printf("; it had %" PRId64 " frames copied to the GPU", n_copies);
    if (error != NULL) {
        g_warning("consumer %d was sent away: %s", consumer->number, error->message);
        consumer_refuse(consumer->socket, error->message);
    } else if (consumer->feed != NULL) {
        g_message("consumer %d got %" PRId64 " sets and skipped %" PRId64 "%s", consumer->number,
                  consumer->n_delivered, consumer->n_all_skipped,
                  consumer->hello.flags & SHARE_ON_GPU ? copies : "");
    }
}

static void *run_consumer(void *data)
{
    Consumer *consumer = data;
    g_autoptr(GError) error = NULL;
    if (is_owner(consumer->socket, &error) && await_hello(consumer, &error) &&
        welcome(consumer, &error)) {
        serve(consumer, &error);
        consumer->is_served = false;
        skip_newest(consumer);
        set_feed_close(consumer->feed);
        if (error == NULL) {
            send_the_rest(consumer);
        }
    }
    tell_end(consumer, error);
    batches_unmap(&consumer->batches);
    /* Its memory counts until it has let go of it too. */
    if (consumer->feed == NULL || error != NULL) {
        shutdown(consumer->socket, SHUT_RDWR);
    }
    for (struct pollfd hang_up = {.fd = consumer->socket};
         !consumer->context->is_ending && poll(&hang_up, 1, 0) == 0;) {
        await_news(consumer, 0, -1);
    }
    batches_clear(&consumer->batches);
    consumer->is_gone = true;
    return NULL;
}

Consumer *consumer_new(ConsumerContext *context, Fd socket, int number)
{
    Consumer *consumer = g_new(Consumer, 1);
    *consumer = (Consumer){.context = context,
                           .number = number,
                           .socket = socket,
                           .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    /* A recorder that is short of threads or descriptors goes on without it. */
    consumer->thread =
        consumer->wake >= 0 ? g_thread_try_new("consumer", run_consumer, consumer, NULL) : NULL;
    if (consumer->thread == NULL) {
        consumer_refuse(socket, "the recorder is short of threads or file descriptors");
        consumer->is_gone = true;
    }
    return consumer;
}

void consumer_free(Consumer *consumer)
{
    eventfd_write(consumer->wake, 1);
    g_clear_pointer(&consumer->thread, g_thread_join);
    g_clear_pointer(&consumer->feed, set_feed_free);
    g_queue_clear(&consumer->unjudged);
    g_queue_clear_full(&consumer->outbox, (GDestroyNotify)g_bytes_unref);
    fd_close(&consumer->socket);
    fd_close(&consumer->wake);
    g_free(consumer);
}

bool consumer_is_gone(const Consumer *consumer)
{
    return consumer->is_gone;
}

bool consumer_is_served(Consumer *consumer, bool *is_ready)
{
    bool is_served = consumer->is_served;
    /* In this order, since it stops being ready before it gives a set back. */
    *is_ready = is_served && set_feed_is_empty(consumer->feed) && consumer->is_ready;
    return is_served;
}
