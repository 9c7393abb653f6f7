/* What really varies: by execution model, built-in and storage class. */
#include "uniformity.h"

enum {
    PER_SUBGROUP = CFG_GROUP | CFG_PRIMITIVE,
    PER_PRIMITIVE = CFG_GROUP | CFG_SUBGROUP, /* a subgroup may span primitives */
    ALL_AXES = 7
};

static bool has_workgroups(uint32_t model) {
    return model == ExecutionModelGLCompute || model == ExecutionModelKernel ||
           model == ExecutionModelTaskNV || model == ExecutionModelMeshNV ||
           model == ExecutionModelTaskEXT || model == ExecutionModelMeshEXT;
}

/* Their inputs belong to a whole patch or primitive. */
static bool works_on_primitives(uint32_t model) {
    return model == ExecutionModelTessellationControl || model == ExecutionModelGeometry ||
           model == ExecutionModelTessellationEvaluation;
}

bool cfg_is_known_model(uint32_t model) {
    return model <= ExecutionModelKernel || has_workgroups(model) ||
           (model >= ExecutionModelRayGenerationKHR && model <= ExecutionModelCallableKHR);
}

static uint8_t unit_axes(const cfg_module *m, uint32_t at, bool are_ids) {
    uint8_t axes = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t size = word_at(m, at, 3 + axis);
        if ((!are_ids || cfg_read_constant(m, size, &size)) && size == 1)
            axes |= (uint8_t)(1 << axis);
    }
    return axes;
}

void cfg_read_mode(const cfg_module *m, cfg_shapes *s, uint32_t at) {
    uint32_t f = function_named(m, m->words[at + 1]), mode = m->words[at + 2];
    if (f == NONE) return;
    s->modes[f].reconverges |= mode == ExecutionModeMaximallyReconvergesKHR;
    s->modes[f].has_quad_derivatives |= mode == ExecutionModeQuadDerivativesKHR;
    if (mode == ExecutionModeLocalSize || mode == ExecutionModeLocalSizeId)
        s->modes[f].unit_axes = unit_axes(m, at, mode == ExecutionModeLocalSizeId);
}

/* `entry` is an OpEntryPoint that names a function with a body. */
stage cfg_stage_of(const cfg_module *m, uint32_t entry) {
    const cfg_shapes *s = m->own->shapes;
    stage found = s->modes[function_named(m, m->words[entry + 2])];
    uint32_t size = definition_of(m, s->size_constant)->offset, opcode = opcode_at(m, size);
    found.model = m->words[entry + 1];
    if (opcode == OpConstantComposite || opcode == OpSpecConstantComposite)
        found.unit_axes = unit_axes(m, size, true); /* it overrules the mode */
    if (!has_workgroups(found.model)) found.unit_axes = 0;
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
    switch (built_in) {
    case BuiltInLocalInvocationId:
    case BuiltInGlobalInvocationId:
        return leaf < 3 && s.unit_axes >> leaf & 1 ? 0 : ALL_SCOPES;
    case BuiltInNumWorkgroups: case BuiltInWorkgroupSize: case BuiltInWorkgroupId:
    case BuiltInWorkDim: case BuiltInGlobalSize: case BuiltInEnqueuedWorkgroupSize:
    case BuiltInGlobalOffset: case BuiltInSubgroupSize: case BuiltInSubgroupMaxSize:
    case BuiltInNumSubgroups: case BuiltInNumEnqueuedSubgroups: case BuiltInPatchVertices:
    case BuiltInBaseVertex: case BuiltInBaseInstance: case BuiltInDrawIndex:
    case BuiltInDeviceIndex: case BuiltInViewIndex: case BuiltInLaunchSizeKHR:
    case BuiltInCoreCountARM: case BuiltInCoreMaxIDARM: case BuiltInWarpMaxIDARM:
    case BuiltInWarpsPerSMNV: case BuiltInSMCountNV: case BuiltInMeshViewCountNV:
    case BuiltInMeshViewIndicesNV: case BuiltInTileOffsetQCOM: case BuiltInTileDimensionQCOM:
    case BuiltInTileApronSizeQCOM: case BuiltInRemainingRecursionLevelsAMDX:
    case BuiltInShaderIndexAMDX: case BuiltInSamplerHeapEXT: case BuiltInResourceHeapEXT:
    case BuiltInHitKindFrontFacingMicroTriangleNV: case BuiltInHitKindBackFacingMicroTriangleNV:
        return 0;
    case BuiltInSubgroupId: case BuiltInCoreIDARM: case BuiltInWarpIDARM: case BuiltInWarpIDNV:
    case BuiltInSMIDNV:
        return PER_SUBGROUP;
    case BuiltInPrimitiveId: case BuiltInLayer: case BuiltInViewportIndex: case BuiltInFrontFacing:
    case BuiltInTessLevelOuter: case BuiltInTessLevelInner:
        return s.model == ExecutionModelFragment || works_on_primitives(s.model) ? PER_PRIMITIVE
                                                                                : ALL_SCOPES;
    case BuiltInPosition: case BuiltInPointSize: case BuiltInClipDistance: case BuiltInCullDistance:
        return works_on_primitives(s.model) ? PER_PRIMITIVE : ALL_SCOPES;
    default:
        return ALL_SCOPES;
    }
}

static bool is_flat_member(const analysis *u, uint32_t type, uint32_t leaf) {
    if (!(marks_of(u, type) & HAS_FLAT_MEMBER)) return false;
    uint64_t members = u->shapes->flat_members[slot_of(u->m, type)];
    EACH_LEAF(member, members) {
        place p = cfg_whole_place(0, type);
        cfg_enter_member(u, &p, member);
        if (!p.is_weak && cfg_own_leaves(&p, leaf_count(u, p.type), leaf)) return true;
    }
    return false;
}

/* glslang marks integer built-ins Flat, even SampleId, so the built-in counts first. */
uint32_t cfg_input_scopes(const analysis *u, uint32_t variable, uint32_t leaf) {
    uint32_t type = pointee_of(u->m, variable), marks = marks_of(u, variable);
    if (marks & IS_BUILT_IN)
        return built_in_scopes(u->stage, u->shapes->numbers[slot_of(u->m, variable)], leaf);
    if ((marks | marks_of(u, type)) & IS_PER_WORKGROUP) return 0;
    if (works_on_primitives(u->stage.model)) return PER_PRIMITIVE;
    bool is_flat = marks & IS_PER_PRIMITIVE || is_flat_member(u, type, leaf);
    return is_flat && u->stage.model == ExecutionModelFragment ? PER_PRIMITIVE : ALL_SCOPES;
}

memory_kind cfg_memory_kind(const analysis *u, uint32_t pointer) {
    uint32_t type = type_of(u->m, pointer), opcode = opcode_of(u->m, type), model = u->stage.model;
    if (opcode != OpTypePointer && opcode != OpTypeUntypedPointerKHR) return SHARED_MEMORY;
    switch (word_of(u->m, type, 2)) {
    case StorageClassFunction: case StorageClassPrivate:
        return OWN_MEMORY;
    case StorageClassOutput:
        return has_workgroups(model) || model == ExecutionModelTessellationControl ? SHARED_MEMORY
                                                                                  : OWN_MEMORY;
    case StorageClassInput:
        return INPUT_MEMORY;
    case StorageClassGeneric:
        return ANY_MEMORY;
    case StorageClassTileImageEXT: case StorageClassCallableDataKHR:
    case StorageClassIncomingCallableDataKHR: case StorageClassRayPayloadKHR:
    case StorageClassHitAttributeKHR: case StorageClassIncomingRayPayloadKHR:
    case StorageClassShaderRecordBufferKHR: case StorageClassHitObjectAttributeNV:
    case StorageClassHitObjectAttributeEXT:
        return VARYING_MEMORY;
    default:
        return SHARED_MEMORY;
    }
}
