/* A function's attributes are one array, which starts from what coload and the GPU's model say. */
#include "core/queue/function.h"

#include "core/code/code.h"
#include "core/device/limits.h"
#include "core/queue/parameters.h"

/* Formulas for occupancy divide by the registers, which PTX has not been given yet. */
enum { NOMINAL_REGISTERS = 32 };

/* Until it is settled, the GPU may change. What the program has set then stays. */
static void describe(dropin_binding *binding, const dropin_target *target) {
    const coload_kernel_usage *usage = coload_kernel_describe_usage(binding->kernel);
    dropin_function_state *state = &binding->state;
    int *values = state->attributes;
    bool is_new = !state->model.target;
    if (state->model.target == target)
        return;
    state->model = coload_dropin_model(target);
    state->has_counted_registers = false;
    const coload_kernel_info *info = coload_kernel_describe(binding->kernel);
    values[DROPIN_FUNCTION_MAX_THREADS] = (int)usage->max_threads_per_block;
    values[DROPIN_FUNCTION_SHARED_BYTES] = (int)usage->shared_bytes;
    values[DROPIN_FUNCTION_CONSTANT_BYTES] = (int)binding->instance->constant_bytes;
    values[DROPIN_FUNCTION_LOCAL_BYTES] = (int)usage->local_bytes;
    values[DROPIN_FUNCTION_REGISTERS] = NOMINAL_REGISTERS;
    values[DROPIN_FUNCTION_BINARY_VERSION] = 10 * target->major + target->minor;
    values[DROPIN_FUNCTION_PTX_VERSION] =
        dropin_is(DROPIN_HIP) ? values[DROPIN_FUNCTION_BINARY_VERSION] : binding->architecture;
    int room = (int)state->model.default_shared - (int)usage->shared_bytes;
    if (is_new || dropin_is(DROPIN_HIP))
        values[DROPIN_FUNCTION_MAX_DYNAMIC_SHARED] = room > 0 ? room : 0;
    if (is_new)
        values[DROPIN_FUNCTION_CARVEOUT] = -1;
    values[DROPIN_FUNCTION_NEEDS_CLUSTER] = info->needs_cluster;
    for (int axis = 0; axis < 3 && is_new; axis++)
        values[DROPIN_FUNCTION_CLUSTER_X + axis] = (int)info->required_cluster[axis];
}

dropin_error coload_dropin_function(const void *function, dropin_context *context,
                                    dropin_binding **out_binding) {
    static _Thread_local dropin_memo memo;
    struct dropin_recollection *known = coload_dropin_recall(&memo, function, context);
    if ((*out_binding = known->answer)) {
        coload_dropin_hold(context);
    } else {
        /* Binding may load code, and so make calls that use the memo. */
        struct dropin_recollection asked = *known;
        DROPIN_TRY(coload_dropin_bind(function, context, out_binding));
        asked.answer = *out_binding;
        *known = asked;
    }
    describe(*out_binding, coload_dropin_present_target());
    return DROPIN_OK;
}

/* A real GPU's own figure comes first, and its limit on threads allows for that already. */
void coload_dropin_count_registers(dropin_binding *binding) {
    dropin_function_state *state = &binding->state;
    if (state->has_counted_registers)
        return;
    const coload_kernel_info *info = coload_kernel_describe(binding->kernel);
    uint32_t real = coload_kernel_describe_usage(binding->kernel)->registers;
    uint32_t registers =
        real ? real
        : dropin_is(DROPIN_HIP)
            ? info->registers
            : coload_dropin_cubin_registers(binding->instance, state->model.target, info->symbol);
    state->has_counted_registers = true;
    if (registers == 0)
        return;
    state->attributes[DROPIN_FUNCTION_REGISTERS] = (int)registers;
    int most = (int)coload_dropin_threads_with_registers(&state->model, registers, info->wave_size);
    if (!real && most < state->attributes[DROPIN_FUNCTION_MAX_THREADS])
        state->attributes[DROPIN_FUNCTION_MAX_THREADS] = most;
}

/* The binary's version tells the program which GPU this is. */
static void settle(dropin_binding *binding) {
    describe(binding, coload_dropin_target());
    coload_dropin_count_registers(binding);
}

/* The current context stands for its device, and else the device's primary context does. */
static dropin_error find_context(int device, dropin_context **out_context) {
    if (device == DROPIN_CURRENT_DEVICE)
        return coload_dropin_any_context(out_context);
    if (coload_dropin_context(NULL, out_context) == DROPIN_OK && (*out_context)->index == device)
        return DROPIN_OK;
    return coload_dropin_primary(device, out_context);
}

dropin_error coload_dropin_function_on(const void *function, int device, dropin_binding **out_binding) {
    const dropin_symbol *symbol = coload_dropin_find_function(function);
    dropin_context *context = symbol ? symbol->code->context : NULL;
    if (!context)
        DROPIN_TRY(find_context(device, &context));
    DROPIN_TRY(coload_dropin_function(function, context, out_binding));
    coload_dropin_count_registers(*out_binding);
    return DROPIN_OK;
}

static dropin_error read_attributes(const void *function, const int **out_values) {
    dropin_binding *binding;
    DROPIN_TRY(coload_dropin_function_on(function, DROPIN_CURRENT_DEVICE, &binding));
    settle(binding);
    *out_values = binding->state.attributes;
    return DROPIN_OK;
}

dropin_error coload_dropin_function_attribute(int *out, int attribute, const void *function, int device) {
    dropin_binding *binding;
    DROPIN_TRY(coload_dropin_function_on(function, device, &binding));
    DROPIN_REQUIRE(attribute >= 0 && attribute < DROPIN_FUNCTION_ATTRIBUTES);
    if (attribute == DROPIN_FUNCTION_BINARY_VERSION)
        settle(binding);
    return coload_dropin_give(out, binding->state.attributes[attribute]);
}

#define COMMON_FIELDS(values)                                                                                \
    .shared_bytes = (size_t)(values)[DROPIN_FUNCTION_SHARED_BYTES],                                          \
    .constant_bytes = (size_t)(values)[DROPIN_FUNCTION_CONSTANT_BYTES],                                      \
    .local_bytes = (size_t)(values)[DROPIN_FUNCTION_LOCAL_BYTES],                                            \
    .max_threads = (values)[DROPIN_FUNCTION_MAX_THREADS], .registers = (values)[DROPIN_FUNCTION_REGISTERS],  \
    .ptx_version = (values)[DROPIN_FUNCTION_PTX_VERSION],                                                    \
    .binary_version = (values)[DROPIN_FUNCTION_BINARY_VERSION],                                              \
    .max_dynamic_shared = (values)[DROPIN_FUNCTION_MAX_DYNAMIC_SHARED],                                      \
    .carveout = (values)[DROPIN_FUNCTION_CARVEOUT]

dropin_error coload_dropin_cuda_function(dropin_cuda_function *out, const void *function) {
    const int *values;
    DROPIN_REQUIRE(out);
    DROPIN_TRY(read_attributes(function, &values));
    const int *cluster = &values[DROPIN_FUNCTION_CLUSTER_X];
    *out = (dropin_cuda_function){
        COMMON_FIELDS(values),
        .needs_cluster = values[DROPIN_FUNCTION_NEEDS_CLUSTER],
        .cluster = {cluster[0], cluster[1], cluster[2]},
        .cluster_policy = values[DROPIN_FUNCTION_CLUSTER_POLICY],
        .large_clusters = values[DROPIN_FUNCTION_LARGE_CLUSTERS],
    };
    return DROPIN_OK;
}

dropin_error coload_dropin_hip_function(dropin_hip_function *out, const void *function) {
    const int *values;
    DROPIN_REQUIRE(out);
    DROPIN_TRY(read_attributes(function, &values));
    *out = (dropin_hip_function){COMMON_FIELDS(values)};
    return DROPIN_OK;
}

static bool can_be_set(const dropin_function_state *state, int attribute, int value) {
    switch (attribute) {
    case DROPIN_FUNCTION_MAX_DYNAMIC_SHARED:
        return value >= 0 &&
               value <= (int)state->model.max_shared - state->attributes[DROPIN_FUNCTION_SHARED_BYTES];
    case DROPIN_FUNCTION_CARVEOUT: return value >= -1 && value <= 100;
    case DROPIN_FUNCTION_CLUSTER_X:
    case DROPIN_FUNCTION_CLUSTER_Y:
    case DROPIN_FUNCTION_CLUSTER_Z: return value >= 0;
    case DROPIN_FUNCTION_LARGE_CLUSTERS: return true;
    case DROPIN_FUNCTION_CLUSTER_POLICY: return value >= 0 && value <= 2;
    default: return false;
    }
}

/* Tuners try sizes until one fails, so this is no finding. */
static dropin_error refuse_shared(const dropin_binding *binding, int bytes) {
    const dropin_function_state *state = &binding->state;
    return coload_dropin_explain(DROPIN_INVALID_VALUE,
                                 "%s cannot have %d bytes of dynamic shared memory: it has %d of static, and "
                                 "a block on %s may have %u in all",
                                 coload_kernel_describe(binding->kernel)->name, bytes,
                                 state->attributes[DROPIN_FUNCTION_SHARED_BYTES], state->model.target->name,
                                 state->model.max_shared);
}

dropin_error coload_dropin_function_set_attribute(const void *function, int attribute, int value,
                                                  int device) {
    dropin_binding *binding;
    DROPIN_TRY(coload_dropin_function_on(function, device, &binding));
    if (!can_be_set(&binding->state, attribute, value))
        return attribute == DROPIN_FUNCTION_MAX_DYNAMIC_SHARED ? refuse_shared(binding, value)
                                                               : DROPIN_INVALID_VALUE;
    if (attribute >= DROPIN_FUNCTION_CLUSTER_X && attribute <= DROPIN_FUNCTION_CLUSTER_Z &&
        coload_kernel_describe(binding->kernel)->required_cluster[0])
        return DROPIN_INVALID_VALUE;
    /* HIP needs no leave for more shared memory, and takes this as a hint. */
    if (attribute != DROPIN_FUNCTION_MAX_DYNAMIC_SHARED || !dropin_is(DROPIN_HIP))
        binding->state.attributes[attribute] =
            attribute == DROPIN_FUNCTION_LARGE_CLUSTERS ? value != 0 : value;
    return DROPIN_OK;
}

dropin_error coload_dropin_function_wish_cache(const void *function, unsigned wish, int device) {
    dropin_binding *binding;
    DROPIN_TRY(coload_dropin_function_on(function, device, &binding));
    DROPIN_REQUIRE(wish <= DROPIN_PREFER_EQUAL);
    binding->state.cache_wish = (int)wish;
    return DROPIN_OK;
}

dropin_error coload_dropin_function_check(const void *function) {
    dropin_binding *binding;
    return coload_dropin_function_on(function, DROPIN_CURRENT_DEVICE, &binding);
}

dropin_error coload_dropin_function_name(const char **out, const void *function) {
    const dropin_symbol *symbol = coload_dropin_find_function(function);
    DROPIN_REQUIRE(out && symbol);
    *out = symbol->name;
    return DROPIN_OK;
}

const char *coload_dropin_function_name_or_none(const void *function) {
    const char *name = NULL;
    coload_dropin_function_name(&name, function);
    return name;
}

dropin_error coload_dropin_function_parameter(const void *function, size_t index, size_t *out_offset,
                                              size_t *out_size) {
    dropin_binding *binding;
    DROPIN_TRY(coload_dropin_function_on(function, DROPIN_CURRENT_DEVICE, &binding));
    const coload_kernel_info *info = coload_kernel_describe(binding->kernel);
    DROPIN_REQUIRE(out_offset && index < info->param_count);
    *out_offset = coload_dropin_parameter_offset(info, index);
    DROPIN_GIVE(out_size, info->params[index].size);
    return DROPIN_OK;
}

dropin_error coload_dropin_function_parameter_count(const void *function, size_t *out) {
    dropin_binding *binding;
    DROPIN_TRY(coload_dropin_function_on(function, DROPIN_CURRENT_DEVICE, &binding));
    DROPIN_REQUIRE(out);
    *out = coload_kernel_describe(binding->kernel)->param_count;
    return DROPIN_OK;
}
