/* Brings back cameras that have restarted or dropped control during a capture, while the others go
 * on. The clock thread calls. */
#pragma once

#include "capture/session.h"

typedef struct Rejoiner Rejoiner;

Rejoiner *rejoiner_new(Session *session);
void rejoiner_free(Rejoiner *rejoiner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rejoiner, rejoiner_free)

/* Takes each lost camera one step further, after a look at the clocks. It never waits for one. */
void rejoiner_update(Rejoiner *rejoiner, const ClockJudgement *judgements);
