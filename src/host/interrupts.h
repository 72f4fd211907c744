/* Which CPUs take a NIC's interrupts. */
#pragma once

#include "host/nic.h"

#include <sched.h>

typedef struct {
    int n_interrupts; /* 0 if they cannot be read */
    int n_remote;     /* that can land on a CPU that is not near */
    cpu_set_t used;
    cpu_set_t near; /* the CPUs of the NIC's NUMA node */
} NicInterrupts;

NicInterrupts nic_read_interrupts(const Host *host, const Nic *nic);
/* A shell command that deals them out to the near CPUs, one to each in turn. */
char *nic_interrupts_command(const Host *host, const Nic *nic, const NicInterrupts *interrupts);
