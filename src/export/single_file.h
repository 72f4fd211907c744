/* A result that is one file, at the path that the user gave as --out. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* It may leave the stream's own errors to the caller. */
typedef bool (*FileFiller)(FILE *file, void *data, GError **error);

/* Refuses a folder, and a take's own files. `what` and `example` are for the message. */
bool single_file_check(const char *path, const char *what, const char *example, GError **error);
/* Makes the folders above it. A regular file appears whole or not at all. */
bool single_file_write(const char *path, FileFiller fill, void *data, GError **error);
/* Whether the path names stdout, where a message would then spoil the file. */
bool single_file_is_stdout(const char *path);
