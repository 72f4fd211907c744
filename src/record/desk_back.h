/* The recorder's side of the desk. Any thread may call. */
#pragma once

#include "record/desk.h"

/* Both are freed with g_free. */
Health *health_new(const Rig *rig);
Health *health_copy(const Health *health);

/* Takes the health. The desk itself knows `armed` and the count of finished takes. */
void desk_publish(Desk *desk, Health *health);
/* The session once it is prepared, and NULL before its pools or its pipeline are freed. */
void desk_show_session(Desk *desk, Session *session);
/* Takes the take. */
void desk_add_take(Desk *desk, FinishedTake *take);

/* The oldest order that waits, or NULL. Each must be answered. */
Order *desk_next_order(Desk *desk, MonoTime *given);
/* Takes `failure`, which is NULL for success. The order is gone after this. */
void desk_answer(Desk *desk, Order *order, GError *failure);
/* Refuses the orders that wait, and all later ones. */
void desk_close(Desk *desk);
