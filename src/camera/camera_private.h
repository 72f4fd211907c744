/* Shared by the files that make up a Camera. */
#pragma once

#include "camera/camera.h"

typedef struct {
    OptionalNumber exposure_us;
    OptionalNumber gain_db;
} Levels;

struct Camera {
    const Rig *rig;
    const RigCamera *config;
    const Profile *profile;
    GMutex lock;
    Genicam genicam;
    Variables *variables;
    JsonObject *identity;
    CameraFacts facts;
    Levels adjusted;           /* since it was configured; they overrule the rig file */
    JsonArray *adjustment_log; /* of their last writing, or NULL */
    Pacing pacing;
    bool streaming;
    uint32_t stream_port; /* the register, as the receiver left it */
    Presence presence;
    bool tells_privilege; /* some cameras read 0 whoever controls them */
    bool tells_state;
    bool silent; /* its last request timed out */
};

static inline bool camera_read_register(Camera *camera, uint32_t address, uint32_t *value)
{
    return arv_device_read_register(camera->genicam.device, address, value, NULL);
}

/* The camera's feature for a role of its profile, or NULL. */
static inline const char *camera_role(Camera *camera, const char *role)
{
    return profile_feature(camera->profile, &camera->genicam, role);
}

/* These expect the lock to be held. */
bool camera_write_levels(Camera *camera, Levels levels, GError **error);
/* Into its facts, with the timestamp offset that follows from them. */
void camera_read_levels(Camera *camera);
bool camera_write_settings(Camera *camera, const RigCamera *config, GError **error);
bool camera_write_pacing(Camera *camera, GError **error);
/* The largest size up to `wanted` whose test packet arrives, or 0 if none does. Likewise. */
bool camera_try_packets(Camera *camera, int wanted, int *works, GError **error);
