/* The PCIe links between a device and the processor. */
#pragma once

#include "host/host.h"

enum { PCIE_MOST_LINKS = 8, PCIE_NAME_BYTES = 24, PCIE_NEWEST_GENERATION = 6 };

/* Packet headers take a twentieth of a link at the very least, and a fifth with small payloads. */
#define PCIE_BEST_SHARE 0.95
#define PCIE_SURE_SHARE 0.8

typedef struct {
    int generation; /* 0 is unknown */
    int lanes;
} PcieMode;

typedef struct {
    char port[PCIE_NAME_BYTES];   /* its upper end, which tells it from every other link */
    char device[PCIE_NAME_BYTES]; /* its lower end, without the function: "0000:01:00" */
    PcieMode mode;
    PcieMode best; /* that its lower end could do */
} PcieLink;

/* From the device upwards. Links that do not tell their mode are left out. */
typedef struct {
    int n_links;
    PcieLink links[PCIE_MOST_LINKS];
} PciePath;

/* `device` is a resolved folder of sysfs. */
PciePath pcie_path_read(const char *device);
bool pcie_path_crosses(const PciePath *path, const PcieLink *link);
/* In one direction, before packet headers. */
double pcie_bits_per_s(PcieMode mode);
/* The modes that surely carry this load, as "Gen4 x16 or Gen5 x8"; NULL if none does. */
char *pcie_modes_for(double bits_per_s);
