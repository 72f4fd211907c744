/* Reading and writing GenICam features on several cameras of a rig. */
#pragma once

#include "rig/rig.h"

typedef struct {
    char *name;
    GPtrArray *values; /* a JsonNode for each chosen camera; NULL where it has none */
} FeatureRow;

/* Carries out "NAME" and "NAME=VALUE" in order, and returns a FeatureRow for each; with no
 * requests, for every feature that some camera shows. `cameras` holds ints, indices into the rig.
 * Only a write takes control, and nothing is written unless every camera opens. */
GArray *features_run(const Rig *rig, const GArray *cameras, char *const *requests, GError **error);
bool feature_values_equal(JsonNode *a, JsonNode *b);
bool feature_row_differs(const FeatureRow *row);
/* Serials, addresses and clock readings, in which cameras always differ. */
bool feature_is_individual(const char *name);
