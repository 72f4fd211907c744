#include "cli/progress_bar.h"

#include "cli/cli.h"

#include <inttypes.h>
#include <unistd.h>

#define PERIOD_NS (200 * NS_PER_MS)

enum { BAR_COLUMNS = 20 };

ProgressBar progress_bar_start(const char *unit)
{
    MonoTime now = mono_now();
    return (ProgressBar){unit, now, mono_after(now, PERIOD_NS)};
}

static void append_time_left(GString *line, int64_t seconds)
{
    if (seconds < 60) {
        g_string_append_printf(line, ", %" PRId64 " s left", seconds);
    } else if (seconds < 3600) {
        g_string_append_printf(line, ", %" PRId64 " min %" PRId64 " s left", seconds / 60,
                               seconds % 60);
    } else {
        g_string_append_printf(line, ", %" PRId64 " h %" PRId64 " min left", seconds / 3600,
                               seconds / 60 % 60);
    }
}

void progress_bar_show(ProgressBar *bar, int64_t n_done, int64_t n_free, int64_t n_total)
{
    MonoTime now = mono_now();
    if (now.ns < bar->next_line.ns || n_total <= 0) {
        return;
    }
    bar->next_line = mono_after(now, PERIOD_NS);
    g_autoptr(GString) line = g_string_new(NULL);
    if (isatty(STDERR_FILENO)) {
        g_string_append_c(line, '[');
        for (int column = 0; column < BAR_COLUMNS; column++) {
            g_string_append_c(line, column < n_done * BAR_COLUMNS / n_total ? '#' : '.');
        }
        g_string_append(line, "] ");
    }
    g_string_append_printf(line, "%" PRId64 "%%, %" PRId64 " of %" PRId64 " %ss",
                           n_done * 100 / n_total, n_done, n_total, bar->unit);
    if (n_done > n_free) {
        double each_s = ns_to_s(now.ns - bar->start.ns) / (double)(n_done - n_free);
        append_time_left(line, (int64_t)(each_s * (double)(n_total - n_done)) + 1);
    }
    cli_progress("%s", line->str);
}
