/* Loading LLVM takes longer than most launches, so the plug-in is opened at the first miss, and then stays. A
 * hit must still notice that the compiler has changed: its build ID is part of the key.
 *
 * That key has the whole image. The plug-in may ask again with the code that the kernel can reach, so that a
 * change elsewhere in the image costs only the front end's time.
 *
 * Each compilation runs on a thread of its own, since LLVM's recursion is as deep as a kernel is long.
 * Callers that want the same code meanwhile share the result. They wait only for that thread, which needs no
 * lock that they could hold. */
#include "compiler/compiler.h"

#include "base/environment.h"
#include "base/thread.h"
#include "compiler/plugin.h"
#include "object/outline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_STACK = 8 << 20, MOST_STACK = 256 << 20, STACK_PER_IMAGE_BYTE = 256 };

typedef struct compilation {
    const coload_plugin *plugin;
    const coload_compile_job *job;
    const char *name, *for_whom;
    const coload_cache *cache;
    coload_digest key, key_of_code;
    bool is_new_code;
    coload_status status;
    coload_product *product;
    char *message;
    /* Guarded by the lock. */
    bool is_done;
    uint32_t sharers;
    struct compilation *next;
} compilation;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    compilation *first;
    uint32_t generation; /* rises in the child of a fork */
} running = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

/* Holds off compilations across a fork, since the child could never release LLVM's locks. */
static void before_fork(void) {
    pthread_mutex_lock(&running.lock);
    while (running.first)
        pthread_cond_wait(&running.changed, &running.lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&running.lock);
}

static void after_fork_in_child(void) {
    pthread_cond_init(&running.changed, NULL);
    running.generation++;
    after_fork();
}

static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

coload_status coload_compiler_open(coload_compiler *out_compiler) {
    static const uint32_t verifications[] = {0, COLOAD_JOB_VERIFIES,
                                             COLOAD_JOB_VERIFIES | COLOAD_JOB_VERIFIES_SHAPES};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    *out_compiler = (coload_compiler){0};
    uint32_t dump = 0, progress = 0, verification = 0;
    COLOAD_TRY(coload_env_number("COLOAD_CPU_DUMP", 0, 1, &dump));
    COLOAD_TRY(coload_env_number("COLOAD_PROGRESS", 0, 1, &progress));
    COLOAD_TRY(coload_env_number("COLOAD_VERIFY", 0, COLOAD_COUNT(verifications) - 1, &verification));
    *out_compiler = (coload_compiler){dump, progress, .flags = verifications[verification]};
    return dump ? COLOAD_OK : coload_cache_open(&out_compiler->cache);
}

void coload_compiler_close(coload_compiler *compiler) {
    coload_cache_close(&compiler->cache);
}

static void print_dump(const char *stage, const char *text) {
    fprintf(stderr, "==== %s ====\n%s\n", stage, text);
}

coload_digest coload_image_digest(const coload_image_contents *contents) {
    coload_bytes identity = coload_image_identity(contents);
    coload_digest digest = {0};
    coload_digest_add(&digest, identity.data, identity.size);
    return digest;
}

static coload_digest make_key(const coload_plugin *plugin, const coload_compile_job *job, coload_digest key) {
    uint64_t numbers[] = {job->kernel, job->block[0],    job->block[1],   job->block[2],      job->variant,
                          job->flags,  job->max_threads, job->max_shared, job->dynamic_shared};
    coload_digest_add(&key, numbers, sizeof numbers);
    coload_digest_add(&key, job->cluster, sizeof job->cluster);
    coload_digest_add(&key, job->target, strlen(job->target));
    if (job->kernel_count > 0)
        coload_digest_add(&key, job->kernels, job->kernel_count * sizeof *job->kernels);
    if (job->after)
        coload_digest_add(&key, job->after, strlen(job->after));
    coload_digest_add(&key, &plugin->identity, sizeof plugin->identity);
    return key;
}

static coload_product *recall(void *memory, char *const *texts, size_t count) {
    compilation *c = memory;
    c->key_of_code = c->plugin->identity;
    for (size_t i = 0; i < count; i++)
        coload_digest_add(&c->key_of_code, texts[i], strlen(texts[i]));
    coload_product *product = coload_cache_load(c->cache, c->key_of_code);
    c->is_new_code = !product;
    return product;
}

static void *run_plugin(void *argument) {
    compilation *c = argument;
    pthread_setname_np(pthread_self(), "coload-jit");
    coload_compile_job job = *c->job;
    job.recall = c->cache->folder ? recall : NULL;
    job.memory = c;
    c->status = coload_image_whole(job.image, &job.image);
    if (c->status == COLOAD_OK)
        c->status = c->plugin->compile(&job, &c->product, &c->message);
    else
        c->message = strdup(coload_last_error());
    return NULL;
}

/* Counts the seconds on a line that is gone afterwards. */
static void join_with_progress(pthread_t thread, const compilation *c, struct timespec start) {
    struct timespec deadline = start;
    unsigned seconds = 0;
    for (deadline.tv_sec++; pthread_timedjoin_np(thread, NULL, &deadline) == ETIMEDOUT; deadline.tv_sec++)
        fprintf(stderr, "\r\033[Kcoload: compiling %.50s, %u s", c->name, ++seconds);
    if (seconds > 0)
        fputs("\r\033[K", stderr);
}

static void run_on_own_thread(compilation *c, bool shows_progress) {
    size_t stack =
        COLOAD_MIN(LEAST_STACK + STACK_PER_IMAGE_BYTE * coload_image_whole_size(c->job->image), MOST_STACK);
    pthread_t thread;
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    if (!coload_thread_start(&thread, stack, run_plugin, c))
        c->status = COLOAD_OUT_OF_MEMORY;
    else if (shows_progress && isatty(STDERR_FILENO))
        join_with_progress(thread, c, start);
    else
        pthread_join(thread, NULL);
}

static coload_status copy_result(const compilation *c, const char *name, coload_product **out_product) {
    if (c->status == COLOAD_OUT_OF_MEMORY)
        return coload_fail(c->status,
                           "cannot compile kernel %s for %s: out of host memory, or of threads; check "
                           "ulimit -v, -d and -u",
                           name, c->for_whom);
    if (c->status != COLOAD_OK)
        return coload_fail(c->status, "cannot compile kernel %s for %s: %s", name, c->for_whom,
                           c->message ? c->message : coload_status_name(c->status));
    size_t size = sizeof *c->product + c->product->size;
    if (!(*out_product = malloc(size)))
        return coload_fail_memory();
    memcpy(*out_product, c->product, size);
    return COLOAD_OK;
}

/* These two need the lock, and give it up meanwhile. */
static coload_status share(compilation *c, const char *name, coload_product **out_product) {
    c->sharers++;
    while (!c->is_done)
        pthread_cond_wait(&running.changed, &running.lock);
    c->sharers--;
    pthread_cond_broadcast(&running.changed);
    return copy_result(c, name, out_product);
}

static coload_status conduct(compilation *c, const coload_compiler *compiler, coload_product **out_product) {
    c->next = running.first;
    running.first = c;
    pthread_mutex_unlock(&running.lock);
    run_on_own_thread(c, compiler->shows_progress);
    if (c->status == COLOAD_OK)
        coload_cache_store(c->cache, c->key, c->product, c->plugin->llvm_path);
    if (c->status == COLOAD_OK && c->is_new_code)
        coload_cache_store(c->cache, c->key_of_code, c->product, c->plugin->llvm_path);
    pthread_mutex_lock(&running.lock);
    c->is_done = true;
    pthread_cond_broadcast(&running.changed);
    while (c->sharers > 0)
        pthread_cond_wait(&running.changed, &running.lock);
    compilation **link = &running.first;
    while (*link != c)
        link = &(*link)->next;
    *link = c->next;
    pthread_cond_broadcast(&running.changed);
    return copy_result(c, c->name, out_product);
}

coload_product *coload_compile_cached(const coload_compiler *compiler, coload_compile_job job,
                                      coload_digest context) {
    const coload_plugin *plugin;
    job.flags |= compiler->flags;
    return coload_plugin_find(&plugin) == COLOAD_OK
               ? coload_cache_load(&compiler->cache, make_key(plugin, &job, context))
               : NULL;
}

static coload_status compile(const coload_compiler *compiler, coload_compile_job job, coload_digest context,
                             const char *name, const char *for_whom, coload_product **out_product) {
    if ((*out_product = coload_compile_cached(compiler, job, context)))
        return COLOAD_OK;
    job.flags |= compiler->flags;
    job.dump = compiler->dump ? print_dump : NULL;
    compilation own = {.job = &job, .name = name, .for_whom = for_whom, .cache = &compiler->cache};
    COLOAD_TRY(coload_plugin_load(&own.plugin));
    own.key = make_key(own.plugin, &job, context);

    pthread_mutex_lock(&running.lock);
    compilation *same = running.first;
    while (same && memcmp(&same->key, &own.key, sizeof own.key) != 0)
        same = same->next;
    coload_status status = same ? share(same, name, out_product) : conduct(&own, compiler, out_product);
    pthread_mutex_unlock(&running.lock);
    free(own.product);
    free(own.message);
    return status;
}

coload_status coload_compile(const coload_compiler *compiler, coload_compile_job job, coload_digest context,
                             const char *for_whom, coload_product **out_product) {
    return compile(compiler, job, context, job.image->kernels[job.kernel].name, for_whom, out_product);
}

coload_status coload_compile_alone(coload_compile_job job, coload_product **out_product) {
    coload_compiler compiler;
    coload_status status = coload_compiler_open(&compiler);
    if (status == COLOAD_OK)
        status = coload_compile(&compiler, job, coload_image_digest(job.image), job.target, out_product);
    coload_compiler_close(&compiler);
    return status;
}

/* ---- In the background. An errand has its own copy of all but the image, and outlives an owner that drops
 * it. ---- */

struct coload_errand {
    coload_compiler compiler;
    coload_compile_job job;
    coload_digest context;
    /* Guarded by the lock. */
    uint32_t generation;
    bool is_reading, is_done, is_dropped;
    coload_product *product;
};

static void free_errand(coload_errand *errand) {
    coload_compiler_close(&errand->compiler);
    free(errand->product);
    free(errand);
}

static void stop_reading(void *errand) {
    pthread_mutex_lock(&running.lock);
    ((coload_errand *)errand)->is_reading = false;
    pthread_cond_broadcast(&running.changed);
    pthread_mutex_unlock(&running.lock);
}

/* The plug-in is loaded before anyone could be waiting, who might hold the loader's lock. */
static void *run_errand(void *argument) {
    coload_errand *errand = argument;
    const coload_plugin *plugin;
    coload_product *product = NULL;
    bool is_loaded = coload_plugin_load(&plugin) == COLOAD_OK;
    pthread_mutex_lock(&running.lock);
    bool is_wanted = errand->is_reading = is_loaded && !errand->is_dropped;
    pthread_mutex_unlock(&running.lock);
    if (is_wanted && compile(&errand->compiler, errand->job, errand->context, "", "", &product) != COLOAD_OK)
        product = NULL;
    stop_reading(errand);
    pthread_mutex_lock(&running.lock);
    errand->product = product;
    errand->is_done = true;
    if (errand->is_dropped)
        free_errand(errand);
    pthread_mutex_unlock(&running.lock);
    return NULL;
}

coload_errand *coload_errand_start(const coload_compiler *compiler, coload_compile_job job,
                                   coload_digest context) {
    coload_errand *errand = malloc(sizeof *errand);
    if (!errand)
        return NULL;
    job.release_image = stop_reading;
    job.owner = errand;
    const coload_cache *cache = &compiler->cache;
    *errand = (coload_errand){
        {.flags = compiler->flags,
         .cache = {cache->folder ? strdup(cache->folder) : NULL, .max_bytes = cache->max_bytes}},
        job,
        context,
        .generation = running.generation};
    pthread_t thread;
    if (coload_thread_start(&thread, 0, run_errand, errand)) {
        pthread_detach(thread);
        return errand;
    }
    free_errand(errand);
    return NULL;
}

/* Needs the lock. A child of a fork does not have the thread. */
static bool is_over(const coload_errand *errand) {
    return errand->is_done || errand->generation != running.generation;
}

bool coload_errand_collect(coload_errand *errand, coload_product **out_product) {
    if (pthread_mutex_trylock(&running.lock) != 0)
        return false;
    bool has_ended = is_over(errand);
    pthread_mutex_unlock(&running.lock);
    if (!has_ended)
        return false;
    *out_product = errand->product;
    errand->product = NULL;
    free_errand(errand);
    return true;
}

void coload_errand_drop(coload_errand *errand) {
    if (!errand)
        return;
    pthread_mutex_lock(&running.lock);
    while (errand->is_reading && !is_over(errand))
        pthread_cond_wait(&running.changed, &running.lock);
    errand->is_dropped = true;
    if (is_over(errand))
        free_errand(errand);
    pthread_mutex_unlock(&running.lock);
}
