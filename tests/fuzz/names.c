/* One string, taken as a target, as a symbol and as a name that a user asks for. */
#include "fuzz.h"

#include "object/demangle.h"
#include "object/names.h"

static void check_target(const char *text, size_t size) {
    coload_target target, again;
    char name[COLOAD_TARGET_NAME_SIZE];
    if (!coload_target_parse(text, size, &target))
        return;
    coload_target_name(&target, name);
    REQUIRE(coload_target_parse(name, strlen(name), &again));
    REQUIRE(coload_target_matches(&target, &again) && coload_target_matches(&again, &target));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_target((const char *)data, size);
    coload_arena arena = {0};
    const char *text = coload_arena_string(&arena, (const char *)data, size);
    REQUIRE(text != NULL);
    coload_param_info params[] = {{.size = 8}, {.size = 4}, {.size = 2}};
    coload_kernel_info kernel = {.symbol = text, .params = params, .param_count = size % 4};
    coload_describe_kernel(&arena, &kernel);

    /* Whatever `coload info` shows for a kernel finds it. */
    coload_name name = coload_name_create(&arena, kernel.symbol, kernel.signature);
    coload_query by_symbol = coload_query_create(&arena, kernel.symbol);
    coload_query by_signature = coload_query_create(&arena, kernel.signature);
    REQUIRE(coload_query_match(&by_symbol, &name) == COLOAD_MATCH_SYMBOL);
    REQUIRE(coload_query_match(&by_signature, &name) > 0);
    REQUIRE(strcmp(by_signature.identifier, name.identifier) == 0);
    coload_arena_free(&arena);
    return 0;
}
