#include "export/colour_plan.h"

#include "base/error.h"
#include "take/format/members.h"
#include "take/read/frame_reader.h"

#include <inttypes.h>

typedef struct {
    ColourChoice choice;
    Colour *colour;    /* NULL if the camera has no correction */
    char *description; /* NULL if it is not selected */
} CameraColour;

struct ColourPlan {
    int bits;
    int n_cameras;
    CameraColour cameras[];
};

/* The camera's first whole frame from that set on. An unreadable one is an error: passing over it
 * would let a passing fault of the disk give one shard other gains. */
static bool measure(const char *take_dir, Take *take, int camera, ColourChoice *choice,
                    GError **error)
{
    const Manifest *manifest = take_manifest(take);
    const TakeCamera *stored = &manifest->cameras[camera];
    StoredFrame frame = {.camera = camera, .set = choice->grey_world_set};
    while (frame.set < take_n_sets(take) &&
           !status_is_whole(take_read_set(take, frame.set)->entries[camera].status)) {
        frame.set++;
    }
    if (frame.set >= take_n_sets(take)) {
        return fail_usage(error,
                          "camera '%s' has no whole frame from set %" PRId64
                          " on; name an earlier set, or give --white-balance '%s=R,G,B'",
                          stored->name, choice->grey_world_set, stored->name);
    }
    frame.location = take_read_set(take, frame.set)->entries[camera].location;
    g_autofree uint8_t *pixels = g_try_malloc(image_bytes(stored->shape));
    if (pixels == NULL) {
        return fail(error, "there is no memory for a frame of camera '%s'", stored->name);
    }
    g_autoptr(GError) damage = NULL;
    if (!frame_read(take_dir, manifest, frame, pixels, &damage)) {
        return fail(error, "%s; measure another set, with --white-balance grey-world:SET",
                    damage->message);
    }
    if (!colour_choice_measure(choice, stored->shape, pixels, error)) {
        g_prefix_error(error, "camera '%s', set %" PRId64 ": ", stored->name, frame.set);
        return false;
    }
    g_autofree char *gains = colour_join_numbers(choice->settings.gains, 3);
    g_message("grey-world in set %" PRId64 ": --white-balance '%s=%s'", frame.set, stored->name,
              gains);
    return true;
}

static void prepare(CameraColour *camera, PixelFormat format, int bits)
{
    const ColourChoice *choice = &camera->choice;
    bool deep = pixel_format_is_deep(format);
    /* A video's encoder takes words whose white is 65535, which even neutral settings give. */
    if (choice->given || (deep && bits > 8 && bits < DEEP_COLOUR_DEPTH)) {
        camera->colour = g_new(Colour, 1);
        colour_prepare(&choice->settings, format, camera->colour);
    }
    g_autofree char *options =
        choice->given ? colour_describe(&choice->settings) : g_strdup("none");
    camera->description =
        deep && bits > 0 ? g_strdup_printf("%s --bits %d", options, bits) : g_strdup(options);
}

ColourPlan *colour_plan_new(const ColourRequest *request, int bits, const char *take_dir,
                            Take *take, const Selection *selection, GError **error)
{
    const Manifest *manifest = take_manifest(take);
    int n_cameras = manifest->n_cameras;
    g_autofree const char **names = g_new0(const char *, n_cameras + 1);
    for (int camera = 0; camera < n_cameras; camera++) {
        names[camera] = manifest->cameras[camera].name;
    }
    g_autofree ColourChoice *choices = g_new(ColourChoice, n_cameras);
    if (!colour_request_choose(request, names, n_cameras, choices, error)) {
        return NULL;
    }
    g_autoptr(ColourPlan) plan =
        g_malloc0(sizeof(ColourPlan) + (size_t)n_cameras * sizeof(CameraColour));
    plan->bits = bits;
    plan->n_cameras = n_cameras;
    for (int i = 0; i < selection->n_cameras; i++) {
        int camera = selection->cameras[i];
        ColourChoice *choice = &plan->cameras[camera].choice;
        *choice = choices[camera];
        PixelFormat format = manifest->cameras[camera].shape.format;
        if (!colour_choice_check(choice, format, error)) {
            g_prefix_error(error, "camera '%s': ", names[camera]);
            return NULL;
        }
        if (choice->grey_world && !pixel_format_is_grey(format) &&
            !measure(take_dir, take, camera, choice, error)) {
            return NULL;
        }
        const char *earlier = member_string(manifest->cameras[camera].details, "colour");
        if (choice->given && earlier != NULL) {
            g_autofree char *printable = g_strescape(earlier, NULL);
            g_warning("camera '%s' was recorded with %s; this correction comes on top of that",
                      names[camera], printable);
        }
        prepare(&plan->cameras[camera], format, bits);
    }
    return g_steal_pointer(&plan);
}

void colour_plan_free(ColourPlan *plan)
{
    for (int camera = 0; camera < plan->n_cameras; camera++) {
        g_free(plan->cameras[camera].colour);
        g_free(plan->cameras[camera].description);
    }
    g_free(plan);
}

Development colour_plan_development(const ColourPlan *plan, const Manifest *manifest, int camera)
{
    return (Development){.shape = manifest->cameras[camera].shape,
                         .colour = plan != NULL ? plan->cameras[camera].colour : NULL,
                         .to_8_bits = plan != NULL && plan->bits == 8};
}

const ColourSettings *colour_plan_settings(const ColourPlan *plan, int camera)
{
    return plan != NULL && plan->cameras[camera].choice.given
               ? &plan->cameras[camera].choice.settings
               : NULL;
}

const char *colour_plan_describe(const ColourPlan *plan, int camera)
{
    const char *description = plan->cameras[camera].description;
    return description != NULL ? description : "none";
}
