/* The addresses of vector memory instructions. */
#include "jit/amdgpu/memory.h"
#include "jit/soft/build.h"

/* Coherent accesses are those of atomic loads and stores, and of volatile ones. */
static unsigned take_cache_policy(amd_lowering *l) {
    static const char *const hints[] = {"dlc", "scc", "nt", "nv", "th"};
    for (size_t i = 0; i < COLOAD_COUNT(hints); i++)
        coload_amd_take(l, hints[i]);
    bool streams = coload_amd_take(l, "slc"), coherent = coload_amd_take(l, "glc") && !streams;
    coherent |= coload_amd_take(l, "sc0") != NULL;
    coherent |= coload_amd_take(l, "sc1") != NULL;
    coherent |= coload_amd_take(l, "scope") != NULL;
    return coherent ? IR_VOLATILE : 0;
}

static const amd_operand *from_end(amd_lowering *l, uint32_t place) {
    return coload_amd_operand(l, l->instruction->operand_count - place);
}

/* With a scalar base, the vector register is an offset. */
static ir_value *global_address(amd_lowering *l, const amd_operand *vector) {
    const amd_operand *base = from_end(l, 1);
    if (base->kind == AMD_NULL)
        return coload_amd_read(l, vector, AMD_B64);
    return soft_add(l->b, coload_amd_read(l, base, AMD_B64),
                    soft_resize(l->b, coload_amd_read(l, vector, AMD_B32), 64));
}

static ir_value *flat_address(amd_lowering *l, const amd_operand *vector) {
    static const struct {
        ir_space space;
        uint64_t aperture;
    } windows[] = {{IR_SHARED, AMD_SHARED_APERTURE}, {IR_LOCAL, AMD_PRIVATE_APERTURE}};
    ir_builder *b = l->b;
    ir_value *flat = coload_amd_read(l, vector, AMD_B64), *address = flat;
    for (size_t i = 0; l->frame->code.uses_apertures && i < COLOAD_COUNT(windows); i++) {
        if (windows[i].space == IR_LOCAL && !l->frame->program->local_size)
            continue;
        ir_value *inside =
            soft_add(b, coload_ir_base(b, windows[i].space), soft_resize(b, soft_half(b, flat, 0), 64));
        address =
            coload_ir_select(b, soft_eqk(b, soft_half(b, flat, 1), windows[i].aperture), inside, address);
    }
    return address;
}

/* ---- Buffers ---- */

typedef struct resource {
    ir_value *base, *stride, *records, *flags;
} resource;

static resource read_resource(amd_lowering *l, const amd_operand *operand) {
    ir_builder *b = l->b;
    amd_operand parts[] = {coload_amd_part(l, operand, 0, 2), coload_amd_part(l, operand, 2, 1),
                           coload_amd_part(l, operand, 3, 1)};
    ir_value *first = coload_amd_read(l, &parts[0], AMD_B64);
    return (resource){soft_andk(b, first, coload_low_bits(48)),
                      soft_field(b, soft_half(b, first, 1), 16, 14, false),
                      coload_amd_read(l, &parts[1], AMD_B32), coload_amd_read(l, &parts[2], AMD_B32)};
}

/* Before RDNA, an access with an index has that checked, and any other its offset. Now the resource chooses.
 */
static void add_range_check(amd_lowering *l, const resource *r, ir_value *index, bool indexed,
                            amd_address *out) {
    enum { INDEX_AND_STRIDE, INDEX, NOT_EMPTY, OFFSET };
    ir_builder *b = l->b;
    ir_value *check = l->generation & AMD_RDNA ? soft_field(b, r->flags, 28, 2, false)
                                               : coload_ir_const(b, 32, indexed ? INDEX : OFFSET);
    ir_value *checked_index = soft_replace(b, index, soft_ult(b, soft_like(b, check, INDEX), check), 0);
    out->access.predicate = soft_and(b, out->access.predicate, soft_ult(b, checked_index, r->records));
    out->limit =
        coload_ir_select(b, soft_eqk(b, check, INDEX_AND_STRIDE), r->stride, soft_like(b, check, UINT32_MAX));
    out->limit = coload_ir_select(b, soft_eqk(b, check, OFFSET), r->records, out->limit);
}

static void buffer_address(amd_lowering *l, const amd_operand *vector, amd_address *out) {
    ir_builder *b = l->b;
    bool indexed = coload_amd_take(l, "idxen");
    amd_operand offset = coload_amd_take(l, "offen") ? coload_amd_part(l, vector, indexed, 1)
                                                     : (amd_operand){.kind = AMD_NULL};
    ir_value *index = indexed ? coload_amd_read(l, vector, AMD_B32) : coload_ir_const(b, 32, 0);
    ir_value *own = coload_amd_read(l, &offset, AMD_B32),
             *common = coload_amd_read(l, from_end(l, 1), AMD_B32);
    resource r = read_resource(l, from_end(l, 2));

    /* The private buffer interleaves the lanes, so its scalar offset counts the bytes of all of them. */
    if (l->frame->has_scratch_buffer && !indexed) {
        out->is_private = soft_nek(b, soft_andk(b, r.flags, AMD_ADD_THREAD_ID), 0);
        out->private_access =
            (ir_access){IR_LOCAL, soft_add(b, own, coload_ir_opk(b, IR_UDIV, common, l->lanes)),
                        out->access.offset, .predicate = soft_and(b, out->access.predicate, out->is_private)};
        out->access.predicate = soft_and(b, out->access.predicate, coload_ir_not(b, out->is_private));
    }
    out->offset = soft_addk(b, own, (uint64_t)out->access.offset);
    out->access.offset = 0;
    ir_value *within = soft_add(b, out->offset, soft_mul(b, index, r.stride));
    out->access.address =
        soft_add(b, soft_add(b, r.base, soft_resize(b, common, 64)), soft_resize(b, within, 64));
    add_range_check(l, &r, index, indexed, out);
}

ir_access coload_amd_checked_item(amd_lowering *l, const amd_address *address, unsigned skipped,
                                  unsigned width) {
    ir_builder *b = l->b;
    ir_access access = address->access;
    access.offset += skipped;
    access.width = width;
    access.count = 1;
    if (address->limit) {
        /* From gfx11 on, the item's last byte must be in range too. */
        ir_value *reach = coload_ir_const(b, 32, skipped + (l->generation >= AMD_GFX11 ? width / 8 - 1 : 0));
        ir_value *limit = soft_sub(b, address->limit, soft_umin(b, address->limit, reach));
        access.predicate = soft_and(b, access.predicate, soft_ult(b, address->offset, limit));
    }
    return access;
}

amd_address coload_amd_address(amd_lowering *l, amd_segment segment, uint32_t first) {
    const amd_operand *vector = coload_amd_operand(l, first);
    amd_address address = {.access = {.offset = coload_amd_take_number(l, "offset", 0),
                                      .predicate = coload_amd_active(l),
                                      .flags = take_cache_policy(l)}};
    switch (segment) {
    case AMD_GLOBAL: address.access.address = global_address(l, vector); break;
    case AMD_FLAT: address.access.address = flat_address(l, vector); break;
    case AMD_BUFFER: buffer_address(l, vector, &address); break;
    case AMD_SCRATCH:
        address.access.space = IR_LOCAL;
        address.access.flags = 0;
        address.access.address =
            soft_add(l->b, coload_amd_read(l, vector, AMD_B32), coload_amd_read(l, from_end(l, 1), AMD_B32));
        break;
    }
    return address;
}

amd_address coload_amd_shared_address(amd_lowering *l, uint32_t index, int64_t offset) {
    return (amd_address){.access = {IR_SHARED, coload_amd_source(l, index, AMD_B32), offset,
                                    .predicate = coload_amd_active(l)}};
}
