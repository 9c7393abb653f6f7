"""The operands that the C core reads by name, and the accessors that are generated for them.

Each row has the instructions that share a position, and what the grammar calls the operand there.
The position itself comes from the grammar.
"""

from typing import Any

# Name: instructions, and the operand's name or kind.
ACCESSORS = {
    "result_type": ("Load", "IdResultType"),
    "result_id": ("Load", "IdResult"),
    "declared_id": ("Label TypeInt TypeStruct", "IdResult"),
    "first_operand": ("IAdd UGreaterThanEqual", "Operand 1"),
    "second_operand": ("IAdd UGreaterThanEqual", "Operand 2"),
    # Settings and annotations
    "declared_capability": ("Capability", "Capability"),
    "entry_model": ("EntryPoint", "ExecutionModel"),
    "entry_function": ("EntryPoint", "Entry Point"),
    "mode_function": ("ExecutionMode ExecutionModeId", "Entry Point"),
    "mode_kind": ("ExecutionMode ExecutionModeId", "Mode"),
    "decoration_target": ("Decorate DecorateId", "Target"),
    "decoration_kind": ("Decorate DecorateId", "Decoration"),
    "decoration_group": ("GroupDecorate", "Decoration Group"),
    "decorated_struct": ("MemberDecorate", "Structure Type"),
    "decorated_member": ("MemberDecorate", "Member"),
    "member_decoration": ("MemberDecorate", "Decoration"),
    "extended_set": ("ExtInst", "Set"),
    "extended_number": ("ExtInst", "Instruction"),
    # Types and constants
    "type_width": ("TypeInt TypeFloat", "Width"),
    "int_signedness": ("TypeInt", "Signedness"),
    "element_type": ("TypeArray TypeRuntimeArray", "Element Type"),
    "element_count": ("TypeArray", "Length"),
    "sampled_image_type": ("TypeSampledImage", "Image Type"),
    "pointer_storage": ("TypePointer TypeUntypedPointerKHR TypeForwardPointer", "StorageClass"),
    "pointer_pointee": ("TypePointer", "Type"),
    "image_dim": ("TypeImage", "Dim"),
    "image_sampled": ("TypeImage", "Sampled"),
    "matrix_scope": ("TypeCooperativeMatrixKHR", "Scope"),
    "matrix_rows": ("TypeCooperativeMatrixKHR TypeCooperativeMatrixNV", "Rows"),
    "matrix_columns": ("TypeCooperativeMatrixKHR TypeCooperativeMatrixNV", "Columns"),
    "component_count": ("TypeVector", "Component Count"),
    "constant_operation": ("SpecConstantOp", "Opcode"),
    "constant_value": ("Constant SpecConstant", "Value"),
    # Control flow
    "merge_block": ("SelectionMerge LoopMerge", "Merge Block"),
    "continue_target": ("LoopMerge", "Continue Target"),
    "branch_target": ("Branch", "Target Label"),
    "branch_condition": ("BranchConditional", "Condition"),
    "true_label": ("BranchConditional", "True Label"),
    "false_label": ("BranchConditional", "False Label"),
    "switch_selector": ("Switch", "Selector"),
    "switch_default": ("Switch", "Default"),
    "returned_value": ("ReturnValue", "Value"),
    "called_function": ("FunctionCall", "Function"),
    # Memory
    "variable_storage": ("Variable UntypedVariableKHR", "StorageClass"),
    "variable_initializer": ("Variable", "Initializer"),
    "untyped_data_type": ("UntypedVariableKHR", "Data Type"),
    "load_pointer": ("Load AtomicLoad AtomicIAdd", "Pointer"),
    "store_pointer": ("Store AtomicStore CooperativeMatrixStoreKHR", "Pointer"),
    "store_object": ("Store CooperativeMatrixStoreKHR", "Object"),
    "copy_source": ("CopyMemory CopyMemorySized", "Source"),
    "chain_base": ("AccessChain InBoundsAccessChain PtrAccessChain", "Base"),
    "untyped_chain_base": ("UntypedAccessChainKHR UntypedInBoundsAccessChainKHR", "Base"),
    # Values
    "select_condition": ("Select", "Condition"),
    "extract_composite": ("CompositeExtract", "Composite"),
    "insert_object": ("CompositeInsert", "Object"),
    "insert_composite": ("CompositeInsert", "Composite"),
    "accessed_image": ("ImageRead ImageFetch", "Image"),
    "written_image": ("ImageWrite", "Image"),
    "written_coordinate": ("ImageWrite", "Coordinate"),
    "written_texel": ("ImageWrite", "Texel"),
    "weight_image": ("ImageSampleWeightedQCOM", "Weights"),
    "reduce_mask": ("CooperativeMatrixReduceEXT", "Reduce"),
    # Groups
    "barrier_scope": ("ControlBarrier GroupWaitEvents", "Execution"),
    "group_scope": ("GroupNonUniformIAdd GroupBroadcast GroupAll", "Execution"),
    "group_operation": ("GroupNonUniformIAdd GroupIAdd GroupNonUniformBallotBitCount", "Operation"),
    "reduced_value": ("GroupNonUniformIAdd GroupNonUniformBallotBitCount", "Value"),
    "broadcast_value": ("GroupNonUniformBroadcast GroupNonUniformQuadBroadcast", "Value"),
    "broadcast_lane": ("GroupNonUniformQuadBroadcast", "Index"),
    "barrier_memory": ("ControlBarrier", "Memory"),
    "barrier_semantics": ("ControlBarrier", "Semantics"),
    "fence_scope": ("MemoryBarrier", "Memory"),
    "fence_semantics": ("MemoryBarrier", "Semantics"),
    "atomic_semantics": ("AtomicLoad AtomicIAdd", "Semantics"),
    "atomic_value": ("AtomicIAdd AtomicExchange", "Value"),
    "atomic_store_semantics": ("AtomicStore", "Semantics"),
    "atomic_store_value": ("AtomicStore", "Value"),
    "exchanged_value": ("AtomicCompareExchange", "Value"),
    "exchange_comparator": ("AtomicCompareExchange", "Comparator"),
    "matrix_load_layout": ("CooperativeMatrixLoadKHR", "MemoryLayout"),
    "matrix_load_stride": ("CooperativeMatrixLoadKHR", "Stride"),
    "matrix_store_layout": ("CooperativeMatrixStoreKHR", "MemoryLayout"),
    "matrix_store_stride": ("CooperativeMatrixStoreKHR", "Stride"),
    "cluster_size": ("GroupNonUniformIAdd", "ClusterSize"),
    "read_invocation_index": ("SubgroupReadInvocationKHR", "Index"),
}
# Where a string, a mask with parameters or a repeated operand begins. These get no accessor.
POSITIONS = {
    "import_name": ("ExtInstImport", "Name"),
    "first_group_target": ("GroupDecorate", "Targets"),
    "first_member_type": ("TypeStruct", "Member 0 type, member 1 type, ..."),
    "first_phi_pair": ("Phi", "PairIdRefIdRef"),
    "first_case": ("Switch", "PairLiteralIntegerIdRef"),
    "first_argument": ("FunctionCall", "Argument 0, Argument 1, ..."),
    "first_index": ("AccessChain InBoundsAccessChain", "Indexes"),
    "first_constituent": ("CompositeConstruct ConstantComposite", "Constituents"),
    "first_extracted_index": ("CompositeExtract", "Indexes"),
    "first_inserted_index": ("CompositeInsert", "Indexes"),
    "first_extended_operand": ("ExtInst", "Operand 1, Operand 2, ..."),
    "first_component": ("VectorShuffle", "Components"),
    "float_encoding": ("TypeFloat", "FPEncoding"),
    "tensor_load_memory": ("CooperativeMatrixLoadTensorNV", "MemoryAccess"),
    "reduce_function": ("CooperativeMatrixReduceEXT", "CombineFunc"),
    "element_function": ("CooperativeMatrixPerElementOpEXT", "Func"),
    "gather_operands": ("ImageGather ImageDrefGather", "ImageOperands"),
    "footprint_operands": ("ImageSampleFootprintNV ImageGatherQCOM", "ImageOperands"),
}


def _operand(entries: dict[str, Any], names: str, wanted: str) -> tuple[int, str]:
    """Its position and kind, which must be the same in all the instructions."""
    found = {
        (position, operand["kind"])
        for name in names.split()
        for position, operand in enumerate(entries[f"Op{name}"]["operands"], 1)
        if wanted in (operand.get("name", "").replace("'", "").replace("\n", " "), operand["kind"])
    }
    if len(found) != 1:
        raise SystemExit(f"the operand '{wanted}' of {names} is at {sorted(found)}")
    return found.pop()


def c_accessors(instructions: list[Any]) -> list[str]:
    entries = {entry["opname"]: entry for entry in instructions}
    places = {name: _operand(entries, *row) for name, row in (ACCESSORS | POSITIONS).items()}
    lines = ["#pragma once", '#include "decode/words.h"', "enum {"]
    lines += [*(f"    {name.upper()} = {at}," for name, (at, _) in places.items()), "};"]
    for name in ACCESSORS:
        kind = "spv_id" if places[name][1].startswith("Id") else "uint32_t"
        signature = f"static inline {kind} {name}(const cfg_module *m, word_offset at)"
        lines.append(f"{signature} {{ return word_at(m, at, {name.upper()}); }}")
    return lines
