/* Errors are GErrors; cli/ prints each once and picks the exit status from its code. What does not
 * stop the work goes through g_message and g_warning, which cli/ also prints. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RIGREC_ERROR (rigrec_error_quark())
GQuark rigrec_error_quark(void);

typedef enum {
    RIGREC_ERROR_FAILED, /* could not do it */
    RIGREC_ERROR_USAGE,  /* the command line or the rig file is at fault */
} RigrecError;

void error_set(GError **error, RigrecError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends ": " and the text of errno. */
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For `return fail(error, ...)`. Macros, so that the static analyser sees the false. */
#define fail(error, ...) (error_set(error, RIGREC_ERROR_FAILED, __VA_ARGS__), false)
#define fail_usage(error, ...) (error_set(error, RIGREC_ERROR_USAGE, __VA_ARGS__), false)
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), false)
