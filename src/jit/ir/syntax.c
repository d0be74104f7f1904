/* The tables of words. */
#include "jit/ir/syntax.h"

#include "jit/ir/matrix.h"

#define WORDS(array) {array, COLOAD_COUNT(array)}

static const char *const atomics[] = {"add",  "and",      "or",   "xor", "umin", "umax", "smin",
                                      "smax", "exchange", "fadd", "inc", "dec",  "cas"};
static const char *const spaces[] = {"generic", "global",    "shared", "distributed",
                                     "local",   "arguments", "module", "scratch"};
static const char *const orders[] = {"", "volatile", "relaxed", "acquire", "release", "acq_rel", "seq_cst"};
static const char *const scopes[] = {"", "block", "cluster", "device", "system"};
static const char *const roundings[] = {"", "down", "up", "toward_zero"};
_Static_assert(COLOAD_COUNT(atomics) == IR_ATOMIC_CAS + 1 && COLOAD_COUNT(spaces) == IR_SCRATCH + 1 &&
                   COLOAD_COUNT(orders) == IR_SEQUENTIAL + 1 && COLOAD_COUNT(scopes) == IR_SYSTEM_SCOPE + 1,
               "each has a word");

const ir_field coload_ir_fields[] = {
    {IR_HAS_ATOMIC_KIND, offsetof(ir_value, atomic), WORDS(atomics)},
    {IR_HAS_SPACE, offsetof(ir_value, space), WORDS(spaces)},
    {IR_HAS_ORDER, offsetof(ir_value, order), WORDS(orders)},
    {IR_HAS_ORDER, offsetof(ir_value, scope), WORDS(scopes)},
    {IR_HAS_ROUNDING, offsetof(ir_value, rounding), WORDS(roundings)},
    {0},
};

static const char *const flags[] = {"flushes",  "bfloat",     "approximate", "in_turns",
                                    "nan_seen", "unchanging", "converged",   "no_wait",
                                    "in_quads", "copies",     "walks"};
static const char *const forms[] = {"", "structured", "ssa"};
static const char *const fragments[IR_FRAGMENTS] = {"d", "a", "b", "c", "places"};
static const char *const sources[IR_FROM_PRINTF_BUFFER + 1] = {
    "",       "block_size",  "grid_blocks", "grid_threads", "dimensions",      "dynamic_shared", "arguments",
    "module", "grid_record", "wave_syncs",  "heap",         "hostcall_buffer", "printf_buffer"};
const ir_words coload_ir_source_words = WORDS(sources), coload_ir_flag_words = WORDS(flags),
               coload_ir_form_words = WORDS(forms), coload_ir_fragment_words = WORDS(fragments);

#define SETTING(type, name, element, most)                                                                   \
    {#name, offsetof(type, name), sizeof(element), sizeof((type *)0)->name / sizeof(element), most}
#define NUMBERS(name, most) SETTING(ir_program, name, uint32_t, most)
#define TRUTH(name) SETTING(ir_program, name, bool, 1)
#define BYTE(name, most) SETTING(ir_matrix, name, uint8_t, most)

// NOLINTBEGIN(bugprone-sizeof-expression,cert-arr39-c): a scalar counts as an array of one
const ir_setting coload_ir_program_settings[] = {
    NUMBERS(wave_size, COLOAD_MAX_LANES),
    NUMBERS(block, COLOAD_MAX_BLOCK_LANES),
    NUMBERS(padding, COLOAD_MAX_LANES),
    NUMBERS(cluster, UINT32_MAX),
    NUMBERS(argument_size, UINT32_MAX),
    NUMBERS(parameter_size, UINT32_MAX),
    NUMBERS(shared_size, UINT32_MAX),
    NUMBERS(local_size, UINT32_MAX),
    NUMBERS(local_stride, UINT32_MAX),
    NUMBERS(scratch_size, UINT32_MAX),
    NUMBERS(most_alignment, UINT8_MAX),
    TRUTH(checked),
    TRUTH(any_nan_32),
    TRUTH(lockstep),
    TRUTH(whole_waves),
    TRUTH(hides_releases),
    TRUTH(hides_atomic_stores),
    TRUTH(may_misalign_local),
    TRUTH(flushes),
    {0},
};

const ir_setting coload_ir_matrix_settings[] = {
    BYTE(rounding, IR_TOWARD_ZERO),
    BYTE(selector, 3),
    BYTE(part, 3),
    BYTE(parts, 4),
    BYTE(saturates, 1),
    BYTE(uses_xor, 1),
    BYTE(has_gaps, 1),
    {0},
};
// NOLINTEND(bugprone-sizeof-expression,cert-arr39-c)

ir_words coload_ir_immediate_words(ir_immediate kind) {
    static const char *const axes[] = {"x", "y", "z"};
    static const char *const relations[] = {"never", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                            "uno",   "ueq", "ugt", "uge", "ult", "ule", "une", "always"};
    static const char *const formats[IR_BITS + 1] = {"f64",    "f32",      "tf32", "f16",  "bf16",
                                                     "e5m2",   "e4m3",     "e3m2", "e2m3", "e2m1",
                                                     "signed", "unsigned", "bits"};
    static const char *const traps[COLOAD_TRAP_BAD_BRANCH + 1] = {"instruction", "breakpoint",
                                                                  "stack_overflow", "bad_call", "bad_branch"};
    static const char *const specials[] = {
#define SPECIAL(name) #name,
#include "jit/ir/specials.def"
#undef SPECIAL
    };
    static const char *const operations[] = {
#define OP(name, signature, immediate, traits) #name,
#include "jit/ir/ops.def"
#undef OP
    };
    static const char *const calls[] = {
#define CALL(name, operands, result) #name,
#include "base/device_runtime.def"
#undef CALL
    };
    static const ir_words words[] = {
        [IR_IMM_AXIS] = WORDS(axes),
        [IR_IMM_SPECIAL] = WORDS(specials),
        [IR_IMM_RELATIONS] = WORDS(relations),
        [IR_IMM_FORMAT] = WORDS(formats),
        [IR_IMM_OPERATION] = WORDS(operations),
        [IR_IMM_TRAP] = WORDS(traps),
        [IR_IMM_RUNTIME] = WORDS(calls),
    };
    return words[kind];
}

bool coload_ir_is_name_character(char character) {
    char small = (char)(character | 0x20);
    return (small >= 'a' && small <= 'z') || (character >= '0' && character <= '9') || character == '_' ||
           character == '.';
}
