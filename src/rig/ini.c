/* The INI reader. inih would cut section names at 49 bytes, hide sections that have no keys, and
 * not tell where a value stands, which editing needs. */
#include "rig/document.h"
#include "rig/names.h"
#include "rig/source.h"

#include <string.h>

typedef struct {
    const char *text; /* the whole file */
    const char *start;
    const char *end;
    int number;
} Line;

/* Word processors turn straight quotes into the last two pairs. */
static const struct {
    const char *open;
    const char *close;
} quotes[] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};

static const char *find_any(const char *at, const char *end, const char *signs)
{
    while (at < end && strchr(signs, *at) == NULL) {
        at++;
    }
    return at;
}

static char *copy_trimmed(const char *start, const char *end)
{
    start = skip_space(start, end);
    return g_strndup(start, (size_t)(skip_space_back(start, end) - start));
}

static bool is_blank_or_comment(const char *at, const char *end)
{
    at = skip_space(at, end);
    return at == end || *at == ';' || *at == '#';
}

static int opening_quote(const char *at)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(quotes); i++) {
        if (strncmp(at, quotes[i].open, strlen(quotes[i].open)) == 0) {
            return i;
        }
    }
    return -1;
}

static char *copy_unquoted(const char *start, const char *end)
{
    g_autofree char *word = copy_trimmed(start, end);
    int quote = opening_quote(word);
    const char *inside = quote < 0 ? word : word + strlen(quotes[quote].open);
    if (quote < 0 || !g_str_has_suffix(inside, quotes[quote].close)) {
        return g_steal_pointer(&word);
    }
    return g_strndup(inside, strlen(inside) - strlen(quotes[quote].close));
}

static bool find_kind(const char *word, int line, SectionKind *kind, GError **error)
{
    const char *known[N_SECTION_KINDS + 1] = {0};
    for (*kind = 0; *kind < N_SECTION_KINDS; (*kind)++) {
        known[*kind] = section_info(*kind)->name;
        if (g_ascii_strcasecmp(word, known[*kind]) == 0) {
            return true;
        }
    }
    g_autofree char *advice = name_advice(word, known);
    return fail_at(error, line, "unknown section '%.64s'; %s", word, advice);
}

static Section *read_header(Document *document, Line line, GError **error)
{
    const char *close = find_any(line.start, line.end, "]");
    if (close == line.end || !is_blank_or_comment(close + 1, line.end)) {
        (void)fail_at(error, line.number,
                      "a section header stands alone on its line, like [camera left]");
        return NULL;
    }
    const char *start = skip_space(line.start + 1, close);
    const char *gap = start;
    while (gap < close && skip_space(gap, close) == gap) {
        gap = g_utf8_next_char(gap);
    }
    g_autofree char *word = copy_trimmed(start, gap);
    SectionKind kind = SECTION_RIG;
    if (!find_kind(word, line.number, &kind, error)) {
        return NULL;
    }
    Section *section = document_add_section(document, kind, line.number, error);
    if (section != NULL && skip_space(gap, close) < close) {
        section->name = copy_unquoted(gap, close);
    }
    return section;
}

static bool read_quoted(Line line, const char *start, Entry *entry, GError **error)
{
    int quote = opening_quote(start);
    const char *inside = start + strlen(quotes[quote].open);
    const char *close = g_strstr_len(inside, line.end - inside, quotes[quote].close);
    if (close == NULL) {
        return fail_at(error, line.number, "the quote is not closed; end the value with %s",
                       quotes[quote].close);
    }
    const char *end = close + strlen(quotes[quote].close);
    if (!is_blank_or_comment(end, line.end)) {
        return fail_at(error, line.number,
                       "text follows the closing quote; start a comment with ; or move the quote");
    }
    entry->value = g_strndup(inside, (size_t)(close - inside));
    entry->value_span = (Span){(size_t)(start - line.text), (size_t)(end - line.text)};
    return true;
}

static bool read_bare(Line line, const char *start, bool is_text, Entry *entry, GError **error)
{
    const char *comment = find_any(start, line.end, ";#");
    const char *end = skip_space_back(start, comment);
    if (is_text && comment < line.end && end == comment && end > start) {
        return fail_at(error, line.number,
                       "'%c' may start a comment or belong to the value; put a space before it, "
                       "or the value in quotes",
                       *comment);
    }
    entry->value = g_strndup(start, (size_t)(end - start));
    entry->value_span = (Span){(size_t)(start - line.text), (size_t)(end - line.text)};
    return true;
}

static bool read_entry(Section *section, Line line, GError **error)
{
    const char *sign = find_any(line.start, line.end, "=:");
    if (sign == line.end || sign == line.start) {
        return fail_at(error, line.number,
                       "expected key = value, a [section], or a comment after ; or #");
    }
    g_autofree char *key = copy_unquoted(line.start, sign);
    if (section == NULL) {
        return fail_at(error, line.number, "'%.64s' is in no section; put one above it, like [rig]",
                       key);
    }
    const Key *known = key_find(section->kind, key);
    bool is_text = known != NULL ? key_is_text(known) : key_feature_name(key) != NULL;
    const char *start = skip_space(sign + 1, line.end);
    Entry entry = {.line = line.number};
    if (opening_quote(start) >= 0 ? !read_quoted(line, start, &entry, error)
                                  : !read_bare(line, start, is_text, &entry, error)) {
        return false;
    }
    entry.key = g_steal_pointer(&key);
    section_add_entry(section, entry);
    return true;
}

bool document_read_ini(Document *document, const char *text, GError **error)
{
    Section *section = NULL;
    Line line = {.text = text};
    for (const char *next = text; *next != '\0';) {
        line.number++;
        line.end = next + strcspn(next, "\r\n");
        line.start = skip_space(next, line.end);
        next = line.end + (*line.end == '\0' ? 0 : ends_line(line.end) ? 1 : 2);
        if (is_blank_or_comment(line.start, line.end)) {
            continue;
        }
        if (*line.start == '[') {
            section = read_header(document, line, error);
        } else if (!read_entry(section, line, error)) {
            return false;
        }
        if (section == NULL) {
            return false;
        }
        section->insert_at = (size_t)(line.end - text);
    }
    return true;
}
