/* Gathering by the caller, or by threads where one would not keep up. */
#include "base/cold_copy.h"
#include "base/worker_pool.h"
#include "pixels/backend.h"

#include <stdatomic.h>

/* Fewer are copied sooner than a thread wakes. */
enum { LEAST_PIECES_A_JOB = 32 };

typedef struct {
    const GatherOptions *options;
    WorkerPool *workers; /* or NULL */
    atomic_int n_jobs[GATHER_PLACES];
} CpuGather;

typedef struct {
    const GatherPiece *pieces;
    int n_pieces;
    int place;
} Job;

static void copy_pieces(void *data, int worker G_GNUC_UNUSED, void *self)
{
    const Job *job = data;
    for (const GatherPiece *piece = job->pieces; piece < job->pieces + job->n_pieces; piece++) {
        if (piece->host != NULL) {
            cold_copy(piece->host, piece->from, piece->bytes);
        }
    }
    cold_copy_end();
    ((CpuGather *)self)->n_jobs[job->place]--;
}

static void enter(void *self)
{
    placement_enter_to_receive(((CpuGather *)self)->options->placement);
}

static void *open_gather(const GatherOptions *options, GError **error G_GNUC_UNUSED)
{
    CpuGather *self = g_new0(CpuGather, 1);
    self->options = options;
    if (options->n_threads > 1) {
        self->workers =
            worker_pool_new(&(WorkerPoolConfig){"gather", sizeof(Job), copy_pieces, self, enter},
                            options->n_threads);
    }
    return self;
}

static void close_gather(void *data)
{
    g_autofree CpuGather *self = data;
    g_clear_pointer(&self->workers, worker_pool_free);
}

static void start(void *data, int place, const GatherPiece *pieces, int n_pieces)
{
    CpuGather *self = data;
    int n_jobs = self->workers != NULL ? n_pieces / LEAST_PIECES_A_JOB : 0;
    n_jobs = MIN(n_jobs, self->options->n_threads);
    self->n_jobs[place] += MAX(n_jobs, 1);
    if (n_jobs == 0) {
        copy_pieces(&(Job){pieces, n_pieces, place}, 0, self);
    }
    for (int job = 0; job < n_jobs; job++) {
        int first = job * n_pieces / n_jobs;
        worker_pool_post(self->workers,
                         &(Job){pieces + first, (job + 1) * n_pieces / n_jobs - first, place});
    }
}

static bool has_ended(void *self, int place, GError **error G_GNUC_UNUSED)
{
    return ((CpuGather *)self)->n_jobs[place] == 0;
}

const GatherOps cpu_gather = {open_gather, close_gather, start, has_ended, .reserve = NULL};
