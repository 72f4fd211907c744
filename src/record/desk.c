#include "record/desk_back.h"

#include "base/error.h"

#include <pthread.h>

/* On the stack of whoever waits for the answer. */
typedef struct {
    Order order;
    MonoTime given;
    bool answered;
    GError *failure;
} Ticket;

struct Desk {
    const Rig *rig;
    bool armed;
    SessionWatcher watcher; /* or NULL */
    void *watcher_data;

    pthread_mutex_t lock;
    pthread_cond_t answered;
    Health *health;
    GPtrArray *takes; /* of FinishedTake */
    GQueue tickets;
};

static void finished_take_free(void *data)
{
    FinishedTake *take = data;
    g_free(take->dir);
    take_summary_clear(&take->summary);
    g_clear_error(&take->failure);
    g_free(take);
}

bool finished_take_is_good(const FinishedTake *take)
{
    return take->failure == NULL && take->has_summary && take_summary_is_good(&take->summary);
}

static size_t health_bytes(int n_cameras)
{
    return sizeof(Health) + (size_t)n_cameras * sizeof(CameraHealth);
}

Health *health_new(const Rig *rig)
{
    Health *health = g_malloc0(health_bytes(rig->n_cameras));
    health->fps = rate_fps(rig->fps);
    health->skew_ns = -1;
    health->disk_left_s = -1;
    health->n_cameras = rig->n_cameras;
    for (int camera = 0; camera < rig->n_cameras; camera++) {
        health->cameras[camera].name = rig->cameras[camera].name;
    }
    return health;
}

Health *health_copy(const Health *health)
{
    return g_memdup2(health, health_bytes(health->n_cameras));
}

Desk *desk_new(const Rig *rig, bool armed)
{
    Desk *desk = g_new0(Desk, 1);
    desk->rig = rig;
    desk->armed = armed;
    desk->takes = g_ptr_array_new_with_free_func(finished_take_free);
    pthread_mutex_init(&desk->lock, NULL);
    pthread_cond_init(&desk->answered, NULL);
    desk->health = health_new(rig);
    return desk;
}

void desk_free(Desk *desk)
{
    g_ptr_array_unref(desk->takes);
    g_free(desk->health);
    pthread_cond_destroy(&desk->answered);
    pthread_mutex_destroy(&desk->lock);
    g_free(desk);
}

void desk_watch_session(Desk *desk, SessionWatcher watcher, void *data)
{
    desk->watcher = watcher;
    desk->watcher_data = data;
}

void desk_show_session(Desk *desk, Session *session)
{
    if (desk->watcher != NULL) {
        desk->watcher(session, desk->watcher_data);
    }
}

void desk_publish(Desk *desk, Health *health)
{
    pthread_mutex_lock(&desk->lock);
    g_free(desk->health);
    desk->health = health;
    pthread_mutex_unlock(&desk->lock);
}

Health *desk_health(Desk *desk)
{
    pthread_mutex_lock(&desk->lock);
    Health *health = health_copy(desk->health);
    health->n_finished_takes = (int)desk->takes->len;
    pthread_mutex_unlock(&desk->lock);
    health->armed = desk->armed;
    return health;
}

const char *desk_state_name(DeskState state)
{
    static const char *const names[] = {"starting", "armed", "recording", "finishing", "ended"};
    return names[state];
}

void desk_add_take(Desk *desk, FinishedTake *take)
{
    pthread_mutex_lock(&desk->lock);
    g_ptr_array_add(desk->takes, take);
    pthread_mutex_unlock(&desk->lock);
}

const FinishedTake *desk_finished_take(Desk *desk, int place)
{
    pthread_mutex_lock(&desk->lock);
    const FinishedTake *take = (guint)place < desk->takes->len ? desk->takes->pdata[place] : NULL;
    pthread_mutex_unlock(&desk->lock);
    return take;
}

static bool is_plain_text(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL)) {
        return false;
    }
    while (*text != '\0' && !g_unichar_iscntrl(g_utf8_get_char(text))) {
        text = g_utf8_next_char(text);
    }
    return *text == '\0';
}

static bool check_order(const Desk *desk, const Order *order, GError **error)
{
    if (!desk->armed && order->kind != ORDER_STOP && order->kind != ORDER_MARK) {
        return fail(error, "'rigrec record' makes one take, with the rig file's settings; use "
                           "'rigrec arm' for more");
    }
    if (order->text != NULL && !is_plain_text(order->text)) {
        return fail_usage(error, "a name or label is one line of UTF-8 text");
    }
    if (order->kind == ORDER_MARK && order->text != NULL &&
        strlen(order->text) > MARKER_LABEL_BYTES) {
        return fail_usage(error, "a marker's label has at most %d bytes", MARKER_LABEL_BYTES);
    }
    if (order->kind != ORDER_ADJUST) {
        return true;
    }
    if (order->adjustment.camera < ALL_CAMERAS ||
        order->adjustment.camera >= desk->rig->n_cameras) {
        return fail_usage(error, "the rig has no such camera");
    }
    return order->adjustment.exposure_us.given || order->adjustment.gain_db.given ||
           fail_usage(error, "give an exposure, a gain or both");
}

static void refuse(Ticket *ticket, const char *why)
{
    error_set(&ticket->failure, RIGREC_ERROR_FAILED, "%s", why);
    ticket->answered = true;
}

bool desk_order(Desk *desk, Order *order, GError **error)
{
    if (!check_order(desk, order, error)) {
        return false;
    }
    Ticket ticket = {.order = *order};
    pthread_mutex_lock(&desk->lock);
    ticket.given = mono_now();
    if (desk->health->state == DESK_STARTING) {
        refuse(&ticket, "the cameras are not ready yet; try again in a moment");
    } else if (desk->health->state == DESK_ENDED) {
        refuse(&ticket, "the recorder has ended");
    } else {
        g_queue_push_tail(&desk->tickets, &ticket);
    }
    while (!ticket.answered) {
        pthread_cond_wait(&desk->answered, &desk->lock);
    }
    pthread_mutex_unlock(&desk->lock);
    *order = ticket.order;
    if (ticket.failure != NULL) {
        g_propagate_error(error, ticket.failure);
    }
    return ticket.failure == NULL;
}

Order *desk_next_order(Desk *desk, MonoTime *given)
{
    pthread_mutex_lock(&desk->lock);
    Ticket *ticket = g_queue_pop_head(&desk->tickets);
    pthread_mutex_unlock(&desk->lock);
    if (ticket == NULL) {
        return NULL;
    }
    *given = ticket->given;
    return &ticket->order;
}

void desk_answer(Desk *desk, Order *order, GError *failure)
{
    Ticket *ticket = (Ticket *)order;
    pthread_mutex_lock(&desk->lock);
    ticket->failure = failure;
    ticket->answered = true;
    pthread_cond_broadcast(&desk->answered);
    pthread_mutex_unlock(&desk->lock);
}

void desk_close(Desk *desk)
{
    pthread_mutex_lock(&desk->lock);
    desk->health->state = DESK_ENDED;
    while (!g_queue_is_empty(&desk->tickets)) {
        refuse(g_queue_pop_head(&desk->tickets), "the recorder has ended");
    }
    pthread_cond_broadcast(&desk->answered);
    pthread_mutex_unlock(&desk->lock);
}
