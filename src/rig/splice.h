/* Writes one key into the text of a rig file, in the style of what surrounds it. */
#pragma once

#include "rig/document.h"

typedef struct {
    SectionKind kind;
    const Section *section; /* NULL: it is added too */
    const Entry *entry;     /* NULL: the key is added */
    const char *key;
    const char *value;
} Change;

/* `document` was parsed from `text`, and is out of date afterwards. */
void splice_change(GString *text, const Document *document, const Change *change);
