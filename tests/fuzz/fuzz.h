/* What the libFuzzer targets share. scripts/fuzz.sh builds and runs them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* Defines what a target does once, before its first input. */
#define FUZZ_SET_UP() int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)

static inline void fuzz_write_file(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wbe");
    g_assert_nonnull(file);
    g_assert_true(bytes == 0 || fwrite(data, bytes, 1, file) == 1);
    g_assert_cmpint(fclose(file), ==, 0);
}

/* Adds a valid input to the folder that RIGREC_FUZZ_CORPUS names, if it names one. */
static inline void fuzz_add_seed(const void *data, size_t bytes)
{
    static int n_seeds = 0;
    const char *corpus = g_getenv("RIGREC_FUZZ_CORPUS");
    if (corpus != NULL) {
        g_autofree char *path = g_strdup_printf("%s/seed-%d", corpus, n_seeds++);
        fuzz_write_file(path, data, bytes);
    }
}

/* A path in this process's own folder under TMPDIR. The caller frees it. */
static inline char *fuzz_scratch_path(const char *name)
{
    static char *folder = NULL;
    if (folder == NULL) {
        folder = g_dir_make_tmp("rigrec-fuzz-XXXXXX", NULL);
        g_assert_nonnull(folder);
    }
    return g_build_filename(folder, name, NULL);
}
