/* People write "void add(const float *a)" less its parameter's name; the demangler writes "add(float
 * const*)". Both are brought to a spelling with `const` after its type, and spaces only between words. */
#include "object/names.h"

#include "base/bytes.h"
#include "object/demangle.h"

enum { MAX_TRACKED_DEPTH = 64 };

static bool is_word_char(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

static coload_bytes next_token(const char **text) {
    const char *start = *text + strspn(*text, " \t\r\n"), *end = start;
    while (is_word_char(*end))
        end++;
    *text = end == start && *end ? end + 1 : end;
    return (coload_bytes){(const uint8_t *)start, (size_t)(*text - start)};
}

static char *emit(const char *start, char *out, coload_bytes token) {
    if (out > start && is_word_char(out[-1]) && is_word_char((char)token.data[0]))
        *out++ = ' ';
    return mempcpy(out, token.data, token.size);
}

static const char *canonical(coload_arena *arena, const char *text) {
    /* Moving a `const` can add one space, and takes five characters. */
    char *start = COLOAD_NEW(arena, char, 2 * strlen(text) + 1), *out = start;
    uint64_t owed =
        0; /* A bit for each depth of brackets at which a `const` waits for the end of its type. */
    unsigned depth = 0;
    for (coload_bytes token; (token = next_token(&text)).size > 0;) {
        char c = (char)token.data[0];
        uint64_t bit = depth < MAX_TRACKED_DEPTH ? UINT64_C(1) << depth : 0;
        if (coload_equals(token, "__restrict__") || coload_equals(token, "__restrict") ||
            (out == start &&
             (coload_equals(token, "void") || coload_equals(token, "__global__") || c == ':')))
            continue;
        if (bit && out > start && coload_equals(token, "const") && strchr("(<,", out[-1])) {
            owed |= bit;
            continue;
        }
        if ((owed & bit) && strchr("*&,)>", c)) {
            owed &= ~bit;
            out = emit(start, out, coload_bytes_of("const"));
        }
        depth += (c == '(' || c == '<') - (depth > 0 && (c == ')' || c == '>'));
        out = emit(start, out, token);
    }
    return start;
}

/* The length of a name without the template arguments at its end. */
static size_t template_length(const char *name, size_t length) {
    size_t depth = 0;
    for (size_t i = length; length > 0 && name[length - 1] == '>' && i-- > 0;) {
        depth += name[i] == '>';
        if (name[i] == '<' && --depth == 0)
            return i;
    }
    return length;
}

static const char *identifier_of(coload_arena *arena, const char *full) {
    size_t end = template_length(full, coload_name_length(full)), start = end;
    while (start > 0 && is_word_char(full[start - 1]))
        start--;
    return coload_arena_string(arena, full + start, end - start);
}

coload_name coload_name_create(coload_arena *arena, const char *symbol, const char *signature) {
    const char *full = canonical(arena, signature);
    size_t length = coload_name_length(full);
    return (coload_name){
        .forms =
            {
                [COLOAD_NAME_SYMBOL] = coload_arena_string(arena, symbol, strlen(symbol)),
                [COLOAD_NAME_SIGNATURE] = full,
                [COLOAD_NAME_SOURCE] = coload_arena_string(arena, full, length),
                [COLOAD_NAME_TEMPLATE] = coload_arena_string(arena, full, template_length(full, length)),
            },
        .shown = coload_arena_string(arena, signature, strlen(signature)),
        .identifier = identifier_of(arena, full),
    };
}

coload_query coload_query_create(coload_arena *arena, const char *text) {
    const char *full = canonical(arena, text);
    return (coload_query){text, full, identifier_of(arena, full)};
}

/* Whether `name` is `ending` in some namespace. */
static bool ends_in_scope(const char *name, const char *ending) {
    size_t length = strlen(name), wanted = strlen(ending);
    return wanted > 0 && length > wanted && name[length - wanted - 1] == ':' &&
           strcmp(name + length - wanted, ending) == 0;
}

unsigned coload_query_match(const coload_query *query, const coload_name *name) {
    if (strcmp(query->text, name->forms[COLOAD_NAME_SYMBOL]) == 0)
        return COLOAD_MATCH_SYMBOL;
    unsigned best = 0;
    for (unsigned form = COLOAD_NAME_SIGNATURE; form < COLOAD_NAME_FORMS; form++) {
        if (strcmp(query->canonical, name->forms[form]) == 0)
            return COLOAD_MATCH_SYMBOL - form;
        if (!best && ends_in_scope(name->forms[form], query->canonical))
            best = 1;
    }
    return best;
}
