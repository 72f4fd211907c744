/* What the camera model needs from a GenICam XML, and what each vendor calls it. */
#pragma once

typedef enum {
    ROLE_WIDTH,
    ROLE_HEIGHT,
    ROLE_OFFSET_X,
    ROLE_OFFSET_Y,
    ROLE_PIXEL_FORMAT,
    ROLE_PARAMS_LOCKED,
    ROLE_PACKET_SIZE,
    ROLE_EXPOSURE_US,
    ROLE_EXPOSURE_AUTO,
    ROLE_GAIN,
    ROLE_GAIN_AUTO,
    ROLE_FRAME_RATE,
    ROLE_TRIGGER_MODE,
    ROLE_TRIGGER_SOURCE,
    ROLE_DEVICE_KEY,
    ROLE_GROUP_KEY,
    ROLE_GROUP_MASK,
    ROLE_UNCONDITIONAL,
    ROLE_PTP_ENABLE,
    ROLE_PTP_MODE,
    ROLE_PTP_SLAVE_ONLY,
    ROLE_START_MODE,
    ROLE_SYNC_RATE,
    ROLE_SYNC_OFFSET_NS,
    ROLE_SIGNAL_PERIOD_US,
    ROLE_SIGNAL_DELAY_US,
    ROLE_TIMER_ENABLE,
    ROLE_TIMER_RATE,
    ROLE_TIMER_START_HIGH,
    ROLE_TIMER_START_LOW,
    ROLE_GATE_TIME,
    ROLE_PULSE_SENDER,
    ROLE_PULSE_LEAD_US,
    ROLE_UNMODELLED, /* checked when written, and of no effect */

    ROLE_SENSOR_WIDTH,
    ROLE_SENSOR_HEIGHT,
    ROLE_PAYLOAD_SIZE,
    ROLE_PORT_MBPS,
    ROLE_QUEUE_SIZE,
    ROLE_TICK_HZ,
    ROLE_LATCHED_TIME,
    ROLE_PTP_STATE,
    ROLE_PTP_LATCHED_STATE,
    ROLE_PTP_LATCHED_TIME,
    ROLE_PTP_SERVO,
    ROLE_PTP_OFFSET,
    ROLE_PTP_CLOCK_ID,
    ROLE_PTP_PARENT_ID,
    ROLE_PTP_GRANDMASTER_ID,

    ROLE_START,
    ROLE_STOP,
    ROLE_LATCH_TIME,
    ROLE_LATCH_PTP,
    ROLE_TIMER_UPDATE,
    N_ROLES,

    /* Settings come first, then what the camera reports, then commands. */
    FIRST_REPORT_ROLE = ROLE_SENSOR_WIDTH,
    FIRST_COMMAND_ROLE = ROLE_START,
} Role;

/* Feature names with spaces between. A setting is read from the first that an XML has; reports and
 * commands work through all of them. */
const char *role_features(Role role);
