#include "record/destination.h"

#include "frame/pool.h"
#include "store/disk.h"

#include <sys/stat.h>

static void destination_clear(void *data)
{
    Destination *destination = data;
    g_free(destination->folder);
    g_array_unref(destination->cameras);
}

static Destination *find_destination(GArray *destinations, const char *folder)
{
    struct stat facts = {0};
    (void)stat(folder, &facts);
    guint i = 0;
    while (i < destinations->len &&
           g_array_index(destinations, Destination, i).device != facts.st_dev) {
        i++;
    }
    if (i == destinations->len) {
        Destination added = {.device = facts.st_dev,
                             .folder = g_strdup(folder),
                             .cameras = g_array_new(FALSE, FALSE, sizeof(int))};
        g_array_append_val(destinations, added);
    }
    return &g_array_index(destinations, Destination, i);
}

GArray *destinations_list(const char *out_dir, const Manifest *manifest, double fps)
{
    GArray *destinations = g_array_new(FALSE, FALSE, sizeof(Destination));
    g_array_set_clear_func(destinations, destination_clear);
    g_autofree char *home = disk_nearest_existing(out_dir);
    find_destination(destinations, home);
    for (int i = 0; i < manifest->n_cameras && manifest->store != STORE_NONE; i++) {
        const TakeCamera *camera = &manifest->cameras[i];
        Destination *destination =
            find_destination(destinations, camera->disk != NULL ? camera->disk : home);
        destination->load_bytes_per_s += fps * (double)frame_slot_bytes(image_bytes(camera->shape));
        g_array_append_val(destination->cameras, i);
    }
    return destinations;
}
