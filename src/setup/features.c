#include "setup/features.h"

#include "base/error.h"
#include "base/interface.h"
#include "base/parallel.h"
#include "camera/camera.h"
#include "camera/feature_list.h"
#include "camera/observer.h"
#include "rig/names.h"

typedef struct {
    Camera *camera; /* one of these two */
    Observer *observer;
    Genicam *genicam;
} Target;

typedef struct {
    const Rig *rig;
    const GArray *cameras;
    char *const *requests;
    bool writes;
    ProfileSet *profiles;
    Target *targets;
    GArray *rows;
    bool (*task)(const void *job, int place, GError **error);
} Job;

static void job_clear(Job *job)
{
    for (guint i = 0; i < job->cameras->len; i++) {
        g_clear_pointer(&job->targets[i].camera, camera_free);
        g_clear_pointer(&job->targets[i].observer, observer_free);
    }
    g_free(job->targets);
    g_clear_pointer(&job->profiles, profile_set_free);
    g_clear_pointer(&job->rows, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static bool run_task(int place, void *data, GError **error)
{
    const Job *job = data;
    if (job->task(job, place, error)) {
        return true;
    }
    g_prefix_error(
        error, "camera '%s': ", job->rig->cameras[g_array_index(job->cameras, int, place)].name);
    return false;
}

static bool for_each_target(Job *job, bool (*task)(const void *, int, GError **), GError **error)
{
    job->task = task;
    return parallel_run((int)job->cameras->len, (int)job->cameras->len, run_task, job, error);
}

static bool open_target(const void *data, int place, GError **error)
{
    const Job *job = data;
    int index = g_array_index(job->cameras, int, place);
    const RigCamera *config = &job->rig->cameras[index];
    const RigLink *link = &job->rig->links[config->link];
    Target *target = &job->targets[place];
    if (!interface_find(link->interface, link->host_address, &(Interface){0}, error) ||
        !interface_check_route(link->interface, link->host_address, config->address, error)) {
        return false;
    }
    if (job->writes) {
        target->camera = camera_open(job->rig, index, job->profiles, error);
        target->genicam = target->camera != NULL ? camera_genicam(target->camera) : NULL;
        return target->camera != NULL;
    }
    target->observer = observer_open(link->interface, link->host_address, config->address, error);
    if (target->observer == NULL) {
        return false;
    }
    target->genicam = observer_genicam(target->observer);
    return camera_check_serial(job->rig, config, observer_serial(target->observer), error);
}

static void free_value(void *value)
{
    if (value != NULL) {
        json_node_unref(value);
    }
}

static void clear_row(void *data)
{
    FeatureRow *row = data;
    g_free(row->name);
    g_ptr_array_unref(row->values);
}

static void add_row(Job *job, const char *name, size_t length)
{
    FeatureRow row = {g_strndup(name, length), g_ptr_array_new_with_free_func(free_value)};
    g_ptr_array_set_size(row.values, (int)job->cameras->len);
    g_array_append_val(job->rows, row);
}

/* Of all cameras, each once. */
static GStrv list_names(const Job *job)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (guint i = 0; i < job->cameras->len; i++) {
        g_auto(GStrv) names = feature_list_names(job->targets[i].genicam);
        for (char **name = names; *name != NULL; name++) {
            if (g_hash_table_add(seen, g_strdup(*name))) {
                g_strv_builder_add(all, *name);
            }
        }
    }
    return g_strv_builder_end(all);
}

static bool check_known(const Job *job, const char *name, GError **error)
{
    for (guint i = 0; i < job->cameras->len; i++) {
        if (genicam_first(job->targets[i].genicam, name) != NULL) {
            return true;
        }
    }
    g_auto(GStrv) names = list_names(job);
    g_autofree char *advice = name_advice(name, (const char *const *)names);
    return fail(error, "no camera has a feature '%s'; %s", name,
                g_str_has_suffix(advice, "?") ? advice : "leave out the name to list them");
}

static bool add_rows(Job *job, GError **error)
{
    g_auto(GStrv) listed = job->requests[0] == NULL ? list_names(job) : NULL;
    for (char **name = listed; name != NULL && *name != NULL; name++) {
        add_row(job, *name, strlen(*name));
    }
    for (guint i = 0; job->requests[i] != NULL; i++) {
        add_row(job, job->requests[i], strcspn(job->requests[i], "="));
        if (!check_known(job, g_array_index(job->rows, FeatureRow, i).name, error)) {
            return false;
        }
    }
    return true;
}

static bool fill_column(const void *data, int place, GError **error)
{
    const Job *job = data;
    const Target *target = &job->targets[place];
    for (guint i = 0; i < job->rows->len; i++) {
        const FeatureRow *row = &g_array_index(job->rows, FeatureRow, i);
        const char *equals = job->writes ? strchr(job->requests[i], '=') : NULL;
        if (equals != NULL && !genicam_set(target->genicam, row->name, equals + 1, 0, error)) {
            return false;
        }
        row->values->pdata[place] = feature_read(target->genicam, row->name);
    }
    return target->observer == NULL || !observer_lost_camera(target->observer) ||
           fail(error, "it has stopped answering; check its power and its cable");
}

bool feature_values_equal(JsonNode *a, JsonNode *b)
{
    return a == NULL || b == NULL ? a == b : json_node_equal(a, b);
}

bool feature_row_differs(const FeatureRow *row)
{
    for (guint i = 1; i < row->values->len; i++) {
        if (!feature_values_equal(row->values->pdata[0], row->values->pdata[i])) {
            return true;
        }
    }
    return false;
}

bool feature_is_individual(const char *name)
{
    return g_regex_match_simple("SerialNumber|^Device(User)?ID$|MACAddress|"
                                "^Gev(Current|Persistent)IPAddress|Timestamp(Latch)?Value|"
                                "OffsetFromMaster|^GevSCSP$|^(Ptp|GevIEEE1588)ClockID$",
                                name, G_REGEX_CASELESS, 0);
}

static void drop_empty_rows(GArray *rows)
{
    for (guint i = rows->len; i-- > 0;) {
        const FeatureRow *row = &g_array_index(rows, FeatureRow, i);
        if (row->values->pdata[0] == NULL && !feature_row_differs(row)) {
            g_array_remove_index(rows, i);
        }
    }
}

GArray *features_run(const Rig *rig, const GArray *cameras, char *const *requests, GError **error)
{
    g_auto(Job) job = {.rig = rig,
                       .cameras = cameras,
                       .requests = requests,
                       .profiles = profile_set_load(rig->profiles, error),
                       .targets = g_new0(Target, cameras->len),
                       .rows = g_array_new(FALSE, FALSE, sizeof(FeatureRow))};
    g_array_set_clear_func(job.rows, clear_row);
    for (char *const *request = requests; *request != NULL; request++) {
        job.writes |= strchr(*request, '=') != NULL;
    }
    if (job.profiles == NULL || !for_each_target(&job, open_target, error) ||
        !add_rows(&job, error)) {
        return NULL;
    }
    if (!for_each_target(&job, fill_column, error)) {
        if (job.writes) {
            g_message("a camera stops at the first write that it rejects; other writes stand");
        }
        return NULL;
    }
    if (requests[0] == NULL) {
        drop_empty_rows(job.rows);
    }
    return g_steal_pointer(&job.rows);
}
