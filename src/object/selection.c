/* A search goes through the best image of each unit, and through the other images only if that finds nothing.
 * An image is parsed only if its bytes contain the identifier; after that its names are kept, and its code
 * only if it is asked for. So a library pays for unpacking one target, and keeps just what it loads. */
#include "object/selection.h"

#include "base/guard.h"
#include "base/map.h"
#include "object/names.h"
#include "object/object.h"

#include <stdlib.h>

enum {
    MAX_LISTED = 24,
    /* An image that was passed over this often has its names read, so that many searches cost little each. */
    MAX_PASSES = 8,
    /* How much unusable code a failed search looks through, for a better message. */
    MAX_EXPLAINED_BYTES = 64 << 20,
};

typedef enum standing {
    BEST_OF_UNIT,
    FITS,
    REFUSED,
} standing;

typedef struct name_list {
    coload_name *items;
    size_t count;
} name_list;

typedef struct name_table {
    name_list all;
    coload_map by_symbol, by_identifier;
} name_table;

typedef struct slot {
    size_t index;
    unsigned score, passes;
    standing standing;
    bool named;
    name_table names[2]; /* By coload_symbol_kind. */
    coload_image_contents *contents;
    coload_image_list fallbacks; /* This image, then the rest of its unit; made when first found. */
} slot;

struct coload_selection {
    const coload_object *object;
    coload_device_target device;
    const char *device_name, *only_target;
    coload_arena arena;
    slot *slots;    /* By image. */
    size_t *ranked; /* Every image: those that fit, best first, and then the rest. */
    size_t fit_count;
    /* What the current search holds, so that an escape can free it. */
    coload_arena scratch;
    coload_image_contents *visited;
};

#define append_error(format, ...) coload_set_error("%s" format, coload_last_error(), __VA_ARGS__)

/* Ranking */

static unsigned rank(const coload_selection *s, size_t index, char reason[COLOAD_REASON_SIZE]) {
    if (s->only_target && !coload_image_has_target(&s->object->entries[index]->info, s->only_target)) {
        static const char other[] = "another target was asked for";
        memcpy(reason, other, sizeof other);
        return 0;
    }
    return coload_object_rank_image(s->object, index, &s->device, reason);
}

static int compare_slots(const void *a, const void *b, void *slots) {
    const slot *x = (const slot *)slots + *(const size_t *)a, *y = (const slot *)slots + *(const size_t *)b;
    if (x->score != y->score)
        return x->score > y->score ? -1 : 1;
    return x->index < y->index ? -1 : x->index > y->index;
}

static void rank_all(coload_selection *s) {
    size_t count = s->object->entry_count;
    s->slots = COLOAD_NEW(&s->arena, slot, count);
    s->ranked = COLOAD_NEW(&s->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        char reason[COLOAD_REASON_SIZE];
        s->slots[i] = (slot){.index = i, .score = rank(s, i, reason), .standing = REFUSED};
        s->ranked[i] = i;
        s->fit_count += s->slots[i].score > 0;
    }
    qsort_r(s->ranked, count, sizeof *s->ranked, compare_slots, s->slots);
    bool *served = COLOAD_NEW(&s->arena, bool, s->object->unit_count);
    for (size_t i = 0; i < s->fit_count; i++) {
        uint32_t unit = s->object->entries[s->ranked[i]]->info.unit;
        s->slots[s->ranked[i]].standing = served[unit] ? FITS : BEST_OF_UNIT;
        served[unit] = true;
    }
}

static void append_refusal(const coload_selection *s, size_t index) {
    const coload_image_info *info = &s->object->entries[index]->info;
    char reason[COLOAD_REASON_SIZE];
    rank(s, index, reason);
    append_error("\n  %s%s%s: %s", info->target, info->target[0] ? " " : "",
                 coload_image_kind_name(info->kind), reason);
}

static void append_flag(const coload_selection *s) {
    const coload_target *target = &s->device.target;
    if (s->device.is_cpu)
        append_error("\nTo build for it, add %s", "-gencode arch=compute_80,code=compute_80 (nvcc) or "
                                                  "--offload-arch=sm_80 --cuda-include-ptx=all (clang).");
    else if (target->vendor == COLOAD_VENDOR_AMD)
        append_error("\nTo build for it, add --offload-arch=%s (hipcc or clang).", target->processor);
    else
        append_error("\nTo build for it, add -gencode arch=compute_%u,code=sm_%u (nvcc) or "
                     "--offload-arch=sm_%u (clang).",
                     target->sm, target->sm, target->sm);
}

/* A library repeats each target in every unit, and each is listed once. */
static coload_status fail_no_fit(const coload_selection *s) {
    char target[COLOAD_TARGET_NAME_SIZE];
    coload_target_name(&s->device.target, target);
    coload_set_error("%s has no image%s%s that runs on %s", s->object->name, s->only_target ? " for " : "",
                     s->only_target ? s->only_target : "", s->device_name);
    if (!strstr(s->device_name, target))
        append_error(" (%s)", target);
    append_error("%s", ". It has:");
    const coload_image_info *listed[MAX_LISTED];
    size_t count = 0;
    bool any_loadable = false;
    for (size_t i = 0; i < s->object->entry_count && count < MAX_LISTED; i++) {
        const coload_image_info *info = &s->object->entries[i]->info;
        any_loadable |= !info->remedy[0];
        bool seen = false;
        for (size_t j = 0; j < count; j++)
            seen |= listed[j]->kind == info->kind && strcmp(listed[j]->target, info->target) == 0 &&
                    strcmp(listed[j]->remedy, info->remedy) == 0;
        if (!seen) {
            listed[count++] = info;
            append_refusal(s, i);
        }
    }
    if (count == MAX_LISTED)
        append_error("\n  %s", "(`coload list` shows them all)");
    if (any_loadable && !s->only_target)
        append_flag(s);
    return COLOAD_INCOMPATIBLE;
}

static coload_status fill(void *context) {
    coload_selection *s = context;
    s->device_name = coload_arena_string(&s->arena, s->device_name, strlen(s->device_name));
    if (s->only_target)
        s->only_target = coload_arena_string(&s->arena, s->only_target, strlen(s->only_target));
    rank_all(s);
    return s->fit_count > 0 ? COLOAD_OK : fail_no_fit(s);
}

coload_status coload_selection_create(const coload_object *object, const coload_device_target *device,
                                      const char *device_name, const char *only_target,
                                      coload_selection **out_selection) {
    *out_selection = NULL;
    coload_target parsed;
    if (only_target && !coload_target_parse(only_target, strlen(only_target), &parsed))
        return coload_fail(
            COLOAD_INVALID_ARGUMENT,
            "'%s' is not a target; write it like sm_80, compute_80, gfx90a:xnack+ or gfx11-generic",
            only_target);
    coload_selection *s = calloc(1, sizeof *s);
    if (!s)
        return coload_fail_memory();
    *s = (coload_selection){
        .object = object, .device = *device, .device_name = device_name, .only_target = only_target};
    coload_status status = coload_guard(&s->arena, fill, s);
    if (status == COLOAD_OK)
        *out_selection = s;
    else
        coload_selection_destroy(s);
    return status;
}

void coload_selection_destroy(coload_selection *selection) {
    if (!selection)
        return;
    for (size_t i = 0; selection->slots && i < selection->object->entry_count; i++)
        coload_image_close(selection->slots[i].contents);
    coload_arena_free(&selection->arena);
    free(selection);
}

coload_image_list coload_selection_images(const coload_selection *selection) {
    return (coload_image_list){selection->ranked, selection->fit_count};
}

coload_status coload_selection_contents(coload_selection *selection, size_t index,
                                        const coload_image_contents **out_contents) {
    slot *image = &selection->slots[index];
    if (!image->contents)
        COLOAD_TRY(coload_image_open(selection->object, index, &image->contents));
    *out_contents = image->contents;
    return COLOAD_OK;
}

/* Searching */

typedef struct search {
    coload_symbol_kind kind;
    coload_query query;
    unsigned quality;     /* Of the best matches so far. */
    name_list matches;    /* Those, up to MAX_LISTED, each with another symbol. */
    slot *holder;         /* The best image that has the first of them. */
    coload_status damage; /* The first failure to read an image, and its message. */
    const char *damage_message;
} search;

/* The arena has an escape, so the maps do not fail. */
static name_table index_names(coload_arena *arena, name_list names) {
    name_table table = {.all = names};
    for (size_t i = names.count; i-- > 0;) {
        coload_name *name = &names.items[i];
        const char *symbol = name->forms[COLOAD_NAME_SYMBOL];
        size_t length = strlen(name->identifier);
        name->namesake = coload_map_get(&table.by_identifier, name->identifier, length);
        coload_map_put(&table.by_identifier, arena, name->identifier, length, name);
        coload_map_put(&table.by_symbol, arena, symbol, strlen(symbol), name);
    }
    return table;
}

/* Reads an image's names. What was opened for that stays in `visited`. */
static coload_status read_names(coload_selection *s, slot *image) {
    coload_image_contents *contents = image->contents;
    if (!contents) {
        COLOAD_TRY(coload_image_open(s->object, image->index, &contents));
        s->visited = contents;
    }
    name_list kernels = {COLOAD_NEW(&s->arena, coload_name, contents->kernel_count), contents->kernel_count};
    name_list variables = {COLOAD_NEW(&s->arena, coload_name, contents->variable_count),
                           contents->variable_count};
    for (size_t i = 0; i < kernels.count; i++)
        kernels.items[i] =
            coload_name_create(&s->arena, contents->kernels[i].symbol, contents->kernels[i].signature);
    for (size_t i = 0; i < variables.count; i++)
        variables.items[i] = coload_name_create(&s->arena, contents->variables[i].info.symbol,
                                                contents->variables[i].info.name);
    image->names[COLOAD_SYMBOL_KERNEL] = index_names(&s->arena, kernels);
    image->names[COLOAD_SYMBOL_VARIABLE] = index_names(&s->arena, variables);
    image->named = true;
    return COLOAD_OK;
}

/* Reads the names of an image, unless its bytes show that `identifier` is not among them. */
static coload_status read_names_with(coload_selection *s, slot *image, const char *identifier) {
    if (image->named)
        return COLOAD_OK;
    if (!image->contents && identifier[0] && image->passes < MAX_PASSES) {
        coload_code code;
        COLOAD_TRY(coload_object_read(s->object, image->index, &code));
        bool present = coload_contains(code.bytes, identifier);
        free(code.buffer);
        image->passes += !present;
        if (!present)
            return COLOAD_OK;
    }
    return read_names(s, image);
}

static void end_visit(coload_selection *s) {
    coload_image_close(s->visited);
    s->visited = NULL;
}

static void note_damage(coload_selection *s, search *found, coload_status status) {
    if (status != COLOAD_OK && found->damage == COLOAD_OK) {
        found->damage = status;
        found->damage_message =
            coload_arena_string(&s->scratch, coload_last_error(), strlen(coload_last_error()));
    }
}

/* Templates and inline variables are in every unit that uses them, and count once. */
static void add_once(coload_selection *s, name_list *list, const coload_name *name) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].forms[COLOAD_NAME_SYMBOL], name->forms[COLOAD_NAME_SYMBOL]) == 0)
            return;
    }
    if (list->count <= MAX_LISTED)
        COLOAD_PUSH(&s->scratch, list->items, list->count, *name);
}

static void search_image(coload_selection *s, search *found, slot *image) {
    note_damage(s, found, read_names_with(s, image, found->query.identifier));
    const name_table *table = &image->names[found->kind];
    const coload_query *query = &found->query;
    const coload_name *name = coload_map_get(&table->by_symbol, query->text, strlen(query->text));
    if (!name)
        name = coload_map_get(&table->by_identifier, query->identifier, strlen(query->identifier));
    for (; name && found->quality < COLOAD_MATCH_SYMBOL; name = name->namesake) {
        unsigned quality = coload_query_match(query, name);
        if (quality > found->quality) {
            found->quality = quality;
            found->matches = (name_list){0};
            found->holder = image;
        }
        if (quality > 0 && quality == found->quality)
            add_once(s, &found->matches, name);
    }
    /* The caller will ask for this one next. */
    if (found->holder == image && s->visited && image->standing != REFUSED) {
        image->contents = s->visited;
        s->visited = NULL;
    }
    end_visit(s);
}

static void search_among(coload_selection *s, search *found, standing wanted) {
    uint64_t refused_bytes = 0;
    for (size_t i = 0; i < s->object->entry_count && found->quality < COLOAD_MATCH_SYMBOL; i++) {
        slot *image = &s->slots[s->ranked[i]];
        if (image->standing != wanted)
            continue;
        if (wanted == REFUSED &&
            (refused_bytes += s->object->entries[image->index]->info.size) > MAX_EXPLAINED_BYTES)
            return;
        search_image(s, found, image);
    }
}

static void append_names(const name_list *names) {
    for (size_t i = 0; i < COLOAD_MIN(names->count, MAX_LISTED); i++) {
        const coload_name *name = &names->items[i];
        append_error("\n  %s", name->shown);
        if (strcmp(name->shown, name->forms[COLOAD_NAME_SYMBOL]) != 0)
            append_error("  [%s]", name->forms[COLOAD_NAME_SYMBOL]);
    }
    if (names->count > MAX_LISTED)
        append_error("\n  %s", "and more; `coload info` shows them all");
}

static const char *noun(const search *found) {
    return found->kind == COLOAD_SYMBOL_KERNEL ? "kernel" : "variable";
}

/* Those that contain the identifier come first: the mistake may be in the namespace or the parameters. */
static name_list gather_candidates(coload_selection *s, search *found) {
    name_list candidates = {0};
    for (int similar = 1; similar >= 0; similar--) {
        for (size_t i = 0; i < s->fit_count && candidates.count <= MAX_LISTED; i++) {
            slot *image = &s->slots[s->ranked[i]];
            if (!similar)
                note_damage(s, found, read_names_with(s, image, ""));
            end_visit(s);
            const name_list *names = &image->names[found->kind].all;
            for (size_t j = 0; j < names->count; j++) {
                if (!similar || strstr(names->items[j].shown, found->query.identifier))
                    add_once(s, &candidates, &names->items[j]);
            }
        }
    }
    return candidates;
}

static coload_status fail_not_found(coload_selection *s, search *found) {
    search elsewhere = {.kind = found->kind, .query = found->query};
    search_among(s, &elsewhere, REFUSED);
    if (elsewhere.holder) {
        coload_set_error("%s has the %s '%s', but in no image that runs on %s:", s->object->name, noun(found),
                         found->query.text, s->device_name);
        append_refusal(s, elsewhere.holder->index);
        append_flag(s);
        return COLOAD_INCOMPATIBLE;
    }
    name_list candidates = gather_candidates(s, found);
    if (found->damage != COLOAD_OK)
        return coload_fail(found->damage, "%s", found->damage_message);
    coload_set_error("%s has no %s named '%s'; it has%s", s->object->name, noun(found), found->query.text,
                     candidates.count ? ":" : " none");
    append_names(&candidates);
    return COLOAD_NOT_FOUND;
}

static coload_image_list fallbacks_of(coload_selection *s, slot *holder) {
    if (holder->fallbacks.count > 0)
        return holder->fallbacks;
    size_t *indices = NULL, count = 0;
    COLOAD_PUSH(&s->arena, indices, count, holder->index);
    uint32_t unit = s->object->entries[holder->index]->info.unit;
    for (size_t i = 0; i < s->fit_count; i++) {
        if (s->ranked[i] != holder->index && s->object->entries[s->ranked[i]]->info.unit == unit)
            COLOAD_PUSH(&s->arena, indices, count, s->ranked[i]);
    }
    holder->fallbacks = (coload_image_list){indices, count};
    return holder->fallbacks;
}

typedef struct request {
    coload_selection *selection;
    coload_symbol_kind kind;
    const char *name;
    const char **out_symbol;
    coload_image_list *out_images;
} request;

static coload_status find(void *context) {
    const request *r = context;
    coload_selection *s = r->selection;
    s->scratch.escape = s->arena.escape;
    search found = {.kind = r->kind, .query = coload_query_create(&s->scratch, r->name)};
    search_among(s, &found, BEST_OF_UNIT);
    if (!found.holder)
        search_among(s, &found, FITS);
    if (!found.holder)
        return fail_not_found(s, &found);
    if (found.matches.count > 1) {
        coload_set_error("'%s' is ambiguous: it names several %ss in %s. Give one of these in full:", r->name,
                         noun(&found), s->object->name);
        append_names(&found.matches);
        return COLOAD_AMBIGUOUS;
    }
    *r->out_symbol = found.matches.items[0].forms[COLOAD_NAME_SYMBOL];
    *r->out_images = fallbacks_of(s, found.holder);
    return COLOAD_OK;
}

coload_status coload_selection_find(coload_selection *selection, coload_symbol_kind kind, const char *name,
                                    const char **out_symbol, coload_image_list *out_images) {
    coload_status status =
        coload_guard(&selection->arena, find, &(request){selection, kind, name, out_symbol, out_images});
    end_visit(selection);
    coload_arena_free(&selection->scratch);

    return status;
}
