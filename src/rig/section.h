/* Applies the keys of one section to the struct that it describes. */
#pragma once

#include "rig/document.h"

/* `owner` is the struct for that kind of section, and belongs to `rig`. */
void section_set_defaults(SectionKind kind, Rig *rig, void *owner);
bool section_apply(const Section *section, Rig *rig, void *owner, GError **error);
