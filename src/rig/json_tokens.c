#include "rig/json_tokens.h"

#include "rig/source.h"

#include <string.h>

typedef struct {
    const char *text;
    const char *end;
    const char *at;
    int line;
    int depth;
    GArray *tokens;
    GString *skeleton; /* the same JSON with every token on the same line, and no comments */
} Scanner;

static void token_clear(void *token)
{
    g_free(((Token *)token)->text);
}

static void advance(Scanner *scanner, const char *to)
{
    for (; scanner->at < to; scanner->at++) {
        if (ends_line(scanner->at)) {
            scanner->line++;
            g_string_append_c(scanner->skeleton, '\n');
        }
    }
}

static void skip_space_and_comments(Scanner *scanner)
{
    for (;;) {
        advance(scanner, skip_space(scanner->at, scanner->end));
        const char *at = scanner->at;
        const char *close = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (close != NULL) {
            advance(scanner, close + 2);
        } else if (*at == '#' || strncmp(at, "//", 2) == 0) {
            advance(scanner, at + strcspn(at, "\r\n"));
        } else {
            return;
        }
    }
}

static void add_token(Scanner *scanner, char kind, char *text, size_t length)
{
    size_t start = (size_t)(scanner->at - scanner->text);
    Token token = {.kind = kind, .line = scanner->line, .span = {start, start + length}};
    token.text = text;
    g_array_append_val(scanner->tokens, token);
    scanner->at += length;
}

/* json-glib guesses at unknown escapes, ends a string at \u0000 and may abort on half a surrogate
 * pair, so it gets none of them. */
static size_t escape_length(const char *at)
{
    if (at[1] != 'u') {
        return at[1] != '\0' && strchr("\"\\/bfnrt", at[1]) != NULL ? 2 : 0;
    }
    unsigned unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i])) {
            return 0;
        }
        unit = unit * 16 + (unsigned)g_ascii_xdigit_value(at[i]);
    }
    if (unit >= 0xd800 && unit < 0xdc00) {
        g_autofree char *low = g_strndup(at + 6, 6);
        return g_regex_match_simple("^\\\\u[dD][c-fC-F][[:xdigit:]]{2}", low, 0, 0) ? 12 : 0;
    }
    return unit == 0 || (unit >= 0xdc00 && unit < 0xe000) ? 0 : 6;
}

static char *decode_string(const char *start, size_t length)
{
    if (memchr(start, '\\', length) == NULL) {
        return g_strndup(start + 1, length - 2);
    }
    g_autofree char *array = g_strdup_printf("[%.*s]", (int)length, start);
    g_autoptr(JsonNode) node = json_from_string(array, NULL);
    return node == NULL ? NULL
                        : g_strdup(json_array_get_string_element(json_node_get_array(node), 0));
}

static bool scan_string(Scanner *scanner, GError **error)
{
    const char *at = scanner->at + 1;
    while (*(at += strcspn(at, "\"\\\r\n")) == '\\' && escape_length(at) > 0) {
        at += escape_length(at);
    }
    if (*at != '"' && *at != '\\') {
        return fail_at(error, scanner->line, "the string is not closed; end it with \"");
    }
    size_t length = (size_t)(at + 1 - scanner->at);
    char *text = *at == '"' ? decode_string(scanner->at, length) : NULL;
    if (text == NULL) {
        return fail_at(error, scanner->line,
                       "the string has a bad escape, %.6s; a backslash itself is written \\\\", at);
    }
    add_token(scanner, TOKEN_STRING, text, length);
    g_string_append(scanner->skeleton, "\"\" ");
    return true;
}

static bool scan_word(Scanner *scanner, GError **error)
{
    size_t length = strcspn(scanner->at + 1, "{}[],:\"# \t\r\n/") + 1;
    char *word = g_strndup(scanner->at, length);
    add_token(scanner, TOKEN_WORD, word, length);
    if (!g_ascii_isdigit(word[word[0] == '-']) && !g_str_equal(word, "true") &&
        !g_str_equal(word, "false") && !g_str_equal(word, "null")) {
        return fail_at(error, scanner->line,
                       "%.64s is not valid JSON; put text and fractions in straight double quotes",
                       word);
    }
    g_string_append(scanner->skeleton, "0 ");
    return true;
}

static bool scan_sign(Scanner *scanner, GError **error)
{
    char sign = *scanner->at;
    g_string_append_c(scanner->skeleton, sign);
    if (sign == ',' || sign == ':') {
        scanner->at++;
        return true;
    }
    add_token(scanner, sign, NULL, 1);
    scanner->depth += sign == '{' || sign == '[' ? 1 : -1;
    return scanner->depth <= RIG_MAX_NESTING ||
           fail_at(error, scanner->line, "nested more than %d deep; is it the right file?",
                   RIG_MAX_NESTING);
}

static bool scan(Scanner *scanner, GError **error)
{
    do {
        skip_space_and_comments(scanner);
        char first = *scanner->at;
        if (first == '\0') {
            return fail_at(error, scanner->line, "the JSON ends early; close every { and [");
        }
        bool scanned = first == '"'                      ? scan_string(scanner, error)
                       : strchr("{}[],:", first) != NULL ? scan_sign(scanner, error)
                                                         : scan_word(scanner, error);
        if (!scanned) {
            return false;
        }
    } while (scanner->depth > 0);
    skip_space_and_comments(scanner);
    add_token(scanner, TOKEN_END, NULL, 0);
    return *scanner->at == '\0' ||
           fail_at(error, scanner->line, "text follows the end of the JSON; check the braces");
}

static void note_line(JsonParser *parser, G_GNUC_UNUSED void *cause, int *line)
{
    *line = (int)json_parser_get_current_line(parser);
}

static bool check_grammar(const char *skeleton, GError **error)
{
    g_autoptr(JsonParser) parser = json_parser_new();
    g_autoptr(GError) cause = NULL;
    int line = 1;
    g_signal_connect(parser, "error", G_CALLBACK(note_line), &line);
    if (json_parser_load_from_data(parser, skeleton, -1, &cause)) {
        return true;
    }
    if (cause->code == JSON_PARSER_ERROR_TRAILING_COMMA) {
        return fail_at(error, line, "JSON allows no comma before } or ]; remove it");
    }
    return fail_at(error, line,
                   "not valid JSON; check the commas, colons and brackets around this line");
}

GArray *json_tokens_read(const char *text, GError **error)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    g_array_set_clear_func(tokens, token_clear);
    g_autoptr(GString) skeleton = g_string_new(NULL);
    Scanner scanner = {text, text + strlen(text), text, 1, 0, tokens, skeleton};
    if (!scan(&scanner, error) || !check_grammar(skeleton->str, error)) {
        return NULL;
    }
    return g_steal_pointer(&tokens);
}
