/* A whole take in another format. */
#pragma once

#include "export/picture_writer.h"

typedef struct {
    const char *take_dir;
    const char *out_path;
    Backend backend; /* not yet resolved */
    /* Called often, on the caller's thread, with what is written so far. False stops the export. */
    bool (*progress)(int64_t n_done, void *data);
    void *progress_data;
} ExportRequest;

typedef struct {
    int64_t n_written; /* rows or pictures */
    int64_t n_damaged; /* frames left out because they failed their checksum */
} ExportResult;

/* A row per set and camera. */
bool export_csv(const ExportRequest *request, ExportResult *result, GError **error);
/* A file per whole frame. */
bool export_pictures(const ExportRequest *request, PictureFormat format, ExportResult *result,
                     GError **error);
