/* The parts of a take, read as one. store/take.h is the way in. */
#pragma once

#include "store/take.h"

typedef struct Joint Joint;

/* Each folder is a part, or holds parts. Fails if they do not belong together. */
Joint *joint_open(const char *const *dirs, GError **error);
void joint_close(Joint *joint);
/* Whether the folder is no take itself, but has a part right inside it. */
bool joint_is_in(const char *dir);

/* It has every camera of the rig, and borrows from the joint. The caller frees it. */
Manifest *joint_describe(const Joint *joint);
/* As `finished` in take.json; NULL unless every part is finished. The caller unrefs it. */
JsonObject *joint_describe_end(const Joint *joint);
int64_t joint_n_strays(const Joint *joint);
int64_t joint_n_sets(const Joint *joint);
bool joint_is_in_use(const Joint *joint);
/* Adds a line for each thing about a part that its frames do not show. */
void joint_add_notes(const Joint *joint, GPtrArray *notes);
/* Adds the parts' problems that have not been added before. */
void joint_add_problems(Joint *joint, GPtrArray *problems);
/* Fills in the set that `set->number` names. */
void joint_read_set(Joint *joint, FrameSet *set);
