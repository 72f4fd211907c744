#include "store/clock_log.h"

#include "store/disk.h"
#include "store/layout.h"
#include "store/members.h"

#include <stdio.h>

typedef struct {
    const Manifest *manifest;
    GHashTable *cameras; /* from name to TakeCamera */
    void (*visit)(const ClockLook *look, void *data);
    void *data;
} Reader;

static void read_event(const Reader *reader, JsonObject *event)
{
    JsonArray *items = member_array(event, "cameras");
    PtpTime time = {0};
    if (g_strcmp0(member_string(event, "event"), "clock") != 0 || items == NULL ||
        !member_int(event, "ptp_ns", 0, PTP_TIME_MAX_NS, &time.ns)) {
        return;
    }
    for (guint i = 0; i < json_array_get_length(items); i++) {
        JsonNode *node = json_array_get_element(items, i);
        JsonObject *item = JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;
        const char *name = member_string(item, "camera");
        const TakeCamera *camera = name != NULL ? g_hash_table_lookup(reader->cameras, name) : NULL;
        if (camera != NULL) {
            ClockLook look = {.time = time, .camera = (int)(camera - reader->manifest->cameras)};
            look.has_utc = member_int(event, "utc_ns", 0, PTP_TIME_MAX_NS, &look.utc_ns);
            look.is_good = g_strcmp0(member_string(item, "finding"), "good") == 0;
            look.grandmaster = member_string(item, "grandmaster");
            look.has_offset = member_int(item, "offset_ns", INT64_MIN, INT64_MAX, &look.offset_ns);
            look.has_ahead_of_host =
                member_int(item, "ahead_of_host_ns", INT64_MIN, INT64_MAX, &look.ahead_of_host_ns);
            reader->visit(&look, reader->data);
        }
    }
}

static void read_journal(const char *dir, const Manifest *manifest,
                         void (*visit)(const ClockLook *look, void *data), void *data)
{
    g_autofree char *path = g_build_filename(dir, TAKE_JOURNAL_FILE, NULL);
    FILE *file = disk_size(path) >= 0 ? fopen(path, "re") : NULL;
    if (file == NULL) {
        return;
    }
    g_autoptr(GHashTable) cameras = g_hash_table_new(g_str_hash, g_str_equal);
    for (int camera = 0; camera < manifest->n_cameras; camera++) {
        g_hash_table_insert(cameras, manifest->cameras[camera].name, &manifest->cameras[camera]);
    }
    Reader reader = {manifest, cameras, visit, data};
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; (length = getline(&line, &capacity, file)) > 0;) {
        /* Millions of lines may be triggers and losses, and parsing is what costs. */
        if (strstr(line, "\"ptp_ns\"") != NULL) {
            g_autoptr(JsonObject) event = members_parse(line, length);
            read_event(&reader, event);
        }
    }
    free(line);
    (void)fclose(file);
}

void clock_log_read(const char *dir, const Manifest *manifest,
                    void (*visit)(const ClockLook *look, void *data), void *data)
{
    if (manifest->parts == NULL) {
        read_journal(dir, manifest, visit, data);
        return;
    }
    for (guint i = 0; i < manifest->parts->len; i++) {
        read_journal(((const TakePart *)manifest->parts->pdata[i])->dir, manifest, visit, data);
    }
}
