/* Ctrl-C and its kin. Signals are the whole process's, so this is too. Any thread may ask. */
#pragma once

/* From now on SIGINT, SIGTERM and SIGHUP are counted instead of ending the process. */
void interrupts_catch(void);
int interrupts_count(void);
