/* A key's value: from text into its field, and from the field into JSON. */
#pragma once

#include "rig/keys.h"

/* What every value must be, a feature's too. The message starts with the key. */
bool value_check_text(const char *key, const char *text, GError **error);
/* `owner` is the struct of the key's section; on failure it is unchanged. */
bool value_parse(const Key *key, const char *text, void *owner, GStringChunk *strings,
                 GError **error);
/* NULL if the value was left out and has no default. */
JsonNode *value_to_json(const Key *key, const void *owner);
