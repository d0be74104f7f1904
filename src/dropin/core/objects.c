/* Every object is in one tree, so that a stale or made-up handle is an error and not a crash. Two objects may
 * share a key: each unit that instantiates a template registers the same host stub. The oldest then answers.
 */
#include "state.h"

#include <search.h>
#include <stdlib.h>

static void *tree;

static int compare(const void *left, const void *right) {
    const dropin_object *a = left, *b = right;
    if (a->key != b->key)
        return (uintptr_t)a->key < (uintptr_t)b->key ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

static void leave_owner(dropin_object *object) {
    if (object->link)
        *object->link = object->next;
    if (object->next)
        object->next->link = object->link;
}

void coload_dropin_move(dropin_object *object, dropin_object **owner) {
    leave_owner(object);
    object->link = owner;
    object->next = *owner;
    if (object->next)
        object->next->link = &object->next;
    *owner = object;
}

void *coload_dropin_create(size_t size, dropin_kind kind, const void *key, dropin_object **owner,
                           void (*finish)(void *object)) {
    dropin_object *object = calloc(1, size);
    if (!object)
        return NULL;
    *object = (dropin_object){.kind = kind, .key = key ? key : object, .finish = finish};
    dropin_object **entry = (dropin_object **)tsearch(object, &tree, compare);
    if (!entry) {
        free(object);
        return NULL;
    }
    if (*entry != object) {
        object->twin = (*entry)->twin;
        (*entry)->twin = object;
    }
    if (owner)
        coload_dropin_move(object, owner);
    return object;
}

void *coload_dropin_find(const void *key, dropin_kind kind) {
    void **entry = (void **)tfind(&(dropin_object){.kind = kind, .key = key}, &tree, compare);
    return entry ? *entry : NULL;
}

void coload_dropin_destroy(dropin_object *object) {
    dropin_object **entry = (dropin_object **)tfind(object, &tree, compare);
    if (*entry == object && !object->twin) {
        tdelete(object, &tree, compare);
    } else {
        while (*entry != object)
            entry = &(*entry)->twin;
        *entry = object->twin;
    }
    leave_owner(object);
    if (object->finish)
        object->finish(object);
    free(object);
}

dropin_error coload_dropin_destroy_handle(const void *key, dropin_kind kind) {
    dropin_object *object = coload_dropin_find(key, kind);
    if (!object)
        return DROPIN_INVALID_HANDLE;
    coload_dropin_destroy(object);
    return DROPIN_OK;
}

void coload_dropin_destroy_all(dropin_object **owner) {
    while (*owner)
        coload_dropin_destroy(*owner); // NOLINT(clang-analyzer-unix.Malloc): each leaves the list first.
}
