/* Asking a camera about its clock. What it cannot report stays unknown. */
#include "camera/camera_private.h"

#include "gige/registers.h"

enum { N_LATCHES = 5 };

static bool read_pair(Camera *camera, uint32_t high_address, uint64_t *value, GError **error)
{
    uint32_t high = 0;
    uint32_t low = 0;
    bool read = arv_device_read_register(camera->genicam.device, high_address, &high, error) &&
                arv_device_read_register(camera->genicam.device, high_address + 4, &low, error);
    *value = (uint64_t)high << 32 | low;
    return read;
}

static Reported read_number(Camera *camera, const char *role)
{
    const char *feature = camera_role(camera, role);
    Reported reported = {0};
    reported.known =
        feature != NULL && genicam_get_integer(&camera->genicam, feature, &reported.value, NULL);
    return reported;
}

static Reported read_identity(Camera *camera, const char *role)
{
    Reported identity = read_number(camera, role);
    identity.known &= identity.value != 0;
    return identity;
}

static void read_name(Camera *camera, const char *role, char *name, size_t size)
{
    const char *feature = camera_role(camera, role);
    const char *text = feature != NULL ? genicam_get_text(&camera->genicam, feature, NULL) : NULL;
    g_strlcpy(name, text != NULL ? text : "", size);
}

/* The camera read its clock at some moment between our request and its answer. */
static ClockOffset latch_once(Camera *camera, const char *command, const char *value)
{
    bool by_features = command != NULL && value != NULL;
    MonoTime sent = mono_now();
    bool latched = by_features
                       ? genicam_execute(&camera->genicam, command, NULL)
                       : arv_device_write_register(camera->genicam.device, REG_TIMESTAMP_CONTROL,
                                                   TIMESTAMP_LATCH, NULL);
    int64_t half_trip_ns = (mono_now().ns - sent.ns + 1) / 2;

    uint64_t ticks = 0;
    latched = latched &&
              (by_features ? genicam_get_integer(&camera->genicam, value, (int64_t *)&ticks, NULL)
                           : read_pair(camera, REG_TIMESTAMP_HIGH, &ticks, NULL));
    MonoTime at = mono_after(sent, half_trip_ns);
    return (ClockOffset){.known = latched && ticks != 0,
                         .at = at,
                         .ahead_ns = ptp_from_ticks(ticks, camera->facts.tick_hz).ns - at.ns,
                         .uncertainty_ns = half_trip_ns};
}

static ClockOffset latch_best(Camera *camera)
{
    const char *command = camera_role(camera, "time_latch");
    const char *value = camera_role(camera, "time_value");
    ClockOffset first = latch_once(camera, command, value);
    ClockOffset best = first;
    ClockOffset latest = first;
    for (int i = 1; i < N_LATCHES && latest.known; i++) {
        latest = latch_once(camera, command, value);
        if (latest.known && latest.uncertainty_ns < best.uncertainty_ns) {
            best = latest;
        }
    }
    /* A value that stands still is a latch that does not work. */
    best.known &= latest.at.ns + latest.ahead_ns != first.at.ns + first.ahead_ns;
    return best;
}

ClockReading camera_read_clock(Camera *camera)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&camera->lock);
    g_autoptr(GError) cause = NULL;
    uint64_t tick_hz = 0;
    bool read = read_pair(camera, REG_TICK_HZ_HIGH, &tick_hz, &cause);
    camera->silent = g_error_matches(cause, ARV_DEVICE_ERROR, ARV_DEVICE_ERROR_TIMEOUT);
    ClockReading reading = {.answered = !camera->silent};
    if (camera->silent) {
        return reading;
    }
    camera->facts.tick_hz = read ? tick_hz : 0;
    uint32_t privilege = 0;
    if (camera_read_register(camera, REG_PRIVILEGE, &privilege) && privilege == 0) {
        camera->presence = PRESENCE_UNCONTROLLED;
    }
    reading.presence = camera->presence;

    const char *data_set = camera_role(camera, "ptp_latch");
    if (data_set != NULL) {
        genicam_execute(&camera->genicam, data_set, NULL);
    }
    read_name(camera, "ptp_state", reading.state, sizeof reading.state);
    read_name(camera, "ptp_servo", reading.servo, sizeof reading.servo);
    reading.offset_ns = read_number(camera, "ptp_offset_ns");
    reading.clock_id = read_identity(camera, "ptp_clock_id");
    reading.parent_id = read_identity(camera, "ptp_parent_id");
    reading.grandmaster_id = read_identity(camera, "ptp_grandmaster_id");
    reading.latch = latch_best(camera);
    return reading;
}
