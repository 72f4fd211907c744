/* Where each camera's frames are debayered: on which GPU and how, or on how many CPUs. */
#pragma once

#include "record/pipeline.h"

typedef struct DebayerPlan DebayerPlan;

/* Says what it chose with g_message. Borrows the session. */
DebayerPlan *debayer_plan_new(const Session *session, const PipelineOptions *options,
                              GError **error);
void debayer_plan_free(DebayerPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebayerPlan, debayer_plan_free)

bool debayer_plan_is_empty(const DebayerPlan *plan);
/* False if that camera's frames are not debayered. */
bool debayer_plan_for_camera(const DebayerPlan *plan, int camera, ConverterOptions *converter);
/* The plan and what came of it, for the take. */
JsonObject *debayer_plan_describe(const DebayerPlan *plan, const ConverterCounts *counts);
