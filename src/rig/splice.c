#include "rig/splice.h"

#include <string.h>

static const char *line_end_of(const char *text)
{
    const char *first = text + strcspn(text, "\r\n");
    if (*first != '\r') {
        return "\n";
    }
    return first[1] == '\n' ? "\r\n" : "\r";
}

static char *indent_at(const char *text, size_t offset)
{
    while (offset > 0 && text[offset - 1] != '\n' && text[offset - 1] != '\r') {
        offset--;
    }
    return g_strndup(text + offset, strspn(text + offset, " \t"));
}

static char *ini_literal(const char *value)
{
    if (!g_regex_match_simple("[;#]|^[\\s\"'“‘]|\\s$", value, 0, 0)) {
        return g_strdup(value);
    }
    const char *quote = strchr(value, '"') == NULL ? "\"" : "'";
    return g_strconcat(quote, value, quote, NULL);
}

static char *json_literal(const Change *change)
{
    const Key *key = key_find(change->kind, change->key);
    if (key != NULL && !key_is_text(key) &&
        g_regex_match_simple("^-?(0|[1-9][0-9]*)(\\.[0-9]+)?$", change->value, 0, 0)) {
        return g_strdup(change->value);
    }
    g_autoptr(JsonNode) node = json_node_init_string(json_node_alloc(), change->value);
    return json_to_string(node, FALSE);
}

static void add_to_ini(GString *text, const Change *change, const char *literal)
{
    const char *line_end = line_end_of(text->str);
    if (change->section == NULL) {
        g_string_append_printf(
            text, "%s%s[%s]%s%s = %s%s", g_str_has_suffix(text->str, line_end) ? "" : line_end,
            line_end, section_info(change->kind)->name, line_end, change->key, literal, line_end);
        return;
    }
    g_autofree char *indent = indent_at(text->str, change->section->insert_at);
    g_autofree char *line = g_strconcat(line_end, indent, change->key, " = ", literal, NULL);
    g_string_insert(text, (gssize)change->section->insert_at, line);
}

/* First in its object, where it parts no member from a comment that follows it. */
static void add_json_member(GString *text, size_t at, const char *member)
{
    g_autofree char *indent = indent_at(text->str, at);
    char before = text->str[at - strlen(indent) - 1];
    bool starts_line = (before == '\n' || before == '\r') &&
                       strspn(text->str + at - strlen(indent), " \t") == strlen(indent);
    g_autofree char *added = NULL;
    if (text->str[at] == '}') {
        added = g_strdup(member);
    } else if (starts_line) {
        added = g_strconcat(member, ",", line_end_of(text->str), indent, NULL);
    } else {
        added = g_strconcat(member, ", ", NULL);
    }
    g_string_insert(text, (gssize)at, added);
}

static void add_to_json(GString *text, const Document *document, const Change *change,
                        const char *literal)
{
    g_autofree char *member = g_strdup_printf("\"%s\": %s", change->key, literal);
    if (change->section != NULL) {
        add_json_member(text, change->section->insert_at, member);
        return;
    }
    g_autofree char *section =
        g_strdup_printf("\"%s\": {%s}", section_info(change->kind)->name, member);
    add_json_member(text, document->insert_at, section);
}

void splice_change(GString *text, const Document *document, const Change *change)
{
    g_autofree char *literal =
        document->is_json ? json_literal(change) : ini_literal(change->value);
    if (change->entry != NULL) {
        Span old = change->entry->value_span;
        g_string_erase(text, (gssize)old.start, (gssize)(old.end - old.start));
        g_string_insert(text, (gssize)old.start, literal);
    } else if (document->is_json) {
        add_to_json(text, document, change, literal);
    } else {
        add_to_ini(text, change, literal);
    }
}
