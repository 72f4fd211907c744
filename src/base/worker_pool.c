#include "base/worker_pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

struct WorkerPool {
    WorkerPoolConfig config;
    GPtrArray *threads;
    /* One for each job, and at the end for each thread. Before glibc 2.41, signalling a condition
     * can wait until a worker that it woke earlier has run. */
    sem_t calls;
    pthread_mutex_t lock;
    pthread_cond_t job_done;
    GQueue jobs;
    int64_t n_unfinished;
    atomic_int n_workers;
};

/* NULL at the end. */
static void *await_job(WorkerPool *pool)
{
    while (sem_wait(&pool->calls) != 0) {
    }
    pthread_mutex_lock(&pool->lock);
    void *job = g_queue_pop_head(&pool->jobs);
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *work(void *data)
{
    WorkerPool *pool = data;
    if (pool->config.enter != NULL) {
        pool->config.enter(pool->config.data);
    }
    int worker = pool->n_workers++;
    for (void *job = await_job(pool); job != NULL; job = await_job(pool)) {
        pool->config.run(job, worker, pool->config.data);
        g_free(job);
        pthread_mutex_lock(&pool->lock);
        pool->n_unfinished--;
        pthread_mutex_unlock(&pool->lock);
        pthread_cond_broadcast(&pool->job_done);
    }
    return NULL;
}

WorkerPool *worker_pool_new(const WorkerPoolConfig *config, int n_threads)
{
    WorkerPool *pool = g_new(WorkerPool, 1);
    *pool = (WorkerPool){.config = *config,
                         .threads = g_ptr_array_new(),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .job_done = PTHREAD_COND_INITIALIZER};
    sem_init(&pool->calls, 0, 0);
    worker_pool_grow(pool, n_threads);
    return pool;
}

void worker_pool_free(WorkerPool *pool)
{
    for (guint i = 0; i < pool->threads->len; i++) {
        sem_post(&pool->calls);
    }
    for (guint i = 0; i < pool->threads->len; i++) {
        g_thread_join(pool->threads->pdata[i]);
    }
    sem_destroy(&pool->calls);
    g_ptr_array_unref(pool->threads);
    g_free(pool);
}

void worker_pool_grow(WorkerPool *pool, int n_threads)
{
    while ((int)pool->threads->len < n_threads) {
        g_ptr_array_add(pool->threads, g_thread_new(pool->config.name, work, pool));
    }
}

void worker_pool_post(WorkerPool *pool, const void *job)
{
    pthread_mutex_lock(&pool->lock);
    g_queue_push_tail(&pool->jobs, g_memdup2(job, pool->config.job_bytes));
    pool->n_unfinished++;
    pthread_mutex_unlock(&pool->lock);
    sem_post(&pool->calls);
}

int64_t worker_pool_wait(WorkerPool *pool, int64_t n_left, MonoTime deadline)
{
    struct timespec until = timespec_from_ns(deadline.ns);
    pthread_mutex_lock(&pool->lock);
    while (pool->n_unfinished > n_left &&
           pthread_cond_clockwait(&pool->job_done, &pool->lock, CLOCK_MONOTONIC, &until) == 0) {
    }
    n_left = pool->n_unfinished;
    pthread_mutex_unlock(&pool->lock);
    return n_left;
}
