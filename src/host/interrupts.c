#include "host/interrupts.h"

#include "base/placement.h"

static bool read_cpus(const char *folder, const char *name, cpu_set_t *cpus)
{
    g_autofree char *text = host_read_text(folder, name);
    return text != NULL && cpu_list_parse(text, cpus);
}

static char *device_folder(const Host *host, const Nic *nic)
{
    return g_build_filename(host->sysfs, "class/net", nic->name, "device", NULL);
}

NicInterrupts nic_read_interrupts(const Host *host, const Nic *nic)
{
    NicInterrupts found = {0};
    g_autofree char *device = device_folder(host, nic);
    if (!read_cpus(device, "local_cpulist", &found.near)) {
        return found;
    }
    g_autoptr(GPtrArray) numbers = host_list(device, "msi_irqs");
    for (guint i = 0; i < numbers->len; i++) {
        g_autofree char *folder = g_build_filename(host->procfs, "irq", numbers->pdata[i], NULL);
        cpu_set_t cpus;
        /* The first is where it goes, the second only where it may. */
        if (read_cpus(folder, "effective_affinity_list", &cpus) ||
            read_cpus(folder, "smp_affinity_list", &cpus)) {
            cpu_set_t near;
            CPU_AND(&near, &cpus, &found.near);
            CPU_OR(&found.used, &found.used, &cpus);
            found.n_interrupts++;
            found.n_remote += !CPU_EQUAL(&near, &cpus);
        }
    }
    return found;
}

char *nic_interrupts_command(const Host *host, const Nic *nic, const NicInterrupts *interrupts)
{
    g_autoptr(GString) cpus = g_string_new(NULL);
    for (int cpu = 0, n = 0; cpu < CPU_SETSIZE && n < interrupts->n_interrupts; cpu++) {
        if (CPU_ISSET(cpu, &interrupts->near)) {
            g_string_append_printf(cpus, " %d", cpu);
            n++;
        }
    }
    g_autofree char *device = device_folder(host, nic);
    return g_strdup_printf("set --%s; for irq in $(ls %s/msi_irqs); do "
                           "echo $1 > %s/irq/$irq/smp_affinity_list; set -- $@ $1; shift; done",
                           cpus->str, device, host->procfs);
}
