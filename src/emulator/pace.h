/* Reads from a camera's features what makes it expose, in each vendor's terms. */
#pragma once

#include "emulator/role_map.h"
#include "emulator/shutter.h"

/* The grid that SyncFreeRunTimerUpdate puts into force. */
Pace pace_read_timer(const RoleMap *roles, const ModelClock *clock);
/* `timer` is the last such grid. */
Pace pace_read(const RoleMap *roles, const ModelClock *clock, Pace timer);
