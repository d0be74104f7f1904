/* The contract between the library and its compiler plug-in. Both come from one build, so it may change
 * freely. */
#ifndef COLOAD_BASE_JIT_ABI_H
#define COLOAD_BASE_JIT_ABI_H

#include <coload/status.h>

#include <stddef.h>
#include <stdint.h>

typedef enum coload_product_kind {
    COLOAD_PRODUCT_IR,          /* text */
    COLOAD_PRODUCT_SURVEY,      /* a byte for each parameter: the coload_param_type that its uses show */
    COLOAD_PRODUCT_HOST_CODE,   /* a coload_code; see wave_abi.h */
    COLOAD_PRODUCT_TRANSLATION, /* a coload_translation; see translation_abi.h */
    COLOAD_PRODUCT_OUTLINE,     /* PTX, from the library itself; see object/outline.h */
    COLOAD_PRODUCT_BYTECODE,    /* a coload_bytecode; see bytecode_abi.h */
} coload_product_kind;

/* What a compilation gives, in one allocation. */
typedef struct coload_product {
    uint32_t kind, size;
    uint8_t bytes[];
} coload_product;

enum {
    COLOAD_JOB_CHECKED = 1,           /* add the tests of --check */
    COLOAD_JOB_VERIFIES = 2,          /* run the IR's verifier after each pass */
    COLOAD_JOB_VERIFIES_SHAPES = 4,   /* have the code test what the analysis claims of its values */
    COLOAD_JOB_STANDALONE = 8,        /* translate `kernels` into a file that needs no coload to run */
    COLOAD_JOB_STRICT = 16,           /* add the tests of --strict */
    COLOAD_JOB_TAKES_BYTECODE = 32,   /* in place of machine code, if that would be long in coming */
    COLOAD_JOB_PREFERS_BYTECODE = 64, /* and even if not */
};

typedef struct coload_compile_job {
    const struct coload_image_contents *image;
    size_t kernel;      /* an index into the image's kernels */
    const char *target; /* see jit/target/targets.def */
    /* NULL for the target's product. Else the job is to give the IR after the pass of this name, or
     * COLOAD_AFTER_FRONT_END or COLOAD_AFTER_ALL. */
    const char *after;
    uint32_t block[3];   /* all zero for code that takes any shape, if the target can make that */
    uint32_t cluster[3]; /* all zero for none, or what the kernel requires */
    uint32_t variant;    /* whatever else the target wants to know of the device */
    uint32_t flags;
    /* The rest is for the targets that translate. A standalone job has these in place of `kernel`. */
    const size_t *kernels;
    size_t kernel_count;
    uint32_t max_threads, max_shared; /* what the device allows one block; 0 if that is not known */
    uint32_t dynamic_shared;          /* in bytes, for a target whose code must know it */
    /* Receives the intermediate forms as text, or is NULL. */
    void (*dump)(const char *stage, const char *text);
    /* Optional, and not for the targets that translate: is called once the job has no more use for `image`.
     */
    void (*release_image)(void *owner);
    void *owner;
    /* Optional: gives a copy of what an earlier job made from the same texts, or NULL. The texts must decide
     * the code. What this job makes is then kept for them. */
    coload_product *(*recall)(void *memory, char *const *texts, size_t count);
    void *memory;
} coload_compile_job;

#define COLOAD_AFTER_FRONT_END "front-end"
#define COLOAD_AFTER_ALL "all"

/* The plug-in's one export; thread-safe. The caller frees `*out_product` or, after a failure, `*out_message`,
 * which may be NULL. */
typedef coload_status coload_compile_fn(const coload_compile_job *job, coload_product **out_product,
                                        char **out_message);
#define COLOAD_COMPILE_SYMBOL "coload_jit_compile"

#endif
