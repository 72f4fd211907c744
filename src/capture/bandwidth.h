/* Fits a rig's cameras to every stretch that their packets cross. */
#pragma once

#include "capture/session.h"

typedef enum { STRETCH_CAMERA_PORT, STRETCH_LINK, STRETCH_PCIE } StretchKind;
typedef enum { FIT_GOOD, FIT_DOUBTFUL, FIT_BAD } Fit;

typedef struct {
    StretchKind kind;
    Fit fit;
    int camera;     /* of a camera's port */
    uint64_t links; /* of the others: a bit for each link that crosses it */
    char *text;     /* the figures, and the mend if it needs one */
} Stretch;

/* On the wire, with every header. */
double bandwidth_of_camera(const Session *session, int camera);
double bandwidth_of_link(const Session *session, int link);

/* Of Stretch: each whose speed is known. Fills in the session's pacings. */
GArray *bandwidth_survey(Session *session);
/* The same, as a refusal of what is bad and a warning of what is doubtful. */
bool bandwidth_plan(Session *session, GError **error);
