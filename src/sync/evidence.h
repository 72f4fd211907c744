/* What is known about one camera's part in an open set, and the cause that follows from it. */
#pragma once

#include "frame/status.h"

typedef enum { FRAME_AWAITED, FRAME_STORING, FRAME_SETTLED } Stage;

typedef struct {
    Stage stage;
    bool acknowledged;
    bool leader_lost;
    bool trigger_ignored;
    bool camera_absent;
    Cause command_fault;
    Cause clock_fault;
    uint64_t block_id; /* of the frame that got the set */
} Evidence;

/* Gives the entry its final status and cause. */
void evidence_conclude(SetEntry *entry, const Evidence *evidence, bool ack_expected);
