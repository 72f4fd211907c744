/* Small helpers for messages and lists of names. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* For g_ptr_array_sort() of strings. */
static inline int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}
