/* An overview as JSON, for `info --json` and a shoot's listing. */
#include "export/report/overview.h"

#include "take/format/members.h"
#include "take/notes.h"

static void set_if_known(JsonObject *object, const char *name, const char *value)
{
    if (value != NULL && *value != '\0') {
        json_object_set_string_member(object, name, value);
    }
}

static JsonObject *camera_to_json(const TakeCamera *camera, int64_t n_ok)
{
    static const char *const identity[] = {"vendor", "model", "serial", "address"};
    JsonObject *item = json_object_new();
    json_object_set_string_member(item, "name", camera->name);
    set_if_known(item, "part", camera->part != NULL ? camera->part->dir : NULL);
    json_object_set_int_member(item, "ok_frames", n_ok);
    json_object_set_int_member(item, "width", camera->shape.width);
    json_object_set_int_member(item, "height", camera->shape.height);
    set_if_known(item, "pixel_format", pixel_format_info(camera->shape.format)->name);
    set_if_known(item, "colour", member_string(camera->details, "colour"));
    if (member_number(camera->details, "exposure_us") > 0) {
        json_object_set_double_member(item, "exposure_us",
                                      member_number(camera->details, "exposure_us"));
    }
    if (take_camera_has_gain(camera)) {
        json_object_set_double_member(item, "gain_db", member_number(camera->details, "gain_db"));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(identity); i++) {
        set_if_known(item, identity[i], take_camera_identity(camera, identity[i]));
    }
    return item;
}

static JsonObject *ranges_to_json(const FactRange ranges[N_FACTS])
{
    static const char *const names[N_FACTS] = {"exposure_us", "gain_db", "lines", "frame_count",
                                               "trigger_count"};
    JsonObject *stated = json_object_new();
    for (Fact fact = 0; fact < N_FACTS; fact++) {
        if (ranges[fact].n_frames > 0) {
            JsonObject *range = json_object_new();
            json_object_set_int_member(range, "frames", ranges[fact].n_frames);
            json_object_set_double_member(range, "min", ranges[fact].least);
            json_object_set_double_member(range, "max", ranges[fact].most);
            json_object_set_object_member(stated, names[fact], range);
        }
    }
    return stated;
}

static JsonArray *markers_to_json(const Overview *overview)
{
    JsonArray *list = json_array_new();
    for (guint i = 0; i < overview->markers->len; i++) {
        const Marker *marker = &g_array_index(overview->markers, Marker, i);
        JsonObject *item = json_object_new();
        json_object_set_string_member(item, "label", marker->label);
        json_object_set_int_member(item, "set", marker->set);
        json_object_set_int_member(item, "time_ns", marker->time.ns);
        json_object_set_double_member(item, "seconds",
                                      ns_to_s(overview_elapsed_ns(overview, marker->time)));
        set_if_known(item, "utc", overview_utc(overview, marker->time).text);
        json_array_add_object_element(list, item);
    }
    return list;
}

void overview_add_json(const Overview *overview, JsonObject *result)
{
    const Manifest *manifest = overview->manifest;
    g_autofree char *id = manifest_id_text(manifest);
    g_autofree char *start = overview_format_start(overview, "%FT%TZ");
    set_if_known(result, "id", id);
    g_autoptr(GError) error = NULL;
    JsonObject *notes = notes_read_of_take(overview->dir, overview->manifest, &error);
    json_object_set_object_member(result, "take_notes", notes != NULL ? notes : notes_new());
    set_if_known(result, "notes_error", notes != NULL ? NULL : error->message);
    set_if_known(result, "rig", overview_rig_setting(overview, "rig", "name"));
    set_if_known(result, "software", manifest->software);
    if (manifest->trims != NULL) {
        json_object_set_array_member(result, "trimmed_from", json_array_ref(manifest->trims));
    }
    set_if_known(result, "started_utc", start);
    json_object_set_int_member(result, "started_utc_ns", overview_start_utc_ns(overview));
    if (overview_period_ns(overview) > 0) {
        json_object_set_double_member(result, "seconds", ns_to_s(overview_duration_ns(overview)));
        json_object_set_double_member(result, "fps", NS_PER_S / overview_period_ns(overview));
    }
    set_if_known(result, "trigger_mode", overview_rig_setting(overview, "trigger", "mode"));
    set_if_known(result, "timescale", member_string(manifest->timescale, "name"));
    set_if_known(result, "store", store_mode_name(manifest->store));
    json_object_set_int_member(result, "stored_bytes", overview->stored_bytes);
    json_object_set_int_member(result, "pixel_bytes", overview->pixel_bytes);
    json_object_set_int_member(result, "pre_roll_sets", overview->n_pre_roll_sets);
    json_object_set_array_member(result, "markers", markers_to_json(overview));
    JsonArray *cameras = json_array_new();
    for (int i = 0; i < manifest->n_cameras; i++) {
        JsonObject *camera = camera_to_json(&manifest->cameras[i], overview->n_ok[i]);
        json_object_set_object_member(camera, "stated", ranges_to_json(overview->ranges[i]));
        if (take_camera_is_present(manifest, i)) {
            CameraSync sync = take_camera_sync(&manifest->cameras[i]);
            json_object_set_string_member(camera, "fired_by", basis_names[sync.fired_by]);
            json_object_set_string_member(camera, "clock", stamp_clock_names[sync.clock]);
        }
        json_array_add_object_element(cameras, camera);
    }
    json_object_set_array_member(result, "cameras", cameras);
}
