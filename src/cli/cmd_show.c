#include "cli/cli.h"
#include "ptp/phc.h"
#include "rig/rig.h"

#include <stdio.h>

static void print_interfaces(const Rig *rig)
{
    JsonObject *clocks = json_object_new();
    for (int link = 0; link < rig->n_links; link++) {
        const char *name = rig->links[link].interface;
        if (json_object_has_member(clocks, name)) {
            continue;
        }
        g_autofree char *path = phc_path(name);
        json_object_set_string_member(clocks, name, path);
        if (!cli_wants_json()) {
            printf("%s %s\n", name, path != NULL ? path : "none");
        }
    }
    if (cli_wants_json()) {
        cli_print_json(clocks);
    } else {
        json_object_unref(clocks);
    }
}

static ExitStatus run_show(int argc, char **argv, GError **error)
{
    gboolean interfaces = FALSE;
    const GOptionEntry entries[] = {
        {"interfaces", 0, 0, G_OPTION_ARG_NONE, &interfaces,
         "List its interfaces instead, each with its PTP hardware clock", NULL},
        {NULL},
    };
    g_autoptr(Rig) rig =
        cli_parse(&command_show, entries, argc, argv, error) ? rig_load(argv[1], error) : NULL;
    if (rig == NULL) {
        return EXIT_FAILED;
    }
    if (interfaces) {
        print_interfaces(rig);
    } else {
        cli_print_json(rig_to_json(rig));
    }
    return EXIT_GOOD;
}

const Command command_show = {
    .name = "show",
    .operands = "RIG",
    .n_operands = 1,
    .summary = "Print a rig file as JSON, with its defaults filled in",
    .examples = "  rigrec show rig.ini > rig.json\n"
                "  rigrec show rig.ini --interfaces\n",
    .run = run_show,
};
