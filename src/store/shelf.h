/* All the segments of a take being written. Frames come from the cameras' threads. A thread of the
 * shelf's own opens each file ahead of them, and everything that may wait for a disk's cache is
 * left to the one thread that syncs. */
#pragma once

#include "store/journal.h"
#include "store/segment.h"

typedef struct Shelf Shelf;

/* Borrows all three. Each sealed segment is noted in the journal, and in the sealed list. */
Shelf *shelf_new(const char *dir, const Manifest *manifest, Journal *journal);
void shelf_free(Shelf *shelf);
/* Once the cameras' folders exist, and before any frame: opens the first files. */
void shelf_start(Shelf *shelf);

/* One thread at a time per camera. `stream` is NULL for pixels. */
bool shelf_store(Shelf *shelf, Frame *frame, const FrameStream *stream, PtpTime scheduled,
                 FrameLocation *location, GError **error);

/* Makes every frame stored so far durable, and seals the segments that are full. One failure does
 * not stop the rest, and a failed seal is tried again next time. */
bool shelf_sync(Shelf *shelf, GError **error);
/* Once no more frames come: the next sync seals every segment. */
void shelf_retire_all(Shelf *shelf);
/* Adds "segment_bytes", "stray_segment_bytes" and "writers", after the last sync. */
void shelf_describe(Shelf *shelf, JsonObject *finished);
