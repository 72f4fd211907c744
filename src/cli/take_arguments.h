/* The options that `record` and `arm` share. */
#pragma once

#include "record/recorder.h"

typedef struct {
    char *out;
    char *sets;
    char *seconds;
    char *start_at;
    char *store;
    char *png_every;
    char *backend;
    char *gpu_memory;
    gboolean debayer_all;
    gboolean compress_all;
    gboolean strict;
} TakeArguments;

/* To splice into a command's table, which words --out, --sets and --seconds itself. */
// clang-format off
#define TAKE_ARGUMENT_ENTRIES(arguments)                                                           \
    {"strict", 0, 0, G_OPTION_ARG_NONE, &(arguments).strict,                                       \
     "Stop at the first set that is not complete", NULL},                                          \
    {"store", 0, 0, G_OPTION_ARG_STRING, &(arguments).store,                                       \
     "raw (the default), lossless (compressed), rgb (debayered) or none (the index only)",         \
     "MODE"},                                                                                      \
    {"png-every", 0, 0, G_OPTION_ARG_STRING, &(arguments).png_every,                               \
     "Write sets 0, N, 2N, ... as debayered pictures too", "N"},                                   \
    {"backend", 0, 0, G_OPTION_ARG_STRING, &(arguments).backend,                                   \
     "What debayers and compresses: auto (the default), cuda or cpu", "NAME"},                     \
    {"debayer-all", 0, 0, G_OPTION_ARG_NONE, &(arguments).debayer_all,                             \
     "Debayer every frame, whatever is stored", NULL},                                             \
    {"compress-all", 0, 0, G_OPTION_ARG_NONE, &(arguments).compress_all,                           \
     "With --store none: compress every frame, and discard it", NULL},                             \
    {"gpu-memory", 0, 0, G_OPTION_ARG_STRING, &(arguments).gpu_memory,                             \
     "How frames reach the GPU: auto (the default), copy, mapped or managed", "MODE"}
// clang-format on

bool take_arguments_read(const TakeArguments *arguments, RecordOptions *options, GError **error);
void take_arguments_clear(TakeArguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TakeArguments, take_arguments_clear)

/* From seconds. It leaves the duration alone if `text` is NULL. */
bool parse_duration(const char *option, const char *text, int64_t *duration_ns, GError **error);
