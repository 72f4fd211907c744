#include "emulator/roles.h"

static const char *const features[N_ROLES] = {
    [ROLE_WIDTH] = "Width",
    [ROLE_HEIGHT] = "Height",
    [ROLE_OFFSET_X] = "OffsetX",
    [ROLE_OFFSET_Y] = "OffsetY",
    [ROLE_PIXEL_FORMAT] = "PixelFormat",
    [ROLE_PARAMS_LOCKED] = "TLParamsLocked",
    [ROLE_PACKET_SIZE] = "GevSCPSPacketSize",
    [ROLE_EXPOSURE_US] = "ExposureTime ExposureTimeAbs",
    [ROLE_EXPOSURE_AUTO] = "ExposureAuto",
    [ROLE_GAIN] = "Gain GainRaw",
    [ROLE_GAIN_AUTO] = "GainAuto",
    [ROLE_FRAME_RATE] = "AcquisitionFrameRate AcquisitionFrameRateAbs",
    [ROLE_TRIGGER_MODE] = "TriggerMode",
    [ROLE_TRIGGER_SOURCE] = "TriggerSource",
    [ROLE_DEVICE_KEY] = "ActionDeviceKey",
    [ROLE_GROUP_KEY] = "ActionGroupKey",
    [ROLE_GROUP_MASK] = "ActionGroupMask",
    [ROLE_UNCONDITIONAL] = "ActionUnconditionalMode",
    [ROLE_PTP_ENABLE] = "PtpEnable GevIEEE1588",
    [ROLE_PTP_MODE] = "PtpMode",
    [ROLE_PTP_SLAVE_ONLY] = "PtpSlaveOnly GevIEEE1588Mode",
    [ROLE_START_MODE] = "AcquisitionStartMode",
    [ROLE_SYNC_RATE] = "PTPSyncFrameRate",
    [ROLE_SYNC_OFFSET_NS] = "PTPSyncOffset",
    [ROLE_SIGNAL_PERIOD_US] = "BslPeriodicSignalPeriod",
    [ROLE_SIGNAL_DELAY_US] = "BslPeriodicSignalDelay",
    [ROLE_TIMER_ENABLE] = "SyncFreeRunTimerEnable",
    [ROLE_TIMER_RATE] = "SyncFreeRunTimerTriggerRateAbs",
    [ROLE_TIMER_START_HIGH] = "SyncFreeRunTimerStartTimeHigh",
    [ROLE_TIMER_START_LOW] = "SyncFreeRunTimerStartTimeLow",
    [ROLE_GATE_TIME] = "PtpAcquisitionGateTime",
    [ROLE_PULSE_SENDER] = "EmulatorPulseSender",
    [ROLE_PULSE_LEAD_US] = "EmulatorPulseLead",
    [ROLE_UNMODELLED] = "AcquisitionMode Gamma BlackLevel TriggerOverlap LineMode",

    [ROLE_SENSOR_WIDTH] = "SensorWidth WidthMax",
    [ROLE_SENSOR_HEIGHT] = "SensorHeight HeightMax",
    [ROLE_PAYLOAD_SIZE] = "PayloadSize",
    [ROLE_PORT_MBPS] = "GevLinkSpeed",
    [ROLE_QUEUE_SIZE] = "ActionQueueSize",
    [ROLE_TICK_HZ] = "GevTimestampTickFrequency",
    [ROLE_LATCHED_TIME] = "TimestampLatchValue GevTimestampValue",
    [ROLE_PTP_STATE] = "PtpStatus GevIEEE1588Status",
    [ROLE_PTP_LATCHED_STATE] = "GevIEEE1588StatusLatched",
    [ROLE_PTP_LATCHED_TIME] = "PtpDataSetLatchValue",
    [ROLE_PTP_SERVO] = "PtpServoStatus",
    [ROLE_PTP_OFFSET] = ("PtpOffsetFromMaster GevIEEE1588OffsetFromMaster "
                         "GevIEEE1588OffsetFromMasterLatched"),
    [ROLE_PTP_CLOCK_ID] = "PtpClockID GevIEEE1588ClockId",
    [ROLE_PTP_PARENT_ID] = ("PtpParentClockID GevIEEE1588ParentClockId "
                            "GevIEEE1588ParentClockIdLatched"),
    [ROLE_PTP_GRANDMASTER_ID] = "PtpGrandmasterClockID",

    [ROLE_START] = "AcquisitionStart",
    [ROLE_STOP] = "AcquisitionStop AcquisitionAbort",
    [ROLE_LATCH_TIME] = "TimestampLatch GevTimestampControlLatch",
    [ROLE_LATCH_PTP] = "PtpDataSetLatch GevIEEE1588DataSetLatch",
    [ROLE_TIMER_UPDATE] = "SyncFreeRunTimerUpdate",
};

const char *role_features(Role role)
{
    return features[role];
}
