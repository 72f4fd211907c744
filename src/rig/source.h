/* The text of a rig file, whatever encoding it was saved in. */
#pragma once

#include "base/error.h"

typedef struct {
    char *text;           /* UTF-8 with no byte order mark; line ends as in the file */
    const char *encoding; /* the file's, as iconv calls it */
    bool has_bom;
} Source;

/* A file's bytes, or enough of them to show that it is too large. */
GByteArray *source_read_file(const char *path, GError **error);
bool source_decode(Source *source, const char *bytes, size_t length, GError **error);
/* `text` as bytes in the encoding of `like`. */
char *source_encode(const Source *like, const char *text, size_t *length, GError **error);
void source_clear(Source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

/* True at the last byte of LF, CRLF or CR. */
static inline bool ends_line(const char *at)
{
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

/* Past white space of any kind, such as the no-break space of text pasted from a web page. */
const char *skip_space(const char *at, const char *end);
/* Where the white space before `end` starts. */
const char *skip_space_back(const char *start, const char *end);

/* Inside this folder a message starts with "LINE: ", or with " " when it is about the whole file.
 * The public functions put "PATH:" before it. */
#define fail_at(error, line, format, ...) fail_usage(error, "%d: " format, line, ##__VA_ARGS__)
#define fail_file(error, ...) fail_usage(error, " " __VA_ARGS__)
