#include "store/clock_log.h"

#include "store/journal_events.h"
#include "store/members.h"

typedef struct {
    const Manifest *manifest;
    GHashTable *cameras; /* from name to TakeCamera */
    void (*visit)(const ClockLook *look, void *data);
    void *data;
} Reader;

static void read_event(JsonObject *event, void *data)
{
    const Reader *reader = data;
    JsonArray *items = member_array(event, "cameras");
    PtpTime time = {0};
    if (g_strcmp0(member_string(event, "event"), "clock") != 0 || items == NULL ||
        !member_int(event, "ptp_ns", 0, PTP_TIME_MAX_NS, &time.ns)) {
        return;
    }
    for (guint i = 0; i < json_array_get_length(items); i++) {
        JsonObject *item = member_object_at(items, i);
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

void clock_log_read(const char *dir, const Manifest *manifest,
                    void (*visit)(const ClockLook *look, void *data), void *data)
{
    g_autoptr(GHashTable) cameras = g_hash_table_new(g_str_hash, g_str_equal);
    for (int camera = 0; camera < manifest->n_cameras; camera++) {
        g_hash_table_insert(cameras, manifest->cameras[camera].name, &manifest->cameras[camera]);
    }
    journal_events_read(dir, manifest, "\"ptp_ns\"", read_event,
                        &(Reader){manifest, cameras, visit, data});
}
