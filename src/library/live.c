/* The consumer's end of --share. */
#include "base/error.h"
#include "base/worker_pool.h"
#include "frame/geometry.h"
#include "frame/share_protocol.h"
#include "library/camera.h"
#include "library/failure.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { USUAL_QUOTA = 4, USUAL_QUOTA_FOR_EVERY_SET = 16 };
/* Another thread may be about to release a set. If none does, waiting would never end. */
#define FULL_PATIENCE_NS (5 * NS_PER_S)
#define LARGEST_PACKET_BYTES (sizeof(ShareReply) + SHARE_MOST_CAMERAS * sizeof(ShareCamera))

typedef struct {
    RigrecLiveSet set;
    RigrecLive *live;
    uint32_t buffer;
    QueuedWork *readers;  /* once it is released */
    RigrecFrame frames[]; /* and then their facts */
} Delivery;

typedef struct {
    int64_t number;
    RigrecFrame *frames; /* NULL until it is final */
} Final;

/* Counted by reference: the caller has one, and so has each set. */
struct RigrecLive {
    RigrecLiveOptions options;
    pid_t owner; /* a child of fork() shares the socket, and must not speak for its parent */
    Fd socket;
    uint8_t *packet;
    char *refusal;
    bool has_ended;

    int n_cameras; /* 0 until the recorder has answered */
    RigrecCamera *cameras;
    Geometry *geometry; /* by camera */
    GpuMapping mapping; /* with no context in host memory */
    size_t buffer_bytes;

    MonoTime asked;      /* for the next set, or 0 */
    GQueue waiting;      /* of Delivery */
    atomic_int n_held;   /* by the caller */
    int64_t n_delivered; /* the last of them are in the ring */
    int64_t n_final;
    Final finals[SHARE_FINALS_KEPT];
};

static void clear_live(void *data)
{
    RigrecLive *live = data;
    if (live->options.on_gpu) {
        gpu_mapping_clear(&live->mapping);
    } else if (live->mapping.memory != NULL) {
        munmap(live->mapping.memory, live->mapping.bytes);
    }
    fd_close(&live->socket);
    for (int camera = 0; camera < live->n_cameras; camera++) {
        g_free((char *)live->cameras[camera].name);
    }
    for (int i = 0; i < SHARE_FINALS_KEPT; i++) {
        g_free(live->finals[i].frames);
    }
    g_free(live->cameras);
    g_free(live->geometry);
    g_free(live->refusal);
    g_free(live->packet);
}

/* A failure shows as the end, when we read. */
static void tell(const RigrecLive *live, ShareRequest request)
{
    request.version = SHARE_VERSION;
    TEMP_FAILURE_RETRY(send(live->socket, &request, sizeof request, MSG_NOSIGNAL));
}

/* The socket's file appears a moment before the recorder listens. Sets errno. */
static bool connect_to(Fd socket, const struct sockaddr_un *address)
{
    MonoTime deadline = mono_after(mono_now(), NS_PER_S);
    while (connect(socket, (const struct sockaddr *)address, sizeof *address) != 0) {
        if (errno != ECONNREFUSED || mono_now().ns >= deadline.ns) {
            return false;
        }
        mono_sleep_until(mono_after(mono_now(), 5 * NS_PER_MS));
    }
    return true;
}

static bool say_hello(RigrecLive *live, const char *path, GError **error)
{
    RigrecLiveOptions *options = &live->options;
    if (options->quota == 0) {
        options->quota = options->every_set ? USUAL_QUOTA_FOR_EVERY_SET : USUAL_QUOTA;
    }
    ShareRequest hello = {
        .version = SHARE_VERSION,
        .kind = REQUEST_HELLO,
        .flags = (options->rgb ? SHARE_RGB : 0) | (options->rgb == RIGREC_RGB8 ? SHARE_8_BITS : 0) |
                 (options->on_gpu ? SHARE_ON_GPU : 0) | (options->every_set ? SHARE_EVERY_SET : 0),
        .n_buffers = (uint32_t)options->quota,
        .width = (uint32_t)options->width,
        .height = (uint32_t)options->height};
    struct sockaddr_un address;
    if (!share_request_decode(&hello, sizeof hello, &(ShareRequest){0}, error) ||
        !share_address(path, &address, error) ||
        (options->on_gpu && !gpu_id_of(options->gpu, &hello.gpu, error))) {
        return false;
    }
    live->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (!connect_to(live->socket, &address)) {
        return fail(error, "cannot connect to %s: %s; %s", path, g_strerror(errno),
                    errno == EACCES
                        ? "run as the recorder's user"
                        : "first start rigrec record, arm or play with --share and that path");
    }
    tell(live, hello);
    return true;
}

RigrecLive *rigrec_connect(const char *socket, const RigrecLiveOptions *options)
{
    RigrecLive *live = g_atomic_rc_box_new0(RigrecLive);
    live->options = options != NULL ? *options : (RigrecLiveOptions){0};
    live->owner = getpid();
    live->socket = -1;
    live->packet = g_malloc(LARGEST_PACKET_BYTES);
    GError *error = NULL;
    if (!say_hello(live, socket, &error)) {
        g_atomic_rc_box_release_full(live, clear_live);
        library_fail(error);
        return NULL;
    }
    return live;
}

void rigrec_disconnect(RigrecLive *live)
{
    if (live != NULL && live->owner == getpid()) {
        shutdown(live->socket, SHUT_WR);
        g_queue_clear_full(&live->waiting, g_free);
        g_atomic_rc_box_release_full(live, clear_live);
    }
}

static bool map_memory(RigrecLive *live, Fd memory, size_t bytes, GError **error)
{
    if (live->options.on_gpu) {
        return gpu_mapping_import(&live->mapping, live->options.gpu, bytes, memory, error);
    }
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, memory, 0);
    live->mapping = (GpuMapping){mapped != MAP_FAILED ? mapped : NULL, .bytes = bytes};
    return mapped != MAP_FAILED || fail_errno(error, "cannot map the recorder's memory");
}

static bool not_understood(GError **error)
{
    return fail(error, "that socket is no recorder's, or its release is not this library's");
}

static bool read_welcome(RigrecLive *live, const ShareReply *reply, size_t bytes, Fd memory,
                         GError **error)
{
    const ShareCamera *described = (const void *)(reply + 1);
    size_t n_cameras = bytes / sizeof *described;
    size_t set_bytes = 0;
    live->cameras = g_new0(RigrecCamera, n_cameras);
    live->geometry = g_new0(Geometry, n_cameras);
    for (size_t i = 0; i < n_cameras; i++) {
        live->geometry[i] = described[i].geometry;
        geometry_count_terms(&live->geometry[i]);
        ImageShape shape = {.width = (int)MIN(described[i].width, IMAGE_MAX_SIDE),
                            .height = (int)MIN(described[i].height, IMAGE_MAX_SIDE)};
        if (!pixel_format_from_code(described[i].format_code, &shape.format) ||
            pixel_format_is_packed(shape.format)) {
            return not_understood(error);
        }
        live->cameras[live->n_cameras++] =
            library_camera(g_utf8_make_valid(described[i].name,
                                             (gssize)strnlen(described[i].name, SHARE_NAME_BYTES)),
                           shape);
        set_bytes += image_bytes(shape);
    }
    live->buffer_bytes = reply->buffer_bytes;
    return ((n_cameras > 0 && set_bytes <= reply->buffer_bytes &&
             reply->buffer_bytes <= reply->memory_bytes / (size_t)live->options.quota) ||
            not_understood(error)) &&
           map_memory(live, memory, reply->memory_bytes, error);
}

static void read_set(RigrecLive *live, const ShareReply *reply, size_t bytes)
{
    Delivery *delivery = g_malloc(sizeof(Delivery) + bytes);
    memcpy(delivery->frames, reply + 1, bytes);
    delivery->live = live;
    delivery->buffer = reply->buffer;
    delivery->set = (RigrecLiveSet){reply->number,
                                    reply->scheduled_ns,
                                    reply->received_ns,
                                    reply->n_skipped,
                                    delivery->frames,
                                    live->mapping.memory + reply->buffer * live->buffer_bytes,
                                    reply->scheduled_utc_ns,
                                    reply->scheduled_monotonic_ns,
                                    (const RigrecFacts *)(delivery->frames + live->n_cameras)};
    g_queue_push_tail(&live->waiting, delivery);
    Final *final = &live->finals[live->n_delivered++ % SHARE_FINALS_KEPT];
    g_free(final->frames);
    *final = (Final){.number = reply->number};
}

static bool read_reply(RigrecLive *live, size_t packet_bytes, Fd memory, GError **error)
{
    const ShareReply *reply = (const void *)live->packet;
    if (packet_bytes < sizeof *reply) {
        return not_understood(error);
    }
    size_t bytes = packet_bytes - sizeof *reply;
    size_t camera_bytes =
        sizeof(RigrecFrame) + (reply->kind == REPLY_SET ? sizeof(RigrecFacts) : 0);
    bool has_frames = live->n_cameras > 0 && bytes == (size_t)live->n_cameras * camera_bytes;
    if (reply->kind == REPLY_REFUSAL) {
        return fail(error, "the recorder refuses: %.*s", (int)bytes, (const char *)(reply + 1));
    }
    if (reply->kind == REPLY_WELCOME && live->cameras == NULL) {
        return read_welcome(live, reply, bytes, memory, error);
    }
    if (reply->kind == REPLY_SET && has_frames && reply->buffer < (uint32_t)live->options.quota) {
        read_set(live, reply, bytes);
        return true;
    }
    if (reply->kind == REPLY_FINAL && has_frames && live->n_final < live->n_delivered) {
        /* They come in the order of the sets. */
        Final *final = &live->finals[live->n_final++ % SHARE_FINALS_KEPT];
        if (final->number == reply->number) {
            g_free(final->frames);
            final->frames = g_memdup2(reply + 1, bytes);
        }
        return true;
    }
    return not_understood(error);
}

static ssize_t receive(RigrecLive *live, Fd *passed)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof *passed)];
    } control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){live->packet, LARGEST_PACKET_BYTES},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t bytes = recvmsg(live->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (bytes >= 0 && control.header.cmsg_type == SCM_RIGHTS) {
        memcpy(passed, CMSG_DATA(&control.header), sizeof *passed);
    }
    return bytes;
}

static RigrecResult failure(const char *message)
{
    return library_fail(g_error_new_literal(RIGREC_ERROR, RIGREC_ERROR_FAILED, message));
}

/* One packet. RIGREC_DONE says only that the caller should look again. */
static RigrecResult read_packet(RigrecLive *live, MonoTime deadline)
{
    if (live->refusal != NULL) {
        return failure(live->refusal);
    }
    if (live->has_ended) {
        return RIGREC_ENDED;
    }
    g_auto(Fd) passed = -1;
    ssize_t bytes = receive(live, &passed);
    if (bytes < 0 && errno == EAGAIN) {
        int64_t left_ns = deadline.ns - mono_now().ns;
        if (left_ns <= 0) {
            return RIGREC_TIMEOUT;
        }
        struct timespec timeout = timespec_from_ns(left_ns);
        ppoll(&(struct pollfd){live->socket, POLLIN, 0}, 1, &timeout, NULL);
        return RIGREC_DONE;
    }
    /* A reset says that the recorder left requests unread. What it sent before is still to come. */
    live->has_ended = bytes == 0 || (bytes < 0 && errno != ECONNRESET && errno != EINTR);
    g_autoptr(GError) error = NULL;
    if (bytes > 0 && !read_reply(live, (size_t)bytes, passed, &error)) {
        live->refusal = g_strdup(error->message);
    }
    return RIGREC_DONE;
}

static MonoTime deadline_in(int timeout_ms)
{
    return timeout_ms < 0 ? FOREVER : mono_after(mono_now(), timeout_ms * NS_PER_MS);
}

RigrecResult rigrec_live_wait(RigrecLive *live, int timeout_ms)
{
    if (live->owner != getpid()) {
        return failure("this connection is the parent process's; connect again after fork()");
    }
    MonoTime deadline = deadline_in(timeout_ms);
    RigrecResult result = RIGREC_DONE;
    while (result == RIGREC_DONE && live->mapping.memory == NULL) {
        result = read_packet(live, deadline);
    }
    return result == RIGREC_ENDED ? failure("the recorder ended before it had a set to share")
                                  : result;
}

int rigrec_live_n_cameras(const RigrecLive *live)
{
    return live->n_cameras;
}

const RigrecCamera *rigrec_live_camera(const RigrecLive *live, int camera)
{
    return camera >= 0 && camera < live->n_cameras ? &live->cameras[camera] : NULL;
}

const RigrecGeometry *rigrec_live_geometry(const RigrecLive *live, int camera)
{
    bool has_one =
        rigrec_live_camera(live, camera) != NULL && geometry_is_known(&live->geometry[camera]);
    return has_one ? &live->geometry[camera] : NULL;
}

RigrecResult rigrec_live_next(RigrecLive *live, int timeout_ms, const RigrecLiveSet **set)
{
    MonoTime deadline = deadline_in(timeout_ms);
    RigrecResult result = rigrec_live_wait(live, timeout_ms);
    if (result == RIGREC_DONE && live->asked.ns == 0) {
        live->asked = mono_now();
        if (!live->options.every_set) {
            tell(live, (ShareRequest){.kind = REQUEST_NEXT});
        }
    }
    while (result == RIGREC_DONE && g_queue_is_empty(&live->waiting)) {
        if (live->n_held >= live->options.quota &&
            mono_now().ns > live->asked.ns + FULL_PATIENCE_NS) {
            return failure(
                "every set of the quota is still held; let go of one, or ask for a larger quota");
        }
        MonoTime turn = mono_after(mono_now(), FULL_PATIENCE_NS);
        result = read_packet(live, (MonoTime){MIN(deadline.ns, turn.ns)});
        result = result == RIGREC_TIMEOUT && turn.ns < deadline.ns ? RIGREC_DONE : result;
    }
    /* The socket holds less than a large quota, and the recorder may end before our next call. */
    while (result == RIGREC_DONE && live->options.every_set && live->refusal == NULL &&
           read_packet(live, NO_WAIT) == RIGREC_DONE) {
    }
    if (result == RIGREC_DONE) {
        *set = &((Delivery *)g_queue_pop_head(&live->waiting))->set;
        live->asked.ns = 0;
        live->n_held++;
        g_atomic_rc_box_acquire(live);
    }
    return result;
}

static void give_back(void *job, int worker G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    g_autofree Delivery *delivery = *(Delivery **)job;
    RigrecLive *live = delivery->live;
    if (live->options.on_gpu) {
        gpu_mapping_await_work(&live->mapping, delivery->readers);
    }
    tell(live, (ShareRequest){.kind = REQUEST_RELEASE, .buffer = delivery->buffer});
    g_atomic_rc_box_release_full(live, clear_live);
}

static WorkerPool *releaser;
static pid_t releaser_owner;

/* The driver must not be unloaded under that thread. */
static void await_releaser(void)
{
    if (releaser_owner == getpid()) {
        worker_pool_wait(releaser, 0, mono_after(mono_now(), FULL_PATIENCE_NS));
    }
}

static void start_releaser(void)
{
    releaser = worker_pool_new(
        &(WorkerPoolConfig){"rigrec-release", sizeof(Delivery *), .run = give_back}, 1);
    releaser_owner = getpid();
    (void)atexit(await_releaser);
}

void rigrec_live_release(const RigrecLiveSet *set)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Delivery *delivery = (Delivery *)set;
    if (delivery == NULL || delivery->live->owner != getpid()) {
        return;
    }
    delivery->live->n_held--;
    /* We cannot know on which streams it is read, so a thread waits for them all. */
    if (delivery->live->options.on_gpu) {
        delivery->readers = gpu_mapping_note_work(&delivery->live->mapping);
        pthread_once(&once, start_releaser);
        worker_pool_post(releaser, (const void *)&delivery);
    } else {
        give_back((void *)&delivery, 0, NULL);
    }
}

RigrecResult rigrec_live_final(RigrecLive *live, int64_t number, int timeout_ms,
                               RigrecFrame *frames)
{
    MonoTime deadline = deadline_in(timeout_ms);
    const Final *final = NULL;
    for (int64_t i = live->n_delivered - 1;
         final == NULL && i >= MAX(live->n_delivered - SHARE_FINALS_KEPT, 0); i--) {
        final = live->finals[i % SHARE_FINALS_KEPT].number == number
                    ? &live->finals[i % SHARE_FINALS_KEPT]
                    : NULL;
    }
    RigrecResult result = rigrec_live_wait(live, timeout_ms);
    while (result == RIGREC_DONE && final != NULL && final->number == number &&
           final->frames == NULL) {
        result = read_packet(live, deadline);
    }
    if (final == NULL || final->number != number) {
        return failure("that is not one of the last sets that this connection got");
    }
    if (result == RIGREC_DONE) {
        memcpy(frames, final->frames, (size_t)live->n_cameras * sizeof *frames);
    }
    return result;
}
