#include "cli/summary.h"

static ExitStatus run(int argc, char **argv, GError **error)
{
    gboolean deep = FALSE;
    const GOptionEntry entries[] = {
        {"deep", 0, 0, G_OPTION_ARG_NONE, &deep, "Read every frame and check its checksum", NULL},
        {NULL},
    };
    if (!cli_parse(&command_verify, entries, argc, argv, error)) {
        return EXIT_FAILED;
    }
    g_auto(TakeSummary) summary = {0};
    SummaryOptions options = {.deep = deep, .progress = summary_show_progress};
    if (!take_summarise(argv[1], &options, &summary, error)) {
        return EXIT_FAILED;
    }
    cli_progress_end();
    if (cli_wants_json()) {
        cli_print_json(summary_to_json(&summary));
    } else {
        summary_print(&summary);
    }
    return summary_exit_status(&summary);
}

const Command command_verify = {
    .name = "verify",
    .operands = "TAKE",
    .n_operands = 1,
    .summary = "Say whether every set of a take is complete, and if not, why",
    .examples = "  rigrec verify takes/001\n"
                "  rigrec verify /mnt/archive/001 --deep --json\n",
    .run = run,
};
