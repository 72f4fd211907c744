/* From a frame's verdict to the disk: a thread for each camera, on that camera's NUMA node, which
 * has the frame debayered if that is wanted, writes it, and tells the ledger. */
#pragma once

#include "capture/session.h"
#include "convert/converter.h"
#include "store/take_writer.h"

typedef struct Pipeline Pipeline;

typedef struct {
    TakeWriter *writer;
    /* On a camera's thread, for each frame of a set once it is stored. It borrows the frame. */
    void (*on_stored)(const Frame *frame, FrameLocation location, void *data);
    void *data;
} PipelineOutput;

typedef struct {
    StoreMode store;
    Backend backend; /* resolved */
    GpuMemory gpu_memory;
    bool debayer_all; /* whatever is stored */
} PipelineOptions;

/* Allocates all that it will need. */
Pipeline *pipeline_new(Session *session, const PipelineOptions *options, GError **error);
/* The pipeline must be drained, or never started. */
void pipeline_free(Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)

void pipeline_start(Pipeline *pipeline, const PipelineOutput *output);
/* Takes the frame and never waits. Any thread. */
void pipeline_push(Pipeline *pipeline, Frame *frame);
/* False, with the first error, once a frame has been lost to the disk or the GPU. Unless the take
 * stores RGB, the GPU loses none: its failure is a warning and a count. */
bool pipeline_check(Pipeline *pipeline, GError **error);
/* Stores what is left and ends the threads. */
void pipeline_drain(Pipeline *pipeline);
/* Adds what the take should keep about the debayering. The pipeline must be drained. */
void pipeline_describe(const Pipeline *pipeline, JsonObject *into);
