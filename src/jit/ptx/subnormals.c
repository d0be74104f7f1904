/* A kernel built with --use_fast_math or -ftz=true flushes in every instruction. The host can then do that
 * for it at no cost, by the same rule as the GPU, provided that nothing else in the kernel needs subnormals.
 */
#include "jit/ptx/frame.h"

static bool has_modifier(const ptx_statement *statement, const char *const *words) {
    for (uint32_t i = 0; i < statement->modifier_count; i++)
        for (const char *const *word = words; *word; word++)
            if (ptx_text_is(statement->modifiers[i], *word))
                return true;
    return false;
}

static bool is_named(const ptx_statement *statement, const char *const *words) {
    while (*words && !ptx_text_is(statement->mnemonic, *words))
        words++;
    return *words;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum need { INDIFFERENT, FLUSHING, SUBNORMALS } need;

static need need_of(const ptx_statement *statement) {
    if (statement->label || is_named(statement, WORDS("ld", "ldu", "st", "mov", "selp", "copysign")))
        return INDIFFERENT;
    /* Narrow formats are computed in floats, and may be subnormal there. */
    if (has_modifier(statement, WORDS("f64", "f16", "f16x2", "bf16", "bf16x2", "tf32", "e4m3", "e5m2",
                                      "e4m3x2", "e5m2x2")))
        return SUBNORMALS;
    if (!has_modifier(statement, WORDS("f32")))
        return INDIFFERENT;
    if (has_modifier(statement, WORDS("ftz")))
        return FLUSHING;
    if (is_named(statement, WORDS("atom", "red")))
        return has_modifier(statement, WORDS("global")) ? INDIFFERENT : SUBNORMALS;
    bool from_integer = is_named(statement, WORDS("cvt")) &&
                        !ptx_text_is(statement->modifiers[statement->modifier_count - 1], "f32");
    return from_integer ? INDIFFERENT : SUBNORMALS;
}

bool coload_ptx_always_flushes(const ptx_unit *unit) {
    need most = INDIFFERENT;
    for (uint32_t i = 0; i < unit->frame_count; i++) {
        const ptx_body *body = unit->frames[i]->body;
        for (uint32_t j = 0; j < body->statement_count && most != SUBNORMALS; j++)
            most = COLOAD_MAX(most, need_of(&body->statements[j]));
    }
    return most == FLUSHING;
}
