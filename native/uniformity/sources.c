/* What really varies: by execution model, built-in and storage class. */
#include "cfg_values.h"
#include "uniformity/analysis.h"

enum { ALL_AXES = 7, LARGEST_SUBGROUP = 128 };

/* Their inputs belong to a whole patch or primitive. */
static bool works_on_primitives(uint32_t model) {
    return model == ExecutionModelTessellationControl || model == ExecutionModelGeometry ||
           model == ExecutionModelTessellationEvaluation;
}

bool cfg_is_known_model(uint32_t model) {
    return model <= ExecutionModelKernel || has_workgroups(model) ||
           (model >= ExecutionModelRayGenerationKHR && model <= ExecutionModelCallableKHR);
}

static uint8_t quad_axes(const modes *of) {
    if (of->derivative_group == ExecutionModeDerivativeGroupQuadsKHR) return 4;
    if (!of->derivative_group || !of->size[0]) return 0;
    return of->size[0] % 4 == 0 ? 6 : of->size[1] && of->size[0] * of->size[1] % 4 == 0 ? 4 : 0;
}

/* An axis that still rests on a default stays unknown, since the host may set that too. */
static void read_given_size(cfg_module *m, word_offset entry, uint32_t *size) {
    for (uint32_t axis = 0; axis < 3; axis++) {
        cfg_scalar found = cfg_size_under(m, entry, axis);
        size[axis] = found.is_known && !found.is_default ? (uint32_t)found.bits : 0;
    }
}

/* `entry` is an OpEntryPoint that names a function with a body. */
stage cfg_stage_of(cfg_module *m, word_offset entry) {
    const cfg_declarations *s = m->own->declared;
    modes of = s->modes[function_named(m, m->words[entry + ENTRY_FUNCTION])];
    stage found = {.model = m->words[entry + ENTRY_MODEL],
                   .reconverges = of.reconverges,
                   .has_quad_derivatives = of.has_quad_derivatives};
    found.has_derivatives = found.model == ExecutionModelFragment || of.derivative_group;
    if (!has_workgroups(found.model)) return found;
    /* The constant overrules the mode. If there are several, none is trusted. */
    if (s->size_constant) cfg_read_size(m, offset_of(m, s->size_constant), true, of.size);
    if (m->host.constant_count || m->host.workgroup_size[0]) read_given_size(m, entry, of.size);
    uint32_t total = of.size[0] * of.size[1] * of.size[2];
    /* One invocation needs no barrier, so the host must be going to patch another size in. */
    if (total == 1 && s->cooperates && !m->host.workgroup_size[0]) return found;
    for (uint32_t axis = 0; axis < 3; axis++)
        found.unit_axes |= (uint8_t)((of.size[axis] == 1) << axis);
    found.quad_axes = quad_axes(&of);
    uint32_t largest = LARGEST_SUBGROUP;
    while (m->host.subgroup_sizes && largest > m->host.subgroup_sizes) largest /= 2;
    found.has_equal_subgroups = total && (total % largest == 0 || !(total & (total - 1)));
    return found;
}

uint32_t cfg_model_scopes(const analysis *u) {
    uint32_t model = u->stage.model, scopes = CFG_GROUP | CFG_SUBGROUP;
    if (model == ExecutionModelFragment) return ALL_SCOPES;
    return scopes | (has_workgroups(model)        ? CFG_QUAD
                     : works_on_primitives(model) ? CFG_PRIMITIVE
                                                  : 0);
}

/* In a workgroup of one, nothing can vary. */
uint32_t cfg_possible_scopes(const analysis *u) {
    return u->stage.unit_axes == ALL_AXES ? 0 : ALL_SCOPES;
}

static uint32_t built_in_scopes(stage s, uint32_t built_in, uint32_t leaf) {
    bool has_primitives = works_on_primitives(s.model);
    switch (cfg_class_of_built_in(built_in)) {
    case PER_POINT:
        if (leaf < 3 && s.unit_axes >> leaf & 1) return 0;
        return leaf < 3 && s.quad_axes >> leaf & 1 ? ALL_SCOPES & ~CFG_QUAD : ALL_SCOPES;
    case PER_COMMAND: return is_size_of_own_subgroup(s.model, built_in) ? BETWEEN_SUBGROUPS : 0;
    case PER_SUBGROUP: return BETWEEN_SUBGROUPS;
    case PER_PRIMITIVE:
        return has_primitives || s.model == ExecutionModelFragment ? BETWEEN_PRIMITIVES
                                                                   : ALL_SCOPES;
    case PER_VERTEX: return has_primitives ? BETWEEN_PRIMITIVES : ALL_SCOPES;
    default: return ALL_SCOPES;
    }
}

static bool is_flat_member(const analysis *u, spv_id type, uint32_t leaf) {
    if (!(marks_of(u, type) & HAS_FLAT_MEMBER)) return false;
    uint64_t members = u->declared->flat_members[id_row(u->m, type)];
    FOR_LEAVES(member, members) {
        place p = cfg_whole_place(0, type);
        cfg_enter_member(u, &p, member);
        if (!p.is_weak && cfg_own_leaves(&p, leaf_count(u, p.type), leaf)) return true;
    }
    return false;
}

/* glslang marks integer built-ins Flat, even SampleId, so the built-in counts first. */
uint32_t cfg_input_scopes(const analysis *u, uint32_t variable, uint32_t leaf) {
    spv_id type = pointee_of(u->m, variable);
    uint32_t marks = marks_of(u, variable);
    if (marks & IS_BUILT_IN)
        return built_in_scopes(u->stage, u->declared->numbers[id_row(u->m, variable)], leaf);
    if ((marks | marks_of(u, type)) & IS_PER_WORKGROUP) return 0;
    if (works_on_primitives(u->stage.model)) return BETWEEN_PRIMITIVES;
    bool is_flat = marks & IS_PER_PRIMITIVE || is_flat_member(u, type, leaf);
    return is_flat && u->stage.model == ExecutionModelFragment ? BETWEEN_PRIMITIVES : ALL_SCOPES;
}

memory_kind cfg_memory_kind(const analysis *u, spv_id pointer) {
    uint32_t model = u->stage.model;
    switch (storage_of(u->m, pointer)) {
    case StorageClassFunction:
    case StorageClassPrivate: return OWN_MEMORY;
    case StorageClassOutput:
        if (model == ExecutionModelTessellationControl) return PATCH_MEMORY;
        return has_workgroups(model) ? SHARED_MEMORY : OWN_MEMORY;
    case StorageClassShaderRecordBufferKHR: /* a dispatch has one record for ray generation */
        return model == ExecutionModelRayGenerationKHR ? SHARED_MEMORY : VARYING_MEMORY;
    case StorageClassInput: return INPUT_MEMORY;
    case StorageClassGeneric: return ANY_MEMORY;
    case StorageClassTileImageEXT:
    case StorageClassCallableDataKHR:
    case StorageClassIncomingCallableDataKHR:
    case StorageClassRayPayloadKHR:
    case StorageClassHitAttributeKHR:
    case StorageClassIncomingRayPayloadKHR:
    case StorageClassHitObjectAttributeNV:
    case StorageClassHitObjectAttributeEXT: return VARYING_MEMORY;
    default: return SHARED_MEMORY;
    }
}
