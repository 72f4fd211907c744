#include "store/layout.h"

char *layout_segment_file(const char *camera, bool strays, uint32_t number)
{
    return g_strdup_printf("%s/%s%06u.mcap", camera, strays ? "strays/" : "", number);
}

char *layout_topic(const char *camera, bool strays)
{
    return g_strdup_printf("/%s/%s", camera, strays ? "stray" : "image_raw");
}

bool layout_is_own_file(const char *name)
{
    return g_strv_contains((const char *[]){TAKE_MANIFEST_FILE, TAKE_JOURNAL_FILE, TAKE_INDEX_FILE,
                                            TAKE_SEALED_FILE, NULL},
                           name);
}

bool layout_camera_name_fits(const char *name)
{
    return strlen(name) <= NAME_MAX && strchr(name, '/') == NULL && !layout_is_own_file(name) &&
           !g_strv_contains((const char *[]){"", ".", "..", TAKE_MANIFEST_DRAFT, NULL}, name) &&
           g_utf8_validate(name, -1, NULL);
}
