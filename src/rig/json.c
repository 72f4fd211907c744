/* The JSON reader. Each function starts at `*next`, and leaves it after what it has read. */
#include "rig/json_tokens.h"
#include "rig/names.h"
#include "rig/source.h"

static const Token *take(const Token **next)
{
    return (*next)->kind == TOKEN_END ? *next : (*next)++;
}

static bool take_if(const Token **next, char kind)
{
    return (*next)->kind == kind && take(next) != NULL;
}

static bool expect(const Token **next, char kind, const char *what, GError **error)
{
    return take_if(next, kind) || fail_at(error, (*next)->line, "expected %s", what);
}

/* For an object that was just read: where the token before its closing brace ends. */
static size_t end_before_brace(const Token *next)
{
    return next[-2].span.end;
}

static bool read_entry(const Token **next, Section *section, const char *prefix, GError **error)
{
    const Token *key = *next;
    if (!expect(next, TOKEN_STRING, "a key in double quotes", error)) {
        return false;
    }
    const Token *value = take(next);
    if (value->text == NULL) {
        return fail_at(error, key->line, "'%.64s' takes one string or number, not a list or object",
                       key->text);
    }
    bool is_null = value->kind == TOKEN_WORD && g_str_equal(value->text, "null");
    section_add_entry(section,
                      (Entry){g_strconcat(prefix, key->text, NULL),
                              is_null ? NULL : g_strdup(value->text), key->line, value->span});
    return true;
}

static bool read_feature_object(const Token **next, Section *section, GError **error)
{
    bool good = expect(next, '{', "features like {\"GainAuto\": \"Off\"}", error);
    while (good && !take_if(next, '}')) {
        good = read_entry(next, section, FEATURE_PREFIX, error);
    }
    return good;
}

static bool read_features(const Token **next, Section *section, GError **error)
{
    if (!take_if(next, '[')) {
        return read_feature_object(next, section, error);
    }
    bool good = true;
    while (good && !take_if(next, ']')) {
        good = read_feature_object(next, section, error);
    }
    return good;
}

static bool is_key(const Token *token, const char *name)
{
    return token->kind == TOKEN_STRING && g_ascii_strcasecmp(token->text, name) == 0;
}

static bool note_once(const Token *key, int *first_line, GError **error)
{
    if (*first_line != 0) {
        return fail_at(error, key->line, "'%s' is already on line %d; remove one", key->text,
                       *first_line);
    }
    *first_line = key->line;
    return true;
}

static bool read_name(const Token **next, Section *section, GError **error)
{
    const Token *name = take(next);
    if (name->text == NULL || (name->kind == TOKEN_WORD && g_ascii_isalpha(name->text[0]))) {
        return fail_at(error, name->line, "a name is a string, like \"left\"");
    }
    section->name = g_strdup(name->text);
    section->line = name->line;
    return true;
}

static bool read_section(const Token **next, Document *document, SectionKind kind, GError **error)
{
    const Token *brace = *next;
    if (!expect(next, '{', "an object, in { and }", error)) {
        return false;
    }
    Section *section = document_add_section(document, kind, brace->line, error);
    if (section == NULL) {
        return false;
    }
    int name_line = 0;
    int features_line = 0;
    bool good = true;
    while (good && !take_if(next, '}')) {
        if (section_info(kind)->plural != NULL && is_key(*next, "name")) {
            good = note_once(take(next), &name_line, error) && read_name(next, section, error);
        } else if (is_key(*next, "features")) {
            good =
                note_once(take(next), &features_line, error) && read_features(next, section, error);
        } else {
            good = read_entry(next, section, "", error);
        }
    }
    section->insert_at = good ? end_before_brace(*next) : 0;
    return good;
}

static bool read_sections(const Token **next, Document *document, SectionKind kind, GError **error)
{
    if (section_info(kind)->plural == NULL) {
        return read_section(next, document, kind, error);
    }
    bool good = expect(next, '[', "a list like [{\"name\": \"left\", ...}]", error);
    while (good && !take_if(next, ']')) {
        good = read_section(next, document, kind, error);
    }
    return good;
}

static bool find_kind(const Token *key, SectionKind *kind, GError **error)
{
    const char *known[N_SECTION_KINDS + 1] = {0};
    for (*kind = 0; *kind < N_SECTION_KINDS; (*kind)++) {
        const SectionInfo *info = section_info(*kind);
        known[*kind] = info->plural != NULL ? info->plural : info->name;
        if (is_key(key, known[*kind])) {
            return true;
        }
    }
    g_autofree char *advice = name_advice(key->text, known);
    return fail_at(error, key->line, "unknown section '%.64s'; %s", key->text, advice);
}

bool document_read_json(Document *document, const char *text, GError **error)
{
    g_autoptr(GArray) tokens = json_tokens_read(text, error);
    if (tokens == NULL) {
        return false;
    }
    const Token *next = &g_array_index(tokens, Token, 0);
    int first_lines[N_SECTION_KINDS] = {0};
    bool good = expect(&next, '{', "one object that holds \"links\" and \"cameras\"", error);
    while (good && !take_if(&next, '}')) {
        const Token *key = next;
        SectionKind kind = SECTION_RIG;
        good = expect(&next, TOKEN_STRING, "a key in double quotes", error) &&
               find_kind(key, &kind, error) && note_once(key, &first_lines[kind], error) &&
               read_sections(&next, document, kind, error);
    }
    document->insert_at = good ? end_before_brace(next) : 0;
    return good;
}
