#include "cli/summary.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_NAMES = 4, MAX_LINES = 8 };
/* One line of advice serves cameras whose offsets are this close. */
#define SAME_OFFSET_NS (20 * NS_PER_US)

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static double ns_to_us(int64_t ns)
{
    return (double)ns / (double)NS_PER_US;
}

char *summary_verdict(const TakeSummary *summary)
{
    const char *word = "INCOMPLETE";
    if (!summary->finished) {
        word = "UNFINISHED";
    } else if (summary->problems->len > 0 || summary->bad_frames->len > 0) {
        word = "DAMAGED";
    } else if (summary->n_sets == 0) {
        return g_strdup("EMPTY: the take holds no set");
    } else if (take_summary_is_good(summary)) {
        word = "OK";
    }
    return g_strdup_printf("%s: %" PRId64 " of %" PRId64 " set%s complete, %d camera%s", word,
                           summary->n_complete_sets, summary->n_sets, plural(summary->n_sets),
                           summary->n_cameras, plural(summary->n_cameras));
}

static void print_figures(const TakeSummary *summary)
{
    printf("  frames  %" PRId64 " ok", summary->n_frames[STATUS_OK]);
    for (FrameStatus status = STATUS_MISTIMED; status < N_STATUSES; status++) {
        if (summary->n_frames[status] > 0) {
            printf(", %" PRId64 " %s", summary->n_frames[status], status_name(status));
        }
    }
    puts(summary->store == STORE_NONE ? " (none stored: --store none)" : "");
    if (summary->n_frames[STATUS_OK] + summary->n_frames[STATUS_MISTIMED] > 0) {
        printf("  skew    median %.3f us, p99 %.3f us, max %.3f us\n",
               ns_to_us(summary->skew_median_ns), ns_to_us(summary->skew_p99_ns),
               ns_to_us(summary->skew_max_ns));
    }
    if (summary->n_strays > 0) {
        printf("  strays  %" PRId64 " frame%s fit no set\n", summary->n_strays,
               plural(summary->n_strays));
    }
    if (summary->n_checked_frames > 0) {
        printf("  pixels  %" PRId64 " of %" PRId64 " frames match their checksums\n",
               summary->n_checked_frames - summary->bad_frames->len, summary->n_checked_frames);
    }
}

/* "cam01, cam02", "all 20 cameras" or "cam01, ... and 7 more". */
static void print_cameras(const TakeSummary *summary, const GPtrArray *names)
{
    if (names->len > MAX_NAMES && names->len == (guint)summary->n_cameras) {
        printf("all %d cameras", summary->n_cameras);
        return;
    }
    for (guint i = 0; i < MIN(names->len, MAX_NAMES); i++) {
        printf("%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    }
    if (names->len > MAX_NAMES) {
        printf(" and %u more", names->len - MAX_NAMES);
    }
}

static int worst_first(const void *a, const void *b)
{
    int64_t left = ((const Loss *)a)->n_frames;
    int64_t right = ((const Loss *)b)->n_frames;
    return (left < right) - (left > right);
}

static void print_cause(const TakeSummary *summary, const GArray *losses, FrameStatus status,
                        Cause cause)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int64_t n_frames = 0;
    int64_t first_set = INT64_MAX;
    for (guint i = 0; i < losses->len; i++) {
        const Loss *loss = &g_array_index(losses, Loss, i);
        if (loss->status == status && loss->cause == cause) {
            g_ptr_array_add(names, summary->camera_names[loss->camera]);
            n_frames += loss->n_frames;
            first_set = MIN(first_set, loss->first_set);
        }
    }
    if (n_frames > 0) {
        printf("%s: %" PRId64 " frame%s %s on ", cause_name(cause), n_frames, plural(n_frames),
               status_name(status));
        print_cameras(summary, names);
        printf(", first in set %" PRId64 "\n  %s\n", first_set, cause_advice(cause));
    }
}

static void print_causes(const TakeSummary *summary)
{
    g_autoptr(GArray) losses = g_array_copy(summary->losses);
    g_array_sort(losses, worst_first);
    for (FrameStatus status = STATUS_MISSING; status > STATUS_OK; status--) {
        for (Cause cause = 0; cause <= N_CAUSES; cause++) {
            print_cause(summary, losses, status, cause);
        }
    }
}

/* Advises the first camera in `offsets` and those like it, and removes them. */
static void print_offset_group(const TakeSummary *summary, GArray *offsets)
{
    SteadyOffset first = g_array_index(offsets, SteadyOffset, 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < offsets->len;) {
        const SteadyOffset *each = &g_array_index(offsets, SteadyOffset, i);
        if (ABS(each->timestamp_offset_ns - first.timestamp_offset_ns) <= SAME_OFFSET_NS &&
            ABS(each->error_ns - first.error_ns) <= SAME_OFFSET_NS) {
            g_ptr_array_add(names, summary->camera_names[each->camera]);
            g_array_remove_index(offsets, i);
        } else {
            i++;
        }
    }
    printf("Every frame of ");
    print_cameras(summary, names);
    printf(" is about %.0f us %s.\n"
           "  if the clocks are right, that is when the camera stamps a frame: "
           "set timestamp_offset_us = %.0f\n",
           ns_to_us(ABS(first.error_ns)), first.error_ns < 0 ? "early" : "late",
           ns_to_us(first.timestamp_offset_ns));
}

static void print_offsets(const TakeSummary *summary)
{
    g_autoptr(GArray) offsets = g_array_copy(summary->steady_offsets);
    for (int n_groups = 0; offsets->len > 0 && n_groups < MAX_NAMES; n_groups++) {
        print_offset_group(summary, offsets);
    }
    if (offsets->len > 0) {
        printf("... and likewise %u more; 'rigrec verify --json' lists them\n", offsets->len);
    }
}

static void print_damage(const TakeSummary *summary)
{
    for (guint i = 0; i < MIN(summary->problems->len, MAX_LINES); i++) {
        printf("damage: %s\n", (const char *)summary->problems->pdata[i]);
    }
    if (summary->problems->len > MAX_LINES) {
        printf("... and %u more; 'rigrec verify --json' lists them\n",
               summary->problems->len - MAX_LINES);
    }
    for (guint i = 0; i < summary->bad_frames->len; i++) {
        printf("bad frame: %s\n", (const char *)summary->bad_frames->pdata[i]);
    }
}

static void print_ending(const TakeSummary *summary)
{
    if (summary->in_use) {
        puts("The take is still being recorded or recovered.");
    } else if (!summary->finished) {
        puts("The take was never finished: its recorder was killed, or the power failed.\n"
             "  run 'rigrec recover' on it, to get the last frames and make the segments valid");
    } else if (g_strcmp0(summary->ended_by, "crash") == 0) {
        puts("The take was recovered after a crash; the clocks of its last second are unchecked.");
    } else if (g_strcmp0(summary->ended_by, "disk_full") == 0) {
        puts("The recording was ended early because a disk was nearly full.");
    }
}

void summary_print(const TakeSummary *summary)
{
    g_autofree char *verdict = summary_verdict(summary);
    puts(verdict);
    print_figures(summary);
    print_ending(summary);
    print_causes(summary);
    print_offsets(summary);
    print_damage(summary);
    if (summary->finished && take_summary_needs_recovery(summary)) {
        puts("If there is no copy to restore, 'rigrec recover' mends the take and keeps every "
             "whole frame.");
    }
}

static JsonArray *losses_to_json(const TakeSummary *summary)
{
    JsonArray *list = json_array_new();
    for (guint i = 0; i < summary->losses->len; i++) {
        const Loss *loss = &g_array_index(summary->losses, Loss, i);
        JsonObject *item = json_object_new();
        json_object_set_string_member(item, "camera", summary->camera_names[loss->camera]);
        json_object_set_string_member(item, "status", status_name(loss->status));
        json_object_set_string_member(item, "cause", cause_name(loss->cause));
        json_object_set_int_member(item, "frames", loss->n_frames);
        json_object_set_int_member(item, "first_set", loss->first_set);
        json_array_add_object_element(list, item);
    }
    return list;
}

static JsonArray *offsets_to_json(const TakeSummary *summary)
{
    JsonArray *list = json_array_new();
    for (guint i = 0; i < summary->steady_offsets->len; i++) {
        const SteadyOffset *offset = &g_array_index(summary->steady_offsets, SteadyOffset, i);
        JsonObject *item = json_object_new();
        json_object_set_string_member(item, "camera", summary->camera_names[offset->camera]);
        json_object_set_int_member(item, "error_ns", offset->error_ns);
        json_object_set_double_member(item, "timestamp_offset_us",
                                      ns_to_us(offset->timestamp_offset_ns));
        json_array_add_object_element(list, item);
    }
    return list;
}

JsonArray *summary_lines_to_json(const GPtrArray *lines)
{
    JsonArray *list = json_array_new();
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line = g_utf8_make_valid(lines->pdata[i], -1);
        json_array_add_string_element(list, line);
    }
    return list;
}

JsonObject *summary_to_json(const TakeSummary *summary)
{
    JsonObject *frames = json_object_new();
    for (FrameStatus status = 0; status < N_STATUSES; status++) {
        json_object_set_int_member(frames, status_name(status), summary->n_frames[status]);
    }
    JsonObject *skew = json_object_new();
    json_object_set_int_member(skew, "median", summary->skew_median_ns);
    json_object_set_int_member(skew, "p99", summary->skew_p99_ns);
    json_object_set_int_member(skew, "max", summary->skew_max_ns);

    JsonObject *result = json_object_new();
    json_object_set_int_member(result, "sets", summary->n_sets);
    json_object_set_int_member(result, "complete_sets", summary->n_complete_sets);
    json_object_set_object_member(result, "frames", frames);
    json_object_set_object_member(result, "skew_ns", skew);
    json_object_set_int_member(result, "strays", summary->n_strays);
    json_object_set_boolean_member(result, "finished", summary->finished);
    json_object_set_boolean_member(result, "needs_recovery", take_summary_needs_recovery(summary));
    json_object_set_boolean_member(result, "recovered", summary->recovered);
    if (summary->ended_by != NULL) {
        json_object_set_string_member(result, "ended_by", summary->ended_by);
    }
    json_object_set_int_member(result, "checked_frames", summary->n_checked_frames);
    json_object_set_array_member(result, "losses", losses_to_json(summary));
    json_object_set_array_member(result, "steady_offsets", offsets_to_json(summary));
    json_object_set_array_member(result, "damage", summary_lines_to_json(summary->problems));
    json_object_set_array_member(result, "bad_frames", summary_lines_to_json(summary->bad_frames));
    return result;
}

ExitStatus summary_exit_status(const TakeSummary *summary)
{
    return take_summary_is_good(summary) ? EXIT_GOOD : EXIT_INCOMPLETE;
}
