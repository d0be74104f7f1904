// Each instruction that reaches across a cluster, against what the PTX manual says of it.
// nvcc: -cudart none -lcuda -w
// exec: --target sm_90
// environment: COLOAD_CPU_THREADS=1
#include "driver.h"

#include <stdlib.h>

enum { THREADS = 80, WORDS = 8, CLUSTERS = 3, ROUNDS = 5 };

// Each thread has WORDS results at %out, and a `value` that no other has, in %v. %s is the block's shared
// memory, %mine the thread's 16 bytes of it, and %gate an mbarrier. `in` holds its own indices.
static const char prologue[] =
    ".version 8.1\n.target sm_90\n.address_size 64\n"
    ".visible .entry form(.param .u64 out, .param .u64 in) {\n"
    ".shared .align 16 .b8 memory[4096]; .shared .align 8 .b64 gate;\n"
    ".reg .u32 %t, %b, %v, %rank, %size, %next, %s, %mine, %gate, %r<8>;\n"
    ".reg .u64 %out, %in, %d<4>; .reg .pred %first, %p<4>; .reg .b16 %h; .reg .f32 %f;\n"
    "mov.u32 %t, %tid.x; mov.u32 %rank, %cluster_ctarank; mov.u32 %size, %cluster_nctarank;\n"
    "mov.u32 %r0, %ctaid.z; mov.u32 %r1, %nctaid.y; mov.u32 %r2, %ctaid.y; mad.lo.u32 %b, %r0, %r1, %r2;\n"
    "mov.u32 %r1, %nctaid.x; mov.u32 %r2, %ctaid.x; mad.lo.u32 %b, %b, %r1, %r2;\n"
    "mad.lo.u32 %v, %b, 80, %t; ld.param.u64 %out, [out]; mad.wide.u32 %out, %v, 32, %out;\n"
    "ld.param.u64 %in, [in]; add.u32 %next, %rank, 1; rem.u32 %next, %next, %size;\n"
    "mov.u32 %s, memory; mad.lo.u32 %mine, %t, 16, %s; mov.u32 %gate, gate; setp.eq.u32 %first, %t, 0;\n";

// clang-format off
#define SYNC "barrier.cluster.arrive; barrier.cluster.wait;\n"
#define OUT(word, reg) "st.global.u32 [%out+4*" #word "], " #reg ";\n"
#define TRUTH(word, predicate) "selp.u32 %r7, 1, 0, " #predicate "; " OUT(word, %r7)
#define AXES(word, name)                                                                                     \
    "mov.u32 %r0, %" name ".z; mov.u32 %r1, %" name ".y; mad.lo.u32 %r0, %r0, 100, %r1;"                     \
    "mov.u32 %r1, %" name ".x; mad.lo.u32 %r0, %r0, 100, %r1; " OUT(word, %r0)
#define GATE(count)                                                                                          \
    "@%first mbarrier.init.shared.b64 [%gate], " count "; fence.mbarrier_init.release.cluster;" SYNC
#define AWAITS(bytes) "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%gate], " bytes ";\n"
#define WAIT(parity)                                                                                         \
    "{ again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p3, [%gate], " parity                     \
    "; @!%p3 bra again; }\n"
#define SIGNALS ".mbarrier::complete_tx::bytes"
// clang-format on

typedef struct place {
    unsigned grid[3], cluster[3], id[3];
    unsigned thread, block, rank, size;
} place;

// Of a thread in another block, where clusters lie along x.
static unsigned value(const place *p, unsigned rank, unsigned thread) {
    return (p->block - p->rank + rank % p->size) * THREADS + thread;
}

static unsigned from_next(const place *p) {
    return value(p, p->rank + 1, p->thread);
}

static unsigned from_previous(const place *p) {
    return value(p, p->rank + p->size - 1, p->thread);
}

#define RESULTS(...) memcpy(out, (unsigned[WORDS]){__VA_ARGS__}, sizeof(unsigned[WORDS]))

// clang-format off
static const char numbers_ptx[] =
    OUT(0, %rank) OUT(1, %size) AXES(2, "cluster_ctaid") AXES(3, "cluster_nctaid") AXES(4, "clusterid")
    AXES(5, "nclusterid") "mov.pred %p0, %is_explicit_cluster;" TRUTH(6, %p0)
    "@%first st.shared.u32 [%s], %b;" SYNC
    "mapa.shared::cluster.u32 %r0, %s, 0; ld.shared::cluster.u32 %r0, [%r0];" OUT(7, %r0) SYNC;

static const char accesses_ptx[] =
    "not.b32 %r0, %v; st.shared.v4.u32 [%mine], {%v, %r0, 0, 0};" SYNC
    "mapa.shared::cluster.u32 %r1, %mine, %next; ld.shared::cluster.u32 %r0, [%r1];" OUT(0, %r0)
    "cvt.u64.u32 %d0, %mine; cvta.shared.u64 %d0, %d0; mapa.u64 %d1, %d0, %next; ld.u32 %r0, [%d1+4];" OUT(1, %r0)
    "rem.u32 %r2, %t, %size; mapa.shared::cluster.u32 %r2, %r1, %r2;"
    "ld.shared::cluster.v2.u32 {%r3, %r4}, [%r2];" OUT(2, %r3) OUT(3, %r4)
    "st.shared::cluster.u32 [%r1+8], %v; and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 1;"
    "@%p0 st.u8 [%d1+13], 7;" SYNC "ld.shared.v2.u32 {%r3, %r4}, [%mine+8];" OUT(4, %r3) OUT(5, %r4);

static const char addresses_ptx[] =
    "mapa.shared::cluster.u32 %r1, %mine, %next; getctarank.shared::cluster.u32 %r0, %r1;" OUT(0, %r0)
    "cvt.u64.u32 %d0, %mine; cvta.shared.u64 %d0, %d0; mapa.u64 %d1, %d0, %next; getctarank.u64 %r0, %d1;"
    OUT(1, %r0) "getctarank.shared::cluster.u32 %r0, %s;" OUT(2, %r0)
    "isspacep.shared::cluster %p0, %d1; isspacep.shared::cluster %p1, %d0; and.pred %p0, %p0, %p1;"
    "isspacep.global %p1, %d1; isspacep.shared::cluster %p2, %out; or.pred %p1, %p1, %p2; not.pred %p1, %p1;"
    "and.pred %p0, %p0, %p1;" TRUTH(3, %p0) "isspacep.shared::cta %p0, %d1;" TRUTH(4, %p0)
    "cvta.to.shared::cluster.u64 %d2, %d1; cvt.u32.u64 %r0, %d2; setp.eq.u32 %p0, %r0, %r1;"
    "cvt.u64.u32 %d2, %r1; cvta.shared::cluster.u64 %d2, %d2; setp.eq.and.u64 %p0, %d2, %d1, %p0;" TRUTH(5, %p0)
    "mapa.shared::cluster.u32 %r0, %r1, %rank; setp.eq.u32 %p0, %r0, %mine;" TRUTH(6, %p0)
    "st.shared.u32 [%mine], %v;" SYNC "st.u64 [%d1+8], %d0;" SYNC
    "ld.shared.u64 %d2, [%mine+8]; ld.u32 %r0, [%d2];" OUT(7, %r0) SYNC;

static const char atomics_ptx[] =
    "st.shared.v4.u32 [%mine], {0, 0, 0, 0};" SYNC
    "mapa.shared::cluster.u32 %r1, %s, 0; red.relaxed.cluster.shared::cluster.add.u32 [%r1], %v;"
    "atom.shared::cluster.max.u32 %r0, [%r1+4], %v;"
    "cvt.u64.u32 %d0, %s; cvta.shared.u64 %d0, %d0; mapa.u64 %d0, %d0, 0; atom.add.f32 %f, [%d0+8], 1.0;"
    "mapa.shared::cluster.u32 %r2, %mine, %next; atom.shared::cluster.cas.b32 %r0, [%r2+12], 0, %v;" OUT(0, %r0)
    SYNC "ld.shared::cluster.v2.u32 {%r3, %r4}, [%r1];" OUT(1, %r3) OUT(2, %r4)
    "ld.f32 %f, [%d0+8]; cvt.rni.u32.f32 %r0, %f;" OUT(3, %r0) "ld.shared.u32 %r0, [%mine+12];" OUT(4, %r0) SYNC;

// Rank 1 and every third thread exit. The rest pass values on, arriving in the arms of a branch, with the
// block's own barrier before they wait.
static const char barriers_ptx[] =
    "setp.eq.u32 %p0, %rank, 1; rem.u32 %r0, %t, 3; setp.eq.or.u32 %p0, %r0, 1, %p0; @%p0 exit;"
    "setp.eq.u32 %p0, %next, 1; @%p0 rem.u32 %next, 2, %size; mapa.shared::cluster.u32 %r1, %mine, %next;"
    "and.b32 %r0, %t, 1; setp.eq.u32 %p1, %r0, 1; mov.u32 %r2, 0;"
    "round: st.shared.u32 [%mine], %v; @%p1 bra odd;"
    "barrier.cluster.arrive.release; barrier.sync 0; barrier.cluster.wait.acquire; bra joined;"
    "odd: barrier.cluster.arrive; barrier.sync 0; barrier.cluster.wait;"
    "joined: ld.shared::cluster.u32 %v, [%r1];" SYNC
    "add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 5; @%p0 bra round;" OUT(0, %v);

static const char mbarriers_ptx[] =
    GATE("80") "mapa.shared::cluster.u32 %r1, %mine, %next; mapa.shared::cluster.u32 %r2, %gate, %next;"
    "mov.u32 %r3, 0;"
    "round: st.shared::cluster.u32 [%r1], %v; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2];"
    "and.b32 %r4, %r3, 1;" WAIT("%r4") "ld.shared.u32 %v, [%mine];" SYNC
    "add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 5; @%p0 bra round;" OUT(0, %v);

// Each block but the last spins until the one after it has written.
static const char flags_ptx[] =
    "st.shared.u32 [%mine], 0;" SYNC "setp.eq.u32 %p0, %next, 0; mov.u32 %r0, 0; @%p0 bra go;"
    "spin: ld.acquire.cluster.shared::cluster.u32 %r0, [%mine]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;"
    "go:" OUT(0, %r0) "setp.eq.u32 %p0, %rank, 0; @%p0 bra end;"
    "add.u32 %r0, %r0, %rank; sub.u32 %r1, %rank, 1; mapa.shared::cluster.u32 %r1, %mine, %r1;"
    "st.release.cluster.shared::cluster.u32 [%r1], %r0; end:" SYNC;

static const char async_values_ptx[] =
    "st.shared.u32 [%mine+8], 5;" GATE("1") AWAITS("80 * 12")
    "mapa.shared::cluster.u32 %r1, %mine, %next; mapa.shared::cluster.u32 %r2, %gate, %next;"
    "st.async.weak.shared::cluster" SIGNALS ".v2.b32 [%r1], {%v, %rank}, [%r2];"
    "red.async.relaxed.cluster.shared::cluster" SIGNALS ".add.u32 [%r1+8], %v, [%r2];" WAIT("0")
    "ld.shared.v4.u32 {%r3, %r4, %r5, %r6}, [%mine];" OUT(0, %r3) OUT(1, %r4) OUT(2, %r5) SYNC;

static const char bulk_ptx[] =
    "st.shared.v4.u32 [%mine], {%v, 1, 2, %rank}; st.shared.v4.u32 [%mine+2560], {9, 9, 9, 9};"
    "fence.proxy.async;" GATE("1") AWAITS("2 * 1280")
    "mapa.shared::cluster.u32 %r1, %s, %next; mapa.shared::cluster.u32 %r2, %gate, %next;"
    "@%first cp.async.bulk.shared::cluster.shared::cta" SIGNALS " [%r1+1280], [%s], 1280, [%r2];"
    "@%first cp.reduce.async.bulk.shared::cluster.shared::cta" SIGNALS ".add.u32 [%r1+2560], [%s], 1280, [%r2];"
    WAIT("0") "ld.shared.v4.u32 {%r3, %r4, %r5, %r6}, [%mine+1280];" OUT(0, %r3) OUT(1, %r6)
    "ld.shared.v4.u32 {%r3, %r4, %r5, %r6}, [%mine+2560];" OUT(2, %r3) OUT(3, %r5) SYNC;

// Each block sends 64 bytes of its own to all, and the last sends 32 to the even ranks alone.
static const char multicast_ptx[] =
    "@%first st.shared.u32 [memory+2048], 77; fence.proxy.async;" GATE("1")
    "and.b32 %r0, %rank, 1; xor.b32 %r0, %r0, 1; shl.b32 %r0, %r0, 5; mad.lo.u32 %r0, %size, 64, %r0;" AWAITS("%r0")
    "@!%first bra sent; shl.b32 %r1, 1, %size; sub.u32 %r1, %r1, 1; cvt.u16.u32 %h, %r1;"
    "mad.lo.u32 %r2, %rank, 64, %s; mad.wide.u32 %d0, %b, 64, %in;"
    "cp.async.bulk.shared::cluster.global" SIGNALS ".multicast::cluster [%r2], [%d0], 64, [%gate], %h;"
    "and.b16 %h, %h, 0x5555; setp.eq.u32 %p0, %next, 0;"
    "@%p0 cp.async.bulk.shared::cluster.global" SIGNALS ".multicast::cluster [memory+2048], [%in+32], 32, [gate], %h;"
    "sent:" WAIT("0") "shl.b32 %r0, %size, 4; mul.lo.u32 %r1, %t, 7; rem.u32 %r0, %r1, %r0;"
    "mad.lo.u32 %r0, %r0, 4, %s; ld.shared.u32 %r0, [%r0];" OUT(0, %r0)
    "ld.shared.u32 %r0, [%s+2048];" OUT(1, %r0) SYNC;
// clang-format on

static void numbers(const place *p, unsigned *out) {
    unsigned first = 0;
    RESULTS(p->rank, p->size, 0, 0, 0, 0, 1);
    for (int axis = 2; axis >= 0; axis--) {
        unsigned id = p->id[axis], extent = p->cluster[axis];
        unsigned parts[] = {id % extent, extent, id / extent, p->grid[axis] / extent};
        for (int i = 0; i < 4; i++)
            out[2 + i] = 100 * out[2 + i] + parts[i];
        first = first * p->grid[axis] + id - id % extent;
    }
    out[7] = first;
}

static void accesses(const place *p, unsigned *out) {
    unsigned chosen = value(p, p->thread, p->thread);
    RESULTS(from_next(p), ~from_next(p), chosen, ~chosen, from_previous(p), p->thread % 2 ? 0x700 : 0);
}

static void addresses(const place *p, unsigned *out) {
    unsigned next = (p->rank + 1) % p->size;
    RESULTS(next, next, p->rank, 1, p->size == 1, 1, 1, from_previous(p));
}

static void atomics(const place *p, unsigned *out) {
    unsigned count = p->size * THREADS, least = value(p, 0, 0), most = least + count - 1;
    RESULTS(0, (least + most) * count / 2, most, count, from_previous(p));
}

static void barriers(const place *p, unsigned *out) {
    unsigned rank = p->rank;
    for (int round = 0; round < ROUNDS; round++)
        rank = (rank + (rank == 0 ? 2 : 1)) % p->size;
    RESULTS(p->rank == 1 || p->thread % 3 == 1 ? 0 : value(p, rank, p->thread));
}

static void mbarriers(const place *p, unsigned *out) {
    RESULTS(value(p, p->rank + ROUNDS * (p->size - 1), p->thread));
}

static void flags(const place *p, unsigned *out) {
    RESULTS((p->rank + p->size) * (p->size - 1 - p->rank) / 2);
}

static void async_values(const place *p, unsigned *out) {
    RESULTS(from_previous(p), (p->rank + p->size - 1) % p->size, from_previous(p) + 5);
}

static void bulk(const place *p, unsigned *out) {
    RESULTS(from_previous(p), (p->rank + p->size - 1) % p->size, from_previous(p) + 9, 11);
}

static void multicast(const place *p, unsigned *out) {
    RESULTS(16 * (p->block - p->rank) + 7 * p->thread % (16 * p->size), p->rank % 2 ? 77 : 8);
}

#define FORM(name, ...)                                                                                      \
    {                                                                                                        \
        #name, name##_ptx, name, {                                                                           \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }

// The manual allows asynchronous writes only to another block.
static const struct form {
    const char *name, *ptx;
    void (*expect)(const place *p, unsigned *out);
    unsigned clusters[4][3];
} forms[] = {
    FORM(numbers, {1, 1, 1}, {2, 2, 2}, {1, 3, 2}, {4, 4, 1}),
    FORM(accesses, {1, 1, 1}, {3, 1, 1}, {16, 1, 1}),
    FORM(addresses, {1, 1, 1}, {5, 1, 1}),
    FORM(atomics, {4, 1, 1}),
    FORM(barriers, {1, 1, 1}, {2, 1, 1}, {7, 1, 1}),
    FORM(mbarriers, {3, 1, 1}),
    FORM(flags, {6, 1, 1}),
    FORM(async_values, {3, 1, 1}),
    FORM(bulk, {4, 1, 1}),
    FORM(multicast, {2, 1, 1}, {16, 1, 1}),
};

static unsigned count_wrong(const struct form *form, place p, const unsigned *results) {
    unsigned wrong = 0, expected[WORDS];
    for (p.block = 0; p.block < p.grid[0] * p.grid[1] * p.grid[2]; p.block++) {
        p.rank = 0;
        for (unsigned axis = 0, rest = p.block, weight = 1; axis < 3; rest /= p.grid[axis++]) {
            p.id[axis] = rest % p.grid[axis];
            p.rank += p.id[axis] % p.cluster[axis] * weight;
            weight *= p.cluster[axis];
        }
        for (p.thread = 0; p.thread < THREADS; p.thread++) {
            form->expect(&p, expected);
            for (int i = 0; i < WORDS; i++, results++)
                if (*results != expected[i] && wrong++ == 0)
                    printf("block %u, thread %u, word %d: %u, not %u\n", p.block, p.thread, i, *results,
                           expected[i]);
        }
    }
    return wrong;
}

static unsigned run(const struct form *form, CUfunction function, const unsigned cluster[3], CUdeviceptr in) {
    place p = {.cluster = {cluster[0], cluster[1], cluster[2]}, .size = cluster[0] * cluster[1] * cluster[2]};
    for (int axis = 0; axis < 3; axis++)
        p.grid[axis] = cluster[axis] * (axis == 0 ? CLUSTERS : cluster[axis] > 1 ? 2 : 1);
    size_t bytes = sizeof(unsigned[THREADS][WORDS]) * p.grid[0] * p.grid[1] * p.grid[2];
    CUdeviceptr out;
    OK(cuMemAlloc(&out, bytes));
    OK(cuMemsetD8(out, 0, bytes));
    CUlaunchAttribute shape = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    CUlaunchConfig config = {p.grid[0], p.grid[1], p.grid[2], THREADS, 1, 1, 0, NULL, &shape, 1};
    OK(cuLaunchKernelEx(&config, function, (void *[]){&out, &in}, NULL));
    unsigned *results = malloc(bytes);
    OK(cuMemcpyDtoH(results, out, bytes));
    unsigned wrong = count_wrong(form, p, results);
    printf("%s in clusters of %u,%u,%u: %u wrong\n", form->name, cluster[0], cluster[1], cluster[2], wrong);
    free(results);
    OK(cuMemFree(out));
    return wrong;
}

int main(void) {
    set_up();
    unsigned indices[16 * 16 * CLUSTERS], wrong = 0;
    for (unsigned i = 0; i < sizeof indices / sizeof *indices; i++)
        indices[i] = i;
    CUdeviceptr in;
    OK(cuMemAlloc(&in, sizeof indices));
    OK(cuMemcpyHtoD(in, indices, sizeof indices));
    for (const struct form *form = forms; form < forms + sizeof forms / sizeof *forms; form++) {
        char text[8192];
        snprintf(text, sizeof text, "%s%s ret; }\n", prologue, form->ptx);
        CUmodule module;
        CUfunction function;
        OK(cuModuleLoadData(&module, text));
        OK(cuModuleGetFunction(&function, module, "form"));
        OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
        for (int i = 0; i < 4 && form->clusters[i][0]; i++)
            wrong += run(form, function, form->clusters[i], in);
        OK(cuModuleUnload(module));
    }
    return wrong != 0;
}
