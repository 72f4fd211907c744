#include "base/parallel.h"

#include <stdatomic.h>

enum { MAX_ERROR_LINES = 24 };

typedef struct {
    ParallelTask task;
    void *data;
    int n_tasks;
    atomic_int next;
    GError **errors;
} Work;

static void *run_tasks(void *data)
{
    Work *work = data;
    for (int index = work->next++; index < work->n_tasks; index = work->next++) {
        bool done = work->task(index, work->data, &work->errors[index]);
        g_assert(done == (work->errors[index] == NULL));
    }
    return NULL;
}

static bool merge_errors(GError **errors, int n_errors, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    GError first = {0};
    int n_failed = 0;
    for (int i = 0; i < n_errors; i++) {
        if (errors[i] == NULL) {
            continue;
        }
        if (n_failed == 0) {
            first = *errors[i];
        }
        if (n_failed++ < MAX_ERROR_LINES) {
            g_string_append_printf(lines, "%s%s", lines->len > 0 ? "\n" : "", errors[i]->message);
        }
        g_error_free(errors[i]);
    }
    if (n_failed > MAX_ERROR_LINES) {
        g_string_append_printf(lines, "\n... and %d more", n_failed - MAX_ERROR_LINES);
    }
    if (n_failed > 0) {
        g_set_error_literal(error, first.domain, first.code, lines->str);
    }
    return n_failed == 0;
}

bool parallel_run(int n_tasks, int n_threads, ParallelTask task, void *data, GError **error)
{
    g_autofree GError **errors = g_new0(GError *, n_tasks);
    Work work = {.task = task, .data = data, .n_tasks = n_tasks, .errors = errors};
    n_threads = MIN(n_threads, n_tasks);
    g_autofree GThread **threads = g_new0(GThread *, n_threads);
    for (int i = 0; i < n_threads; i++) {
        threads[i] = g_thread_new("task", run_tasks, &work);
    }
    for (int i = 0; i < n_threads; i++) {
        g_thread_join(threads[i]);
    }
    return merge_errors(errors, n_tasks, error);
}
