/* An overview as rows of text, for `info` and the report. */
#include "export/report/overview.h"

#include "base/text.h"
#include "export/report/units.h"
#include "take/format/members.h"
#include "take/notes.h"

#include <inttypes.h>

char *overview_cell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    return g_strstrip(text_printable(raw));
}

/* Takes the cells. */
#define ADD_ROW(rows, ...) \
    g_ptr_array_add(       \
        rows, g_memdup2((char *[]){__VA_ARGS__, NULL}, sizeof((char *[]){__VA_ARGS__, NULL})))

static void add_fact(GPtrArray *facts, const char *label, const char *value)
{
    if (value != NULL && *value != '\0') {
        ADD_ROW(facts, g_strdup(label), overview_cell("%s", value));
    }
}

static char *describe_length(const Overview *overview)
{
    int64_t n_sets = overview->summary.n_sets;
    GString *text = g_string_new(figure_count(n_sets).text);
    g_string_append(text, n_sets == 1 ? " set" : " sets");
    if (overview_period_ns(overview) > 0) {
        bool varies = trigger_traits[overview->summary.mode].follows_pulses;
        g_string_append_printf(
            text, " in %s, at %.5g fps%s", figure_duration(overview_duration_ns(overview)).text,
            NS_PER_S / overview_period_ns(overview), varies ? " on average" : "");
    }
    return g_string_free(text, FALSE);
}

static char *describe_store(const Overview *overview)
{
    if (overview->manifest->store == STORE_NONE) {
        return g_strdup("no frames (--store none)");
    }
    g_autofree char *size = g_format_size((guint64)overview->stored_bytes);
    if (overview->manifest->store == STORE_LOSSLESS && overview->stored_bytes > 0) {
        g_autofree char *raw = g_format_size((guint64)overview->pixel_bytes);
        return g_strdup_printf("%s of frames, compressed %.2f:1 from %s (--store lossless)", size,
                               (double)overview->pixel_bytes / (double)overview->stored_bytes, raw);
    }
    if (overview->manifest->store == STORE_VIDEO) {
        VideoSettings video = overview->manifest->video;
        return g_strdup_printf("%s of %s at quality %d, by %s (--store video)", size,
                               video_codec_name(video.codec), video.quality,
                               video_encoder_name(video));
    }
    return g_strdup_printf("%s of frames (--store %s)", size,
                           store_mode_name(overview->manifest->store));
}

static char *describe_trigger(const Overview *overview)
{
    JsonObject *trigger = member_object(overview->manifest->rig, "trigger");
    const char *mode = member_string(trigger, "mode");
    Figure lead = trigger_traits[overview->summary.mode].needs_ptp
                      ? figure_printf(", lead %g ms", member_number(trigger, "lead_ms"))
                      : (Figure){""};
    return mode == NULL ? NULL
                        : g_strdup_printf("%s mode%s, tolerance %g µs", mode, lead.text,
                                          member_number(trigger, "tolerance_us"));
}

static const char *describe_ending(const TakeSummary *summary)
{
    static const char *const endings[][2] = {
        {"limit", "as planned"},
        {"request", "on request"},
        {"signal", "by quit, Ctrl-C or a signal"},
        {"strict", "at the first loss (--strict)"},
        {"disk_full", "early, as a disk was nearly full"},
        {"error", "by an error"},
        {"crash", "by a crash"},
        {"trim", "where it was trimmed"},
    };
    if (!summary->finished) {
        return summary->in_use ? "not yet" : "by a crash";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_strcmp0(summary->ended_by, endings[i][0]) == 0) {
            return endings[i][1];
        }
    }
    return summary->ended_by;
}

static void add_parts(GPtrArray *facts, const GPtrArray *parts)
{
    for (guint i = 0; parts != NULL && i < parts->len; i++) {
        const TakePart *part = parts->pdata[i];
        const Manifest *own = part->manifest;
        g_autofree char *text = g_strdup_printf(
            "%s: %d camera%s on %s of host %s (--store %s)", part->dir, own->n_cameras,
            plural(own->n_cameras), member_string(own->part, "links"),
            member_string(own->part, "host"), store_mode_name(own->store));
        add_fact(facts, "part", text);
    }
}

static void add_origins(GPtrArray *facts, JsonArray *trims)
{
    for (guint i = trims != NULL ? json_array_get_length(trims) : 0; i > 0; i--) {
        JsonObject *origin = member_object_at(trims, i - 1);
        double n_reencoded = member_number(origin, "reencoded_frames");
        Figure again = figure_printf("; %.0f frames encoded again", n_reencoded);
        g_autofree char *text =
            g_strdup_printf("sets %.0f to %.0f of %s (ID %s)%s", member_number(origin, "first_set"),
                            member_number(origin, "last_set"), member_string(origin, "take") ?: "?",
                            member_string(origin, "id") ?: "?", n_reencoded > 0 ? again.text : "");
        add_fact(facts, "trimmed from", text);
    }
}

static void add_moments(GPtrArray *facts, const Overview *overview)
{
    if (overview->n_pre_roll_sets > 0) {
        ADD_ROW(facts, g_strdup("pre-roll"),
                overview_cell("%s before the request, up to set %" PRId64,
                              figure_duration(overview_elapsed_ns(overview, overview->asked)).text,
                              overview->n_pre_roll_sets - 1));
    }
    for (guint i = 0; i < overview->markers->len; i++) {
        const Marker *marker = &g_array_index(overview->markers, Marker, i);
        UtcText utc = overview_utc(overview, marker->time);
        ADD_ROW(facts, overview_cell("marker %u", i + 1),
                overview_cell("%s%s%s, set %" PRId64 "%s%s",
                              figure_clock(overview_elapsed_ns(overview, marker->time), 3).text,
                              *utc.text != '\0' ? ", " : "", utc.text, marker->set,
                              *marker->label != '\0' ? ": " : "", marker->label));
    }
}

void overview_add_notes(GPtrArray *facts, JsonObject *notes)
{
    g_autofree char *tags = notes_list_tags(notes);
    g_auto(GStrv) lines = g_strsplit(member_string(notes, "text"), "\n", 0);
    add_fact(facts, "name", member_string(notes, "name"));
    add_fact(facts, "flag", member_string(notes, "flag"));
    add_fact(facts, "tags", tags);
    for (char **line = lines; *line != NULL; line++) {
        add_fact(facts, line == lines ? "note" : "", *line);
    }
}

static void add_colours(GPtrArray *facts, const Manifest *manifest)
{
    for (int i = 0; i < manifest->n_cameras; i++) {
        const char *colour = member_string(manifest->cameras[i].details, "colour");
        if (colour != NULL) {
            ADD_ROW(facts, g_strdup("corrected"),
                    overview_cell("%s: %s", manifest->cameras[i].name, colour));
        }
    }
}

GPtrArray *overview_facts(const Overview *overview)
{
    g_autofree char *start = overview_format_start(overview, "%F %T UTC");
    g_autofree char *length = describe_length(overview);
    g_autofree char *store = describe_store(overview);
    g_autofree char *trigger = describe_trigger(overview);
    g_autofree char *id = manifest_id_text(overview->manifest);
    GPtrArray *facts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GError) error = NULL;
    g_autoptr(JsonObject) notes = notes_read_of_take(overview->dir, overview->manifest, &error);
    if (notes != NULL) {
        overview_add_notes(facts, notes);
    } else {
        add_fact(facts, "notes", error->message);
    }
    add_fact(facts, "rig", overview_rig_setting(overview, "rig", "name"));
    add_fact(facts, "started", start);
    add_fact(facts, "length", length);
    add_moments(facts, overview);
    add_fact(facts, "ended", describe_ending(&overview->summary));
    add_fact(facts, "mended", overview->summary.recovered ? "by 'rigrec recover'" : NULL);
    add_fact(facts, "stored", store);
    add_colours(facts, overview->manifest);
    add_fact(facts, "trigger", trigger);
    add_parts(facts, overview->manifest->parts);
    add_origins(facts, overview->manifest->trims);
    add_fact(facts, "timescale", member_string(overview->manifest->timescale, "name"));
    add_fact(facts, "software", overview->manifest->software);
    add_fact(facts, "take ID", id);
    return facts;
}

/* Takes the cells. */
static void extend_row(GPtrArray *rows, guint place, char *first, char *second)
{
    guint n_cells = g_strv_length(rows->pdata[place]);
    char **row = g_renew(char *, rows->pdata[place], n_cells + 3);
    row[n_cells] = first;
    row[n_cells + 1] = second;
    row[n_cells + 2] = NULL;
    rows->pdata[place] = (void *)row;
}

static void add_sync_columns(GPtrArray *rows, const Manifest *manifest)
{
    extend_row(rows, 0, g_strdup("fired by"), g_strdup("clock"));
    for (int i = 0; i < manifest->n_cameras; i++) {
        CameraSync sync = take_camera_sync(&manifest->cameras[i]);
        bool known = take_camera_is_present(manifest, i);
        extend_row(rows, i + 1, g_strdup(known ? basis_names[sync.fired_by] : ""),
                   g_strdup(known ? stamp_clock_names[sync.clock] : ""));
    }
}

/* As its frames state it, or else as it was set. Empty if neither is known. */
static char *describe_level(const Overview *overview, int place, Fact fact)
{
    const TakeCamera *camera = &overview->manifest->cameras[place];
    bool is_gain = fact == FACT_GAIN;
    FactRange range = overview->ranges[place][fact];
    if (range.n_frames == 0) {
        range.least = range.most =
            member_number(camera->details, is_gain ? "gain_db" : "exposure_us");
        if (is_gain ? !take_camera_has_gain(camera) : range.least <= 0) {
            return g_strdup("");
        }
    }
    Figure least =
        is_gain ? figure_printf("%.1f dB", range.least) : figure_interval(range.least * NS_PER_US);
    Figure most =
        is_gain ? figure_printf("%.1f dB", range.most) : figure_interval(range.most * NS_PER_US);
    return g_str_equal(least.text, most.text) ? g_strdup(least.text)
                                              : g_strdup_printf("%s to %s", least.text, most.text);
}

GPtrArray *overview_cameras(const Overview *overview)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_ptr_array_add(
        rows,
        g_strsplit("camera,ok,not ok,size,format,exposure,gain,model,serial,address", ",", 0));
    for (int i = 0; i < overview->manifest->n_cameras; i++) {
        const TakeCamera *camera = &overview->manifest->cameras[i];
        ADD_ROW(rows, overview_cell("%s", camera->name),
                g_strdup(figure_count(overview->n_ok[i]).text),
                g_strdup(figure_count(overview->summary.n_sets - overview->n_ok[i]).text),
                overview_cell("%dx%d", camera->shape.width, camera->shape.height),
                g_strdup(pixel_format_info(camera->shape.format)->name),
                describe_level(overview, i, FACT_EXPOSURE), describe_level(overview, i, FACT_GAIN),
                overview_cell("%s %s", take_camera_identity(camera, "vendor"),
                              take_camera_identity(camera, "model")),
                overview_cell("%s", take_camera_identity(camera, "serial")),
                overview_cell("%s", take_camera_identity(camera, "address")));
    }
    if (!sync_basis_is_ptp(&overview->summary.sync)) {
        add_sync_columns(rows, overview->manifest);
    }
    return rows;
}
