#include "base/parallel.h"
#include "base/worker_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static bool note_thread(int index G_GNUC_UNUSED, void *thread, GError **error G_GNUC_UNUSED)
{
    *(pid_t *)thread = gettid();
    return true;
}

static void *run_twice(void *unused)
{
    pid_t threads[2];
    parallel_run(1, 1, note_thread, &threads[0], NULL);
    parallel_run(1, 1, note_thread, &threads[1], NULL);
    g_assert_cmpint(threads[0], ==, threads[1]);
    return unused;
}

static void test_threads_are_used_again(void)
{
    g_thread_join(g_thread_new("caller", run_twice, NULL));
}

static bool check_and_pin(int index G_GNUC_UNUSED, void *callers, GError **error G_GNUC_UNUSED)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    g_assert_true(CPU_EQUAL(&cpus, (cpu_set_t *)callers));
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

static void test_a_task_that_pins_itself_pins_no_other(void)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    g_assert_true(parallel_run(20, 2, check_and_pin, &cpus, NULL));
}

static bool count(int index G_GNUC_UNUSED, void *n_done, GError **error G_GNUC_UNUSED)
{
    ++*(atomic_int *)n_done;
    return true;
}

static bool run_inner(int index G_GNUC_UNUSED, void *n_done, GError **error)
{
    return parallel_run(5, 3, count, n_done, error);
}

static void test_a_task_may_run_tasks(void)
{
    atomic_int n_done = 0;
    g_assert_true(parallel_run(0, 4, run_inner, &n_done, NULL));
    g_assert_true(parallel_run(8, 4, run_inner, &n_done, NULL));
    g_assert_cmpint(n_done, ==, 40);
}

enum { N_WORKERS = 2 };

static pthread_t workers[N_WORKERS];
static atomic_int n_entered, n_held;
static atomic_bool is_holding;

static void note_worker(void *data G_GNUC_UNUSED)
{
    static atomic_int next;
    workers[next++] = pthread_self();
    n_entered++;
}

static void do_nothing(void *job G_GNUC_UNUSED, int worker G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

static void hold(int number G_GNUC_UNUSED)
{
    for (n_held++; is_holding;) {
        sched_yield();
    }
}

/* As on a busy host, where workers of low priority get no CPU. */
static void test_posting_waits_for_no_worker(void)
{
    WorkerPool *pool = worker_pool_new(
        &(WorkerPoolConfig){"worker", 1, do_nothing, .enter = note_worker}, N_WORKERS);
    do {
        g_usleep(G_USEC_PER_SEC / 5);
    } while (n_entered < N_WORKERS);
    worker_pool_post(pool, ""); /* so that one has slept for longer than the other */
    worker_pool_wait(pool, 0, FOREVER);
    g_usleep(G_USEC_PER_SEC / 5);

    is_holding = true;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold}, NULL);
    for (int i = 0; i < N_WORKERS; i++) {
        pthread_kill(workers[i], SIGUSR1);
    }
    while (n_held < N_WORKERS) {
        g_thread_yield();
    }
    alarm(20);
    for (int i = 0; i < 10; i++) {
        worker_pool_post(pool, "");
    }
    g_assert_cmpint(worker_pool_wait(pool, 0, mono_now()), ==, 10);
    is_holding = false;
    g_assert_cmpint(worker_pool_wait(pool, 0, FOREVER), ==, 0);
    worker_pool_free(pool);
    alarm(0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/parallel/reuse", test_threads_are_used_again);
    g_test_add_func("/parallel/pinning", test_a_task_that_pins_itself_pins_no_other);
    g_test_add_func("/parallel/nested", test_a_task_may_run_tasks);
    g_test_add_func("/parallel/held-workers", test_posting_waits_for_no_worker);
    return g_test_run();
}
