/* The target cpu: machine code for this processor, which runs a wave's lanes as vectors. */
#include "jit/target/cpu/bytecode/writer.h"
#include "jit/target/cpu/emit/emit.h"

static const ir_pass *const passes[] = {
    &coload_pass_warpgroups,
    &coload_pass_rows,
    &coload_pass_subnormals,

    &coload_pass_lower_threads,
    &coload_pass_specialize,
    &coload_pass_place_clusters,
    &coload_pass_lower_mbarriers,
    &coload_pass_lower_matrices,
    &coload_pass_lower_halves,
    &coload_pass_lower_transcendentals,
    &coload_pass_lower_flushes,
    &coload_pass_lower_formats,

    &coload_pass_structure,
    &coload_pass_lift,
    &coload_pass_ssa,
    &coload_pass_mark_polls,

    &coload_pass_races,
    &coload_pass_strict,
    &coload_pass_check,
    &coload_pass_local,
    &coload_pass_simplify,
    &coload_pass_ranges,
    &coload_pass_nans,

    &coload_pass_analyze,
    &coload_pass_split,
    &coload_pass_merge,
    &coload_pass_assume,
    &coload_pass_advance,
    &coload_pass_verify_shapes,
    &coload_pass_copies,
    &coload_pass_walks,
    &coload_pass_waits,
    NULL,
};

static bool wants(const coload_compile_job *job, const ir_pass *pass) {
    if (pass == &coload_pass_verify_shapes)
        return job->flags & COLOAD_JOB_VERIFIES_SHAPES;
    if (pass == &coload_pass_strict)
        return job->flags & COLOAD_JOB_STRICT;
    if (pass == &coload_pass_races)
        return job->flags & COLOAD_JOB_CHECKED;
    if (pass == &coload_pass_subnormals)
        return coload_instruction_set((coload_isa)job->variant)->can_flush;
    return pass != &coload_pass_check || job->flags & COLOAD_JOB_CHECKED;
}

static coload_status emit(ir_program *program, const coload_compile_job *job, coload_product **out_product) {
    *out_product = NULL;
    if (job->flags & COLOAD_JOB_TAKES_BYTECODE)
        COLOAD_TRY(coload_bytecode_write(program, job, out_product));
    return *out_product ? COLOAD_OK : coload_emit_code(program, job, out_product);
}

const jit_target coload_cpu_target = {"cpu", passes, wants, &coload_plan_annotator, .emit = emit};
