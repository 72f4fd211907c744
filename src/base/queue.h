/* A queue of pointers between threads. Its room is allocated once. Any thread may call. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Queue Queue;

Queue *queue_new(size_t capacity);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* Waits while the queue is full. The item is not NULL. */
void queue_push(Queue *queue, void *item);
/* Waits for an item. NULL once the queue is closed and empty. */
void *queue_pop(Queue *queue);
/* NULL when the queue is empty. */
void *queue_try_pop(Queue *queue);
/* Says that nothing more will be pushed. */
void queue_close(Queue *queue);
