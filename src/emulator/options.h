/* What `--set` can change about an emulated camera. */
#pragma once

#include "gige/discovery.h"
#include "rig/rig.h"

typedef enum { SCENE_MOVING, SCENE_STILL, SCENE_RED } SceneKind;
typedef enum { STAMP_START, STAMP_END } StampInstant;
typedef enum { TICKS_1NS, TICKS_8NS_UNTIL_PTP, TICKS_8NS, TICKS_ZERO } TickKind;
typedef enum { OUTAGE_POWER, OUTAGE_CABLE, OUTAGE_CONTROL } OutageKind;
typedef enum { CHUNKS_OFF, CHUNKS_ON, CHUNKS_EXTENDED, CHUNKS_ONLY } ChunkKind;

/* The value of a number that was given as its key's word: "never", "endless" or "auto". */
#define OPTION_WORD INT64_MIN

/* Switches and choices are ints, and durations are in ns whatever unit their key has. */
typedef struct {
    int index; /* in the rig */
    int n_on_link;
    const RigCamera *camera;

    const char *interface;
    const char *address;
    IpSettings start; /* that address, or the rig's; a netmask of zero is the interface's */
    const char *serial;
    const char *user_name;

    int64_t seed;
    const char *xml;
    GPtrArray *hide;
    int64_t sensor_width;
    int64_t sensor_height;

    int scene; /* SceneKind */
    GPtrArray *replay;
    int truth;
    const char *truth_log;

    int64_t queue;
    int64_t delay_ns;
    int acks;
    int64_t ignore_every;
    int64_t extra_frame_ns;
    int64_t pulses;
    int64_t pulse_interval_ns;

    int64_t lock_ns;
    int64_t unlock_after;
    int64_t relock_after;
    int64_t step_after;
    int64_t step_ns;
    int64_t clock_offset_ns;
    int master;
    int64_t grandmaster;
    int64_t parent;
    int64_t epoch_ns;
    int64_t start_utc_ns;
    int64_t drift_ppb;
    int ticks; /* TickKind */
    int stamp; /* StampInstant */
    int64_t stamp_offset_ns;

    int gso;
    int64_t wire_mbps; /* 0: as fast as this host can */
    const char *cpus;
    int64_t path_mtu;
    int64_t switch_mbps;
    int64_t switch_queue_kb;
    int64_t loss_ppb;
    int64_t lose_for_good;
    int64_t lose_leader;
    int64_t first_block_id;
    int extended_ids;
    int chunks; /* ChunkKind */

    int tells_control;
    int outage; /* OutageKind */
    int64_t outage_every;
    int64_t outage_ns;
} CameraOptions;

/* An array of CameraOptions, one for each camera of the rig. `settings` are "[TARGET:]KEY=VALUE",
 * or NULL. The result points into them and into the rig. */
GArray *camera_options_parse(const Rig *rig, char *const *settings, GError **error);
/* A line for each key. */
char *camera_options_help(void);

/* The camera's MAC address, and the PTP identity that follows from it. */
uint64_t camera_options_mac(const CameraOptions *options);
int64_t camera_options_clock_id(const CameraOptions *options);

typedef enum { DRAW_CLOCK_ERROR, DRAW_LATENCY, DRAW_PULSE, DRAW_LOSS, DRAW_SWITCH } DrawPurpose;

/* A number below `limit` that depends on the seed, the camera and the arguments alone, so that a
 * fault falls in the same place however threads are scheduled. */
int64_t camera_options_draw(const CameraOptions *options, DrawPurpose purpose, uint64_t serial,
                            int64_t limit);
