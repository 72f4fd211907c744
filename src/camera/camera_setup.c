/* Writing a rig's settings to a camera, and reading back what it made of them. */
#include "camera/camera_private.h"

#include "base/error.h"
#include "gige/registers.h"

#include <math.h>

/* How far cameras round by steps that they do not declare. Exposure moves by a sensor line. */
#define EXPOSURE_SLACK_US 50.0
#define GAIN_SLACK_DB 0.3
#define SIZE_SLACK 15.0
/* Room for chunk data; a larger PayloadSize is a misread register. */
#define MAX_CHUNK_BYTES (64 << 20)

static bool apply(Camera *camera, const char *section, GError **error)
{
    return profile_apply(camera->profile, &camera->genicam, section, camera->variables, error);
}

static bool set_if_present(Camera *camera, const char *name, const char *value, GError **error)
{
    return !genicam_is_writable(&camera->genicam, name) ||
           genicam_set(&camera->genicam, name, value, 0, error);
}

static void set_lead_variables(Camera *camera, int64_t lead_ns)
{
    variables_set(camera->variables, "$lead_ns", "%" G_GINT64_FORMAT, lead_ns);
    variables_set(camera->variables, "$lead_us", "%.3f", (double)lead_ns / 1e3);
    variables_set(camera->variables, "$lead_ms", "%.6f", ns_to_ms(lead_ns));
}

static void set_rig_variables(Camera *camera)
{
    const Rig *rig = camera->rig;
    variables_set(camera->variables, "$device_key", "%u", rig->trigger.device_key);
    variables_set(camera->variables, "$group_key", "%u", rig->trigger.group_key);
    variables_set(camera->variables, "$group_mask", "%u", rig->trigger.group_mask);
    variables_set(camera->variables, "$fps", "%.15g", rate_fps(rig->fps));
    variables_set(camera->variables, "$period_us", "%.15g", 1e6 / rate_fps(rig->fps));
    set_lead_variables(camera, rig->trigger.lead_ns);
}

static const char *trigger_section(const Camera *camera)
{
    return camera->rig->trigger.mode == TRIGGER_PTP ? "paced" : "action";
}

/* Checked before anything is written, so that the reason is the basic one. */
static bool check_abilities(Camera *camera, GError **error)
{
    const char *model = json_object_get_string_member(camera->identity, "model");
    const char *profile = profile_name(camera->profile);
    g_autofree char *for_ptp = profile_missing_feature(camera->profile, &camera->genicam, "ptp_on");
    if (for_ptp != NULL) {
        return fail(error,
                    "this %s has no PTP (no feature %s); if it has other names for that, write a "
                    "profile",
                    model, for_ptp);
    }
    g_autofree char *for_trigger =
        profile_missing_feature(camera->profile, &camera->genicam, trigger_section(camera));
    if (for_trigger == NULL) {
        return true;
    }
    if (camera->rig->trigger.mode == TRIGGER_PTP) {
        return fail(error,
                    "this %s cannot pace itself from PTP (no feature %s; profile '%s'); use mode = "
                    "action",
                    model, for_trigger, profile);
    }
    return fail(error,
                "this %s has no action features (no %s; profile '%s'), so action commands cannot "
                "trigger it; look for newer firmware, or leave it out of the rig",
                model, for_trigger, profile);
}

/* A killed program leaves a camera streaming, with its sizes locked. */
static void stop_earlier_run(Camera *camera)
{
    genicam_execute(&camera->genicam, "AcquisitionStop", NULL);
    arv_device_set_integer_feature_value(camera->genicam.device, "TLParamsLocked", 0, NULL);
}

/* Without this, some cameras answer every refused action with the same code. */
static void use_capabilities(Camera *camera)
{
    uint32_t capability = 0;
    uint32_t config = 0;
    camera_read_register(camera, REG_CAPABILITY, &capability);
    camera->facts.resends = capability & CAPABILITY_RESEND;
    if ((capability & CAPABILITY_STATUS_2_0) && camera_read_register(camera, REG_CONFIG, &config)) {
        arv_device_write_register(camera->genicam.device, REG_CONFIG, config | CONFIG_STATUS_2_0,
                                  NULL);
    }
}

static bool set_pixel_format(Camera *camera, GError **error)
{
    const PixelFormatInfo *format = pixel_format_info(camera->config->pixel_format);
    g_autofree char *names = g_strjoin("|", format->name, format->legacy_name, NULL);
    g_autofree char *name = genicam_pick_value(&camera->genicam, "PixelFormat", names);
    return genicam_set(&camera->genicam, "PixelFormat", name, 0, error);
}

static bool set_manual(Camera *camera, const char *key, OptionalNumber number,
                       const char *automatic, double slack, GError **error)
{
    if (!number.given) {
        return true;
    }
    const char *feature = camera_role(camera, key);
    if (feature == NULL) {
        return fail(error, "it has no feature for %s; set its own with feature.NAME instead", key);
    }
    return set_if_present(camera, automatic, "Off", error) &&
           genicam_set_number(&camera->genicam, feature, number.value, slack, error);
}

bool camera_write_levels(Camera *camera, Levels levels, GError **error)
{
    return set_manual(camera, "exposure_us", levels.exposure_us, "ExposureAuto", EXPOSURE_SLACK_US,
                      error) &&
           set_manual(camera, "gain_db", levels.gain_db, "GainAuto", GAIN_SLACK_DB, error);
}

static bool is_lead_variable(const char *value)
{
    return g_str_has_prefix(value, "$lead_");
}

static bool set_rig_feature(Camera *camera, const RigFeature *feature, GError **error)
{
    const char *value = g_hash_table_lookup(camera->variables, feature->value);
    return genicam_set(&camera->genicam, feature->name, value != NULL ? value : feature->value, 0,
                       error);
}

static bool set_rig_features(Camera *camera, GError **error)
{
    const GArray *features = camera->config->features;
    for (guint i = 0; i < features->len; i++) {
        if (!set_rig_feature(camera, &g_array_index(features, RigFeature, i), error)) {
            return false;
        }
    }
    return true;
}

/* A size and its offset limit each other, so the offset makes way first. */
static bool set_extent(Camera *camera, const char *size_name, OptionalNumber size,
                       const char *offset_name, OptionalNumber offset, GError **error)
{
    Genicam *genicam = &camera->genicam;
    double min = 0;
    double max = 0;
    int64_t old_offset = 0;
    bool in_the_way = size.given && genicam_get_integer(genicam, offset_name, &old_offset, NULL) &&
                      old_offset != 0 &&
                      (!genicam_get_range(genicam, size_name, &min, &max) || size.value > max);
    return (!in_the_way || set_if_present(camera, offset_name, "0", error)) &&
           (!size.given || genicam_set_number(genicam, size_name, size.value, SIZE_SLACK, error)) &&
           (!offset.given ||
            genicam_set_number(genicam, offset_name, offset.value, SIZE_SLACK, error));
}

/* The link's, or the largest that the camera takes. */
static int allowed_packet_size(Camera *camera)
{
    int wanted = camera->rig->links[camera->config->link].packet_size;
    double min = 0;
    double max = 0;
    bool limited = genicam_get_range(&camera->genicam, "GevSCPSPacketSize", &min, &max);
    return limited && max >= 1 && max < wanted ? (int)max : wanted;
}

static bool set_packet_size(Camera *camera, GError **error)
{
    int wanted = camera->rig->links[camera->config->link].packet_size;
    g_autoptr(GError) cause = NULL;
    if (genicam_set_number(&camera->genicam, "GevSCPSPacketSize", wanted, SIZE_SLACK, &cause)) {
        return true;
    }
    int allowed = allowed_packet_size(camera);
    return allowed < wanted ? fail(error, "%s; set packet_size = %d", cause->message, allowed)
                            : fail(error, "%s; change packet_size", cause->message);
}

static bool read_shape(Camera *camera, GError **error)
{
    Genicam *genicam = &camera->genicam;
    int64_t width = 0;
    int64_t height = 0;
    int64_t payload_bytes = 0;
    if (!genicam_get_integer(genicam, "Width", &width, error) ||
        !genicam_get_integer(genicam, "Height", &height, error) ||
        !genicam_get_integer(genicam, "PayloadSize", &payload_bytes, error)) {
        return false;
    }
    if (MIN(width, height) < IMAGE_MIN_SIDE || MAX(width, height) > IMAGE_MAX_SIDE) {
        return fail(error,
                    "its size is %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
                    "; set width and height, each %d to %d",
                    width, height, IMAGE_MIN_SIDE, IMAGE_MAX_SIDE);
    }
    ImageShape shape = {.width = (int)width, .height = (int)height};
    const char *format = genicam_get_text(genicam, "PixelFormat", error);
    if (format == NULL) {
        return false;
    }
    /* Mirroring and odd offsets change the Bayer order, and the take must name the real one. */
    if (!pixel_format_from_name(format, &shape.format)) {
        g_autofree char *known = pixel_format_list();
        return fail(error, "its other settings make the pixel format %s; rigrec records %s", format,
                    known);
    }
    if (shape.format != camera->config->pixel_format) {
        g_message("camera '%s': its other settings make the pixel format %s; recording that",
                  camera->config->name, format);
    }
    int64_t needed = (int64_t)image_bytes(shape);
    payload_bytes = payload_bytes != 0 ? payload_bytes : needed;
    if (payload_bytes < needed || payload_bytes > needed + MAX_CHUNK_BYTES) {
        return fail(error,
                    "PayloadSize is %" G_GINT64_FORMAT ", but %dx%d %s takes %" G_GINT64_FORMAT
                    " bytes; turn off compression and other payload features",
                    payload_bytes, shape.width, shape.height, format, needed);
    }
    camera->facts.shape = shape;
    camera->facts.payload_bytes = (size_t)payload_bytes;
    return true;
}

static int read_action_queue(Camera *camera)
{
    if (camera->config->action_queue.given) {
        return (int)camera->config->action_queue.value;
    }
    const char *feature = camera_role(camera, "action_queue");
    int64_t depth = 0;
    if (feature != NULL && genicam_get_integer(&camera->genicam, feature, &depth, NULL) &&
        depth > 0) {
        return (int)MIN(depth, G_MAXINT);
    }
    depth = (int64_t)profile_number(camera->profile, "action_queue");
    uint32_t in_register = 0;
    if (depth <= 0 && camera_read_register(camera, REG_ACTION_QUEUE_SIZE, &in_register)) {
        depth = in_register;
    }
    return (int)CLAMP(depth, 0, G_MAXINT);
}

static int64_t timestamp_offset_ns(const Camera *camera)
{
    if (camera->config->timestamp_offset_us.given) {
        return llround(camera->config->timestamp_offset_us.value * 1e3);
    }
    return llround(
        1e3 * (profile_number(camera->profile, "timestamp_offset_us") +
               profile_number(camera->profile, "timestamp_exposures") * camera->facts.exposure_us));
}

static double read_role(Camera *camera, const char *role)
{
    const char *feature = camera_role(camera, role);
    double value = 0;
    bool read = feature != NULL && genicam_get_number(&camera->genicam, feature, &value, NULL);
    return read && value > 0 && value < 1e12 ? value : 0;
}

/* A camera that rounds the period keeps another grid than the rig's, and drifts from it. */
static Rate read_paced_rate(Camera *camera)
{
    Rate wanted = camera->rig->fps;
    int64_t period_ns = llround(read_role(camera, "paced_period_us") * 1e3);
    if (period_ns > 0) {
        return (Rate){NS_PER_S, period_ns};
    }
    double fps = read_role(camera, "paced_fps");
    /* A register of 32 bits cannot hold 30000/1001 any better than this. */
    bool as_wanted = fps < 1e-5 || fabs(fps / rate_fps(wanted) - 1) < 1e-7;
    return as_wanted ? wanted : (Rate){llround(fps * 1e6), 1000000};
}

static double read_port_bits_per_s(Camera *camera)
{
    double mbps = read_role(camera, "port_mbps");
    return mbps > 0 ? mbps * 1e6 : read_role(camera, "port_bytes_per_s") * 8;
}

void camera_read_levels(Camera *camera)
{
    CameraFacts *facts = &camera->facts;
    facts->exposure_us = read_role(camera, "exposure_us");
    const char *automatic = genicam_get_text(&camera->genicam, "ExposureAuto", NULL);
    facts->manual_exposure =
        facts->exposure_us > 0 && (automatic == NULL || g_str_equal(automatic, "Off"));
    facts->timestamp_offset_ns = timestamp_offset_ns(camera);
    const char *gain = camera_role(camera, "gain_db");
    double gain_db = 0;
    facts->gain_db.given = gain != NULL &&
                           genicam_get_number(&camera->genicam, gain, &gain_db, NULL) &&
                           isfinite(gain_db);
    facts->gain_db.value = facts->gain_db.given ? gain_db : 0;
}

static bool read_facts(Camera *camera, GError **error)
{
    CameraFacts *facts = &camera->facts;
    GError *cause = NULL;
    facts->packet_size =
        (int)arv_gv_device_get_packet_size(ARV_GV_DEVICE(camera->genicam.device), &cause);
    if (cause != NULL) {
        g_propagate_error(error, cause);
        return false;
    }
    facts->port_bits_per_s = read_port_bits_per_s(camera);
    camera_read_levels(camera);
    facts->action_queue = read_action_queue(camera);
    facts->paced_rate = read_paced_rate(camera);
    return read_shape(camera, error);
}

bool camera_write_settings(Camera *camera, const RigCamera *config, GError **error)
{
    stop_earlier_run(camera);
    use_capabilities(camera);
    /* The rig file's features come late, so that they can overrule the profile, but before the
     * size, which binning changes the meaning of. */
    return apply(camera, "prepare", error) && apply(camera, "ptp_on", error) &&
           set_pixel_format(camera, error) && set_packet_size(camera, error) &&
           camera_write_levels(camera, (Levels){config->exposure_us, config->gain_db}, error) &&
           apply(camera, trigger_section(camera), error) && set_rig_features(camera, error) &&
           set_extent(camera, "Width", config->width, "OffsetX", config->offset_x, error) &&
           set_extent(camera, "Height", config->height, "OffsetY", config->offset_y, error) &&
           camera_write_levels(camera, camera->adjusted, error) && read_facts(camera, error);
}

bool camera_configure(Camera *camera, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&camera->lock);
    set_rig_variables(camera);
    return check_abilities(camera, error) && camera_write_settings(camera, camera->config, error);
}

static bool offers_format(Camera *camera, PixelFormat format)
{
    const PixelFormatInfo *info = pixel_format_info(format);
    g_autofree char *names = g_strjoin("|", "?", info->name, info->legacy_name, NULL);
    g_autofree char *name = genicam_pick_value(&camera->genicam, "PixelFormat", names);
    return !g_str_equal(name, "?");
}

/* A mosaic has all that a colour sensor gives, in a third of RGB's bytes. */
static bool choose_format(Camera *camera, PixelFormat *format, GError **error)
{
    const char *present = genicam_get_text(&camera->genicam, "PixelFormat", NULL);
    if (present != NULL && pixel_format_from_name(present, format) &&
        pixel_format_is_bayer(*format)) {
        return true;
    }
    for (*format = 0; *format < N_PIXEL_FORMATS; ++*format) {
        if (offers_format(camera, *format)) {
            return true;
        }
    }
    g_autofree char *known = pixel_format_list();
    return fail(error, "it offers none of the pixel formats %s", known);
}

static void read_limits(Camera *camera, CameraOffer *offer)
{
    Genicam *genicam = &camera->genicam;
    const char *exposure = camera_role(camera, "exposure_us");
    const char *rate = genicam_first(genicam, "AcquisitionFrameRate|AcquisitionFrameRateAbs");
    double min = 0;
    double max = 0;
    offer->has_exposure = exposure != NULL;
    if (exposure != NULL && genicam_get_range(genicam, exposure, &min, &max)) {
        offer->min_exposure_us = min;
        offer->max_exposure_us = max;
    }
    if (rate != NULL && genicam_get_range(genicam, rate, &min, &max)) {
        offer->max_fps = max;
    }
}

bool camera_read_offer(Camera *camera, CameraOffer *offer, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&camera->lock);
    *offer = (CameraOffer){.port_bits_per_s = read_port_bits_per_s(camera),
                           .action_queue = read_action_queue(camera)};
    read_limits(camera, offer);
    int64_t width = 0;
    int64_t height = 0;
    if (!check_abilities(camera, error) || !choose_format(camera, &offer->shape.format, error) ||
        !genicam_get_integer(&camera->genicam, "Width", &width, error) ||
        !genicam_get_integer(&camera->genicam, "Height", &height, error)) {
        return false;
    }
    offer->shape.width = (int)CLAMP(width, IMAGE_MIN_SIDE, IMAGE_MAX_SIDE);
    offer->shape.height = (int)CLAMP(height, IMAGE_MIN_SIDE, IMAGE_MAX_SIDE);
    return camera_try_packets(camera, allowed_packet_size(camera), &offer->packet_size, error);
}

bool camera_follows_lead(const Camera *camera)
{
    const GArray *features = camera->config->features;
    for (guint i = 0; i < features->len; i++) {
        if (is_lead_variable(g_array_index(features, RigFeature, i).value)) {
            return true;
        }
    }
    return false;
}

bool camera_set_lead(Camera *camera, int64_t lead_ns, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&camera->lock);
    set_lead_variables(camera, lead_ns);
    const GArray *features = camera->config->features;
    for (guint i = 0; i < features->len; i++) {
        const RigFeature *feature = &g_array_index(features, RigFeature, i);
        /* Selectors too, since the feature may depend on one. */
        if ((is_lead_variable(feature->value) || g_str_has_suffix(feature->name, "Selector")) &&
            !set_rig_feature(camera, feature, error)) {
            return false;
        }
    }
    return true;
}

bool camera_set_start(Camera *camera, PtpTime start, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&camera->lock);
    uint64_t ticks = ptp_to_ticks(start, camera->facts.tick_hz);
    variables_set(camera->variables, "$start_ticks", "%" G_GUINT64_FORMAT, ticks);
    variables_set(camera->variables, "$start_ticks_high", "%u", (uint32_t)(ticks >> 32));
    variables_set(camera->variables, "$start_ticks_low", "%u", (uint32_t)ticks);
    return apply(camera, "paced_start", error);
}
