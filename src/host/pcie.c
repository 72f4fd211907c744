#include "host/pcie.h"

enum { MOST_LANES = 16, OLDEST_ADVISED_GENERATION = 3, NEWEST_ADVISED_GENERATION = 5 };

static const struct {
    double gigatransfers;
    double coding;
} generations[PCIE_NEWEST_GENERATION + 1] = {
    {0, 0},
    {2.5, 8.0 / 10},
    {5, 8.0 / 10},
    {8, 128.0 / 130},
    {16, 128.0 / 130},
    {32, 128.0 / 130},
    {64, 242.0 / 256},
};

double pcie_bits_per_s(PcieMode mode)
{
    return generations[mode.generation].gigatransfers * 1e9 * generations[mode.generation].coding *
           mode.lanes;
}

/* A speed reads "16.0 GT/s PCIe", "16 GT/s" or "Unknown". */
static PcieMode read_mode(const char *folder, const char *speed_file, const char *width_file)
{
    double gigatransfers = host_read_number(folder, speed_file, 0);
    int lanes = (int)host_read_number(folder, width_file, 0);
    for (int i = 1; i <= PCIE_NEWEST_GENERATION && lanes > 0 && lanes <= 2 * MOST_LANES; i++) {
        if (generations[i].gigatransfers == gigatransfers) {
            return (PcieMode){i, lanes};
        }
    }
    return (PcieMode){0};
}

/* The folders of the PCI functions from the device upwards. */
static GPtrArray *list_functions(const char *device)
{
    GPtrArray *functions = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = g_strdup(device);
    for (char *slash = NULL; (slash = strrchr(folder, '/')) != NULL; *slash = '\0') {
        if (g_pattern_match_simple("/????*:??:??.?", slash)) {
            g_ptr_array_add(functions, g_strdup(folder));
        }
    }
    return functions;
}

/* `upper` is NULL where no port shows. Either end may be silent, as a virtual function is. */
static PcieLink read_link(const char *lower, const char *upper)
{
    PcieLink link = {.mode = read_mode(lower, "current_link_speed", "current_link_width"),
                     .best = read_mode(lower, "max_link_speed", "max_link_width")};
    const char *address = strrchr(lower, '/') + 1;
    g_strlcpy(link.device, address, MIN(sizeof link.device, strlen(address) - 1));
    g_strlcpy(link.port, upper != NULL ? strrchr(upper, '/') + 1 : link.device, sizeof link.port);
    PcieMode above = upper != NULL ? read_mode(upper, "current_link_speed", "current_link_width")
                                   : (PcieMode){0};
    if (above.generation > 0 &&
        (link.mode.generation == 0 || pcie_bits_per_s(above) < pcie_bits_per_s(link.mode))) {
        link.mode = above;
    }
    return link;
}

PciePath pcie_path_read(const char *device)
{
    PciePath path = {0};
    g_autoptr(GPtrArray) functions = list_functions(device);
    /* In pairs: between a switch's upstream and downstream ports there is no link. */
    for (guint i = 0; i < functions->len && path.n_links < PCIE_MOST_LINKS; i += 2) {
        PcieLink link =
            read_link(functions->pdata[i], i + 1 < functions->len ? functions->pdata[i + 1] : NULL);
        if (link.mode.generation > 0) {
            path.links[path.n_links++] = link;
        }
        /* A Thunderbolt tunnel above it states 2.5 GT/s, whatever it carries. */
        g_autofree char *removable = host_read_text(functions->pdata[i], "removable");
        if (g_strcmp0(removable, "removable") == 0) {
            break;
        }
    }
    return path;
}

bool pcie_path_crosses(const PciePath *path, const PcieLink *link)
{
    for (int i = 0; i < path->n_links; i++) {
        if (g_str_equal(path->links[i].port, link->port)) {
            return true;
        }
    }
    return false;
}

char *pcie_modes_for(double bits_per_s)
{
    GString *text = g_string_new(NULL);
    int fewest_lanes = 2 * MOST_LANES;
    for (int i = OLDEST_ADVISED_GENERATION; i <= NEWEST_ADVISED_GENERATION; i++) {
        PcieMode mode = {i, 1};
        while (mode.lanes < fewest_lanes && pcie_bits_per_s(mode) * PCIE_SURE_SHARE < bits_per_s) {
            mode.lanes *= 2;
        }
        if (mode.lanes < fewest_lanes) {
            g_string_append_printf(text, "%sGen%d x%d", text->len > 0 ? " or " : "", i, mode.lanes);
            fewest_lanes = mode.lanes;
        }
    }
    return g_string_free(text, text->len == 0);
}
