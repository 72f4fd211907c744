#include "debayer/team.h"

#include <pthread.h>

enum {
    /* About 0.1 ms of work: far more than a wake-up costs, and little for the others to wait for
     * when its thread loses the CPU. */
    BAND_PIXELS = 1 << 18,
};

typedef struct {
    ImageShape shape;
    const Colour *colour;
    const uint8_t *mosaic;
    uint8_t *rgb;
} Job;

struct DebayerTeam {
    const DebayerOps *ops;
    const Placement *placement;
    bool background;

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_cond_t is_done;
    Job job;
    int next_row;    /* the first that no thread has taken */
    int n_rows_left; /* taken or not */
    bool closing;

    int n_threads;
    GThread *threads[];
};

/* With the lock held, which it drops while it works. */
static void do_next_band(DebayerTeam *team)
{
    Job job = team->job;
    int top = team->next_row;
    int bottom = MIN(top + BAND_PIXELS / job.shape.width, job.shape.height);
    team->next_row = bottom;
    pthread_mutex_unlock(&team->lock);
    colour_debayer_rows(team->ops, job.colour, job.shape, top, bottom, job.mosaic, job.rgb);
    pthread_mutex_lock(&team->lock);
    team->n_rows_left -= bottom - top;
    if (team->n_rows_left == 0) {
        pthread_cond_signal(&team->is_done);
    }
}

static void *run_member(void *data)
{
    DebayerTeam *team = data;
    if (team->placement != NULL) {
        placement_enter(team->placement);
    }
    if (team->background) {
        placement_yield();
    }
    pthread_mutex_lock(&team->lock);
    while (!team->closing) {
        if (team->next_row < team->job.shape.height) {
            do_next_band(team);
        } else {
            pthread_cond_wait(&team->has_work, &team->lock);
        }
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

DebayerTeam *debayer_team_new(int n_threads, const Placement *placement, bool background)
{
    g_assert(n_threads > 0);
    DebayerTeam *team = g_malloc0(sizeof(DebayerTeam) + (size_t)n_threads * sizeof(GThread *));
    team->ops = debayer_fastest();
    team->placement = placement;
    team->background = background;
    team->n_threads = n_threads;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->has_work, NULL);
    pthread_cond_init(&team->is_done, NULL);
    for (int i = 0; i < n_threads; i++) {
        team->threads[i] = g_thread_new("debayer", run_member, team);
    }
    return team;
}

static void lock_when_idle(DebayerTeam *team)
{
    pthread_mutex_lock(&team->lock);
    while (team->n_rows_left > 0) {
        pthread_cond_wait(&team->is_done, &team->lock);
    }
}

void debayer_team_free(DebayerTeam *team)
{
    lock_when_idle(team);
    team->closing = true;
    pthread_cond_broadcast(&team->has_work);
    pthread_mutex_unlock(&team->lock);
    for (int i = 0; i < team->n_threads; i++) {
        g_thread_join(team->threads[i]);
    }
    pthread_mutex_destroy(&team->lock);
    pthread_cond_destroy(&team->has_work);
    pthread_cond_destroy(&team->is_done);
    g_free(team);
}

int debayer_team_size(size_t n_pixels, int n_cpus)
{
    int n_bands = (int)(n_pixels / BAND_PIXELS);
    return MAX(MIN(n_bands, n_cpus), 1);
}

void debayer_team_start(DebayerTeam *team, ImageShape shape, const Colour *colour,
                        const uint8_t *mosaic, uint8_t *rgb)
{
    lock_when_idle(team);
    team->job.shape = shape;
    team->job.colour = colour;
    team->job.mosaic = mosaic;
    team->job.rgb = rgb;
    team->next_row = 0;
    team->n_rows_left = shape.height;
    pthread_mutex_unlock(&team->lock);
    pthread_cond_broadcast(&team->has_work);
}

void debayer_team_wait(DebayerTeam *team)
{
    lock_when_idle(team);
    pthread_mutex_unlock(&team->lock);
}
