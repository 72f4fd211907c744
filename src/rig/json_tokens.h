/* JSON as a list of tokens. json-glib checks the grammar and decodes strings, but its tree has no
 * positions, keeps only the last of two equal members, and rounds numbers. */
#pragma once

#include "rig/document.h"

enum { TOKEN_STRING = '"', TOKEN_WORD = 'w', TOKEN_END = '\0' };

typedef struct {
    char kind;  /* one of the above, or a bracket or brace */
    char *text; /* a string's content, or a number or literal as it was written */
    int line;
    Span span;
} Token;

/* Of Token: one value with no commas, colons or comments, then TOKEN_END. */
GArray *json_tokens_read(const char *text, GError **error);
