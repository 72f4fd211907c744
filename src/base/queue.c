#include "base/queue.h"

#include <pthread.h>

struct Queue {
    pthread_mutex_t lock;
    pthread_cond_t has_item;
    pthread_cond_t has_room;
    bool closed;
    size_t capacity;
    size_t head;
    size_t length;
    void *items[];
};

Queue *queue_new(size_t capacity)
{
    g_assert(capacity > 0);
    Queue *queue = g_malloc0(sizeof(Queue) + capacity * sizeof(void *));
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_item, NULL);
    pthread_cond_init(&queue->has_room, NULL);
    queue->capacity = capacity;
    return queue;
}

void queue_free(Queue *queue)
{
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->has_item);
    pthread_cond_destroy(&queue->has_room);
    g_free(queue);
}

void queue_push(Queue *queue, void *item)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->length == queue->capacity) {
        pthread_cond_wait(&queue->has_room, &queue->lock);
    }
    queue->items[(queue->head + queue->length++) % queue->capacity] = item;
    pthread_cond_signal(&queue->has_item);
    pthread_mutex_unlock(&queue->lock);
}

static void *pop(Queue *queue, bool wait)
{
    void *item = NULL;
    pthread_mutex_lock(&queue->lock);
    while (wait && queue->length == 0 && !queue->closed) {
        pthread_cond_wait(&queue->has_item, &queue->lock);
    }
    if (queue->length > 0) {
        item = queue->items[queue->head];
        queue->head = (queue->head + 1) % queue->capacity;
        queue->length--;
        pthread_cond_signal(&queue->has_room);
    }
    pthread_mutex_unlock(&queue->lock);
    return item;
}

void *queue_pop(Queue *queue)
{
    return pop(queue, true);
}

void *queue_try_pop(Queue *queue)
{
    return pop(queue, false);
}

void queue_close(Queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_broadcast(&queue->has_item);
    pthread_mutex_unlock(&queue->lock);
}
