#include "rig/source.h"

#include "base/fd.h"
#include "rig/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"

GByteArray *source_read_file(const char *path, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(1);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? -1 : 1;
    while (count > 0 && bytes->len <= RIG_MAX_FILE_BYTES) {
        uint8_t block[16384];
        count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
        g_byte_array_append(bytes, block, (guint)MAX(count, 0));
    }
    if (count < 0) {
        error_set(error, RIGREC_ERROR_USAGE, "cannot read the rig file %s: %s", path,
                  g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&bytes);
}

static const char *guess_encoding(const uint8_t *bytes, size_t length)
{
    /* A rig file starts with an ASCII character, so a zero byte shows UTF-16 that has no mark. */
    if (length >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) || bytes[1] == 0)) {
        return "UTF-16LE";
    }
    if (length >= 2 && ((bytes[0] == 0xfe && bytes[1] == 0xff) || bytes[0] == 0)) {
        return "UTF-16BE";
    }
    return "UTF-8";
}

static bool check_characters(const char *text, size_t length, GError **error)
{
    const char *valid_end = NULL;
    g_utf8_validate_len(text, length, &valid_end);
    int line = 1;
    const char *at = text;
    for (; at < valid_end && (!g_ascii_iscntrl(*at) || g_ascii_isspace(*at)); at++) {
        line += ends_line(at);
    }
    if (at == text + length) {
        return true;
    }
    if (g_ascii_iscntrl(*at)) {
        return fail_at(error, line, "control character 0x%02x; a rig file is INI or JSON text",
                       *at);
    }
    return fail_at(error, line,
                   "byte 0x%02x means different letters in different encodings; save the file as "
                   "UTF-8",
                   (uint8_t)*at);
}

bool source_decode(Source *source, const char *bytes, size_t length, GError **error)
{
    if (length > RIG_MAX_FILE_BYTES) {
        return fail_file(error, "over %d MiB, the limit for a rig file; is it the right file?",
                         RIG_MAX_FILE_BYTES >> 20);
    }
    source->encoding = guess_encoding((const uint8_t *)bytes, length);
    if (g_str_equal(source->encoding, "UTF-8")) {
        source->text = g_string_free(g_string_new_len(bytes, (gssize)length), FALSE);
    } else {
        source->text =
            g_convert(bytes, (gssize)length, "UTF-8", source->encoding, NULL, &length, NULL);
    }
    if (source->text == NULL) {
        return fail_file(error, "neither UTF-8 nor UTF-16 text; save the file as UTF-8");
    }
    source->has_bom = g_str_has_prefix(source->text, BOM);
    if (source->has_bom) {
        length -= strlen(BOM);
        memmove(source->text, source->text + strlen(BOM), length + 1);
    }
    return check_characters(source->text, length, error);
}

char *source_encode(const Source *like, const char *text, size_t *length, GError **error)
{
    g_autofree char *marked = g_strconcat(like->has_bom ? BOM : "", text, NULL);
    return g_convert(marked, -1, like->encoding, "UTF-8", NULL, length, error);
}

void source_clear(Source *source)
{
    g_free(g_steal_pointer(&source->text));
}

static bool is_space(const char *at)
{
    gunichar letter = g_utf8_get_char(at);
    /* The zero-width space, and the byte order mark that joining two files leaves in the middle. */
    return g_unichar_isspace(letter) || letter == 0x200b || letter == 0xfeff;
}

const char *skip_space(const char *at, const char *end)
{
    while (at < end && is_space(at)) {
        at = g_utf8_next_char(at);
    }
    return at;
}

const char *skip_space_back(const char *start, const char *end)
{
    while (end > start && is_space(g_utf8_prev_char(end))) {
        end = g_utf8_prev_char(end);
    }
    return end;
}
