#include "discover/locate.h"

#include "base/error.h"
#include "base/parallel.h"
#include "discover/survey.h"

typedef struct {
    Rig *rig;
    const Survey *survey;
} Search;

static bool check_sighting(const Rig *rig, const RigCamera *camera, const Sighting *sighting,
                           GError **error)
{
    Ipv4 address = sighting->info.ip.address;
    if (!sighting_is_reachable(sighting)) {
        return fail(error, "its address %s is %s; run 'rigrec set-ip --interface %s --all'",
                    ipv4_format(address).text,
                    sighting->duplicate ? "a duplicate" : "on a wrong subnet", sighting->lan->name);
    }
    for (const RigCamera *other = rig->cameras; other < rig->cameras + rig->n_cameras; other++) {
        if (other != camera && other->address.bits == address.bits) {
            return fail(error, "serial '%s' is at %s, and so is camera '%s'; correct one of them",
                        camera->serial, ipv4_format(address).text, other->name);
        }
    }
    return true;
}

static bool find_address(const Search *search, RigCamera *camera, GError **error)
{
    const char *interface = search->rig->links[camera->link].interface;
    const Sighting *found = NULL;
    for (guint i = 0; i < search->survey->sightings->len; i++) {
        const Sighting *sighting = survey_at(search->survey, i);
        if (!g_str_equal(sighting->lan->name, interface) ||
            !g_str_equal(sighting->info.serial, camera->serial)) {
            continue;
        }
        if (found != NULL) {
            return fail(error, "two cameras on %s have serial '%s'; give its address too",
                        interface, camera->serial);
        }
        found = sighting;
    }
    if (found == NULL) {
        return fail(error,
                    "no camera with serial '%s' answers on %s; check its power and its cable, and "
                    "see 'rigrec discover --interface %s'",
                    camera->serial, interface, interface);
    }
    if (!check_sighting(search->rig, camera, found, error)) {
        return false;
    }
    camera->address = found->info.ip.address;
    return true;
}

static bool locate(int index, void *data, GError **error)
{
    const Search *search = data;
    RigCamera *camera = &search->rig->cameras[index];
    if (camera->by_serial && !find_address(search, camera, error)) {
        g_prefix_error(error, "camera '%s': ", camera->name);
        return false;
    }
    return true;
}

static bool locate_all(Rig *rig, const Survey *survey, GError **error)
{
    for (int i = 0; i < rig->n_cameras; i++) {
        if (rig->cameras[i].by_serial) {
            rig->cameras[i].address = (Ipv4){0};
        }
    }
    return parallel_run(rig->n_cameras, 1, locate, &(Search){rig, survey}, error);
}

bool locate_cameras(Rig *rig, GError **error)
{
    g_autofree const char **interfaces = g_new0(const char *, rig->n_cameras + 1);
    int n_wanted = 0;
    for (int i = 0; i < rig->n_cameras; i++) {
        if (rig->cameras[i].by_serial) {
            interfaces[n_wanted++] = rig->links[rig->cameras[i].link].interface;
        }
    }
    if (n_wanted == 0) {
        return true;
    }
    g_autoptr(Survey) survey = survey_open(interfaces, error);
    for (int round = 0; survey != NULL && survey_listen(survey, 1, error); round++) {
        bool last = round == 2 * SURVEY_ROUNDS;
        bool found = locate_all(rig, survey, last ? error : NULL);
        if (found || last) {
            return found;
        }
    }
    return false;
}
