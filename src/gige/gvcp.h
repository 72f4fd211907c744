/* The GigE Vision control protocol: what every packet shares. */
#pragma once

enum {
    GVCP_PORT = 3956,
    GVCP_HEADER_BYTES = 8,
    GVCP_KEY = 0x42,
    GVCP_FLAG_ACK_WANTED = 0x01,
};

typedef enum {
    GVCP_SUCCESS = 0,
    GVCP_NOT_IMPLEMENTED = 0x8001,
    GVCP_INVALID_PARAMETER = 0x8002,
    GVCP_INVALID_ADDRESS = 0x8003,
    GVCP_WRITE_PROTECT = 0x8004,
    GVCP_BAD_ALIGNMENT = 0x8005,
    GVCP_ACCESS_DENIED = 0x8006,
    GVCP_PACKET_UNAVAILABLE = 0x800c,
    GVCP_NO_REF_TIME = 0x8013,
    GVCP_OVERFLOW = 0x8015,
    GVCP_ACTION_LATE = 0x8016,
    GVCP_ERROR = 0x8fff,
} GvcpStatus;
