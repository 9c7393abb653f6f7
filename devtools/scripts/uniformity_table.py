"""What every instruction and built-in means for uniformity.

The grammar does not say, so this follows the text of the specifications. Nothing has a default:
the tables are not generated, and a test fails, while the grammar has a name that is not here.
"""

from collections.abc import Mapping
from typing import NamedTuple

Table = Mapping[int, tuple[str, object]]  # by number: a name, and its operands


class Class(NamedTuple):
    """`role` picks the rule of the analysis, in C. Names are without their "Op"."""

    role: str
    names: str
    is_convergent: bool = False  # it can tell which invocations run it together
    needs_whole_scope: bool = False  # all invocations of its scope must run it together
    counts_invocations: bool = False  # even with equal operands, a smaller subgroup gets another


# fmt: off
INSTRUCTIONS = (
    # Declarations, annotations and constants.
    Class("ORDINARY", """
        Undef SourceContinued Source SourceExtension Name MemberName String Line Extension
        ExtInstImport MemoryModel EntryPoint ExecutionMode Capability TypeVoid TypeBool TypeInt
        TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage TypeArray
        TypeRuntimeArray TypeStruct TypeOpaque TypePointer TypeFunction TypeEvent TypeDeviceEvent
        TypeReserveId TypeQueue TypePipe TypeForwardPointer ConstantTrue ConstantFalse Constant
        ConstantComposite ConstantSampler ConstantNull SpecConstantTrue SpecConstantFalse
        SpecConstant SpecConstantComposite SpecConstantOp Variable Decorate MemberDecorate
        DecorationGroup GroupDecorate GroupMemberDecorate NoLine TypePipeStorage ConstantPipeStorage
        TypeNamedBarrier ModuleProcessed ExecutionModeId DecorateId TypeTensorARM GraphConstantARM
        GraphEntryPointARM GraphARM GraphInputARM GraphSetOutputARM GraphEndARM TypeGraphARM
        TypeUntypedPointerKHR UntypedVariableKHR TypeCooperativeMatrixKHR
        ConstantCompositeReplicateEXT SpecConstantCompositeReplicateEXT TypeRayQueryKHR
        TypeNodePayloadArrayAMDX ConstantStringAMDX SpecConstantStringAMDX TypeBufferEXT
        MemberDecorateIdEXT ConstantSizeOfEXT ConstantDataKHR SpecConstantDataKHR PoisonKHR
        TypeHitObjectNV TypeVectorIdEXT TypeHitObjectEXT TypeAccelerationStructureKHR
        TypeCooperativeMatrixNV TypeTensorLayoutNV TypeTensorViewNV SamplerImageAddressingModeNV
        ConstantFunctionPointerINTEL AsmTargetINTEL AsmINTEL DecorateString MemberDecorateString
        TypeVmeImageINTEL TypeAvcImePayloadINTEL TypeAvcRefPayloadINTEL TypeAvcSicPayloadINTEL
        TypeAvcMcePayloadINTEL TypeAvcMceResultINTEL TypeAvcImeResultINTEL
        TypeAvcImeResultSingleReferenceStreamoutINTEL TypeAvcImeResultDualReferenceStreamoutINTEL
        TypeAvcImeSingleReferenceStreaminINTEL TypeAvcImeDualReferenceStreaminINTEL
        TypeAvcRefResultINTEL TypeAvcSicResultINTEL AliasDomainDeclINTEL AliasScopeDeclINTEL
        AliasScopeListDeclINTEL TypeBufferSurfaceINTEL TypeStructContinuedINTEL
        ConstantCompositeContinuedINTEL SpecConstantCompositeContinuedINTEL TypeTaskSequenceALTERA
        ConditionalExtensionINTEL ConditionalEntryPointINTEL ConditionalCapabilityINTEL
        SpecConstantTargetINTEL SpecConstantArchitectureINTEL SpecConstantCapabilitiesINTEL
    """),
    # No result. What they write through a pointer depends on their operands.
    Class("ORDINARY", """
        Nop FunctionEnd Store CopyMemory CopyMemorySized EmitVertex EndPrimitive EmitStreamVertex
        EndStreamPrimitive MemoryBarrier LoopMerge SelectionMerge Label Branch BranchConditional
        Switch Kill Return ReturnValue Unreachable LifetimeStart LifetimeStop CommitReadPipe
        CommitWritePipe RetainEvent ReleaseEvent SetUserEventStatus CaptureEventProfilingInfo
        TerminateInvocation UntypedPrefetchKHR IgnoreIntersectionKHR TerminateRayKHR
        AbortKHR WritePackedPrimitiveIndices4x8NV IgnoreIntersectionNV TerminateRayNV
        DemoteToHelperInvocation AssumeTrueKHR RestoreMemoryINTEL LoopControlINTEL
        CompositeConstructContinuedINTEL TaskSequenceAsyncALTERA TaskSequenceReleaseALTERA
        PredicatedStoreINTEL MaskedScatterINTEL
    """),
    # The result depends on the operands, and on the memory that they point to.
    Class("ORDINARY", """
        ExtInst Function FunctionParameter FunctionCall ImageTexelPointer Load AccessChain
        InBoundsAccessChain PtrAccessChain ArrayLength GenericPtrMemSemantics InBoundsPtrAccessChain
        VectorExtractDynamic VectorInsertDynamic VectorShuffle CompositeConstruct CompositeExtract
        CompositeInsert CopyObject Transpose SampledImage Image Bitcast MatrixTimesScalar
        VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Dot IAddCarry ISubBorrow
        UMulExtended SMulExtended Any All Phi IsValidReserveId GetMaxPipePackets
        GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize GetKernelWorkGroupSize
        GetKernelPreferredWorkGroupSizeMultiple IsValidEvent GetDefaultQueue BuildNDRange
        ImageSparseTexelsResident SizeOf CreatePipeFromPipeStorage
        GetKernelLocalSizeForSubgroupCount GetKernelMaxNumSubgroups CopyLogical PtrEqual PtrNotEqual
        PtrDiff BitcastExtractEXT UntypedAccessChainKHR
        UntypedInBoundsAccessChainKHR UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR
        UntypedArrayLengthKHR ExtInstWithForwardRefsKHR ConvertUToAccelerationStructureKHR SDot UDot
        SUDot SDotAccSat UDotAccSat SUDotAccSat CompositeConstructReplicateEXT BitCastArrayQCOM
        ExtractSubArrayQCOM NodePayloadArrayLengthAMDX BufferPointerEXT UntypedImageTexelPointerEXT
        FreezeKHR FetchMicroTriangleVertexPositionNV FetchMicroTriangleVertexBarycentricNV
        CreateTensorLayoutNV TensorLayoutSetDimensionNV TensorLayoutSetStrideNV TensorLayoutSliceNV
        TensorLayoutSetClampValueNV CreateTensorViewNV TensorViewSetDimensionNV
        TensorViewSetStrideNV TensorViewSetClipNV TensorLayoutSetBlockSizeNV ConvertUToImageNV
        ConvertUToSamplerNV ConvertImageToUNV ConvertSamplerToUNV ConvertUToSampledImageNV
        ConvertSampledImageToUNV RawAccessChainNV UCountLeadingZerosINTEL UCountTrailingZerosINTEL
        AbsISubINTEL AbsUSubINTEL IAddSatINTEL UAddSatINTEL IAverageINTEL UAverageINTEL
        IAverageRoundedINTEL UAverageRoundedINTEL ISubSatINTEL USubSatINTEL IMul32x16INTEL
        UMul32x16INTEL ExpectKHR VmeImageINTEL VariableLengthArrayINTEL SaveMemoryINTEL
        ArbitraryFloatSinCosPiALTERA ArbitraryFloatCastALTERA ArbitraryFloatCastFromIntALTERA
        ArbitraryFloatCastToIntALTERA ArbitraryFloatAddALTERA ArbitraryFloatSubALTERA
        ArbitraryFloatMulALTERA ArbitraryFloatDivALTERA ArbitraryFloatGTALTERA
        ArbitraryFloatGEALTERA ArbitraryFloatLTALTERA ArbitraryFloatLEALTERA ArbitraryFloatEQALTERA
        ArbitraryFloatRecipALTERA ArbitraryFloatRSqrtALTERA ArbitraryFloatCbrtALTERA
        ArbitraryFloatHypotALTERA ArbitraryFloatSqrtALTERA ArbitraryFloatLogINTEL
        ArbitraryFloatLog2INTEL ArbitraryFloatLog10INTEL ArbitraryFloatLog1pINTEL
        ArbitraryFloatExpINTEL ArbitraryFloatExp2INTEL ArbitraryFloatExp10INTEL
        ArbitraryFloatExpm1INTEL ArbitraryFloatSinINTEL ArbitraryFloatCosINTEL
        ArbitraryFloatSinCosINTEL ArbitraryFloatSinPiINTEL ArbitraryFloatCosPiINTEL
        ArbitraryFloatASinINTEL ArbitraryFloatASinPiINTEL ArbitraryFloatACosINTEL
        ArbitraryFloatACosPiINTEL ArbitraryFloatATanINTEL ArbitraryFloatATanPiINTEL
        ArbitraryFloatATan2INTEL ArbitraryFloatPowINTEL ArbitraryFloatPowRINTEL
        ArbitraryFloatPowNINTEL FixedSqrtALTERA FixedRecipALTERA FixedRsqrtALTERA FixedSinALTERA
        FixedCosALTERA FixedSinCosALTERA FixedSinPiALTERA FixedCosPiALTERA FixedSinCosPiALTERA
        FixedLogALTERA FixedExpALTERA PtrCastToCrossWorkgroupALTERA CrossWorkgroupCastToPtrALTERA
        FPGARegALTERA ConvertFToBF16INTEL ConvertBF16ToFINTEL ArithmeticFenceEXT
        BitwiseFunctionINTEL UntypedVariableLengthArrayINTEL ConditionalCopyObjectINTEL
        PredicatedLoadINTEL RoundFToTF32INTEL MaskedGatherINTEL ConvertHandleToImageINTEL
        ConvertHandleToSamplerINTEL ConvertHandleToSampledImageINTEL FDot2MixAcc32VALVE
        FDot2MixAcc16VALVE FDot4MixAcc32VALVE
    """),
    # The same, but moving them changes which invocations take part.
    Class("ORDINARY", """
        GroupReserveReadPipePackets GroupReserveWritePipePackets GroupCommitReadPipe
        GroupCommitWritePipe NamedBarrierInitialize MemoryNamedBarrier
        GroupNonUniformBallotBitExtract GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB
        GroupNonUniformBallotFindMSB CooperativeMatrixLoadKHR CooperativeMatrixStoreKHR
        CooperativeMatrixMulAddKHR CooperativeMatrixLengthKHR CompositeConstructCoopMatQCOM
        EnqueueNodePayloadsAMDX CooperativeVectorMatrixMulNV
        CooperativeVectorOuterProductAccumulateNV CooperativeVectorReduceSumAccumulateNV
        CooperativeVectorMatrixMulAddNV CooperativeMatrixConvertUseEXT CooperativeVectorLoadNV
        CooperativeVectorStoreNV CooperativeMatrixLoadNV CooperativeMatrixStoreNV
        CooperativeMatrixMulAddNV CooperativeMatrixLengthNV BeginInvocationInterlockEXT
        EndInvocationInterlockEXT CooperativeMatrixReduceEXT CooperativeMatrixLoadTensorNV
        CooperativeMatrixStoreTensorNV CooperativeMatrixPerElementOpEXT CooperativeMatrixTransposeNV
    """, is_convergent=True),
    # Each component of the result depends only on that of the operands.
    Class("COMPONENTWISE", """
        ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16
        ConvertPtrToU SatConvertSToU SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr
        GenericCastToPtrExplicit SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod
        SRem SMod FRem FMod VectorTimesScalar IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater
        Ordered Unordered LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual
        INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan
        ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan
        FUnordLessThan FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
        FOrdGreaterThanEqual FUnordGreaterThanEqual ShiftRightLogical ShiftRightArithmetic
        ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not BitFieldInsert BitFieldSExtract
        BitFieldUExtract BitReverse BitCount FmaKHR
    """),
    # The result may vary, whatever the operands.
    Class("SOURCE", """
        AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak
        AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax
        AtomicUMax AtomicAnd AtomicOr AtomicXor ReadPipe WritePipe ReservedReadPipe
        ReservedWritePipe ReserveReadPipePackets ReserveWritePipePackets GetNumPipePackets
        EnqueueMarker EnqueueKernel CreateUserEvent AtomicFlagTestAndSet AtomicFlagClear
        ColorAttachmentReadEXT DepthAttachmentReadEXT StencilAttachmentReadEXT RayQueryInitializeKHR
        RayQueryTerminateKHR RayQueryGenerateIntersectionKHR RayQueryConfirmIntersectionKHR
        RayQueryProceedKHR RayQueryGetIntersectionTypeKHR ReadClockKHR IsNodePayloadValidAMDX
        HitObjectRecordHitMotionNV HitObjectRecordHitWithIndexMotionNV HitObjectRecordMissMotionNV
        HitObjectGetWorldToObjectNV HitObjectGetObjectToWorldNV HitObjectGetObjectRayDirectionNV
        HitObjectGetObjectRayOriginNV HitObjectGetShaderRecordBufferHandleNV
        HitObjectGetShaderBindingTableRecordIndexNV HitObjectRecordEmptyNV HitObjectRecordHitNV
        HitObjectRecordHitWithIndexNV HitObjectRecordMissNV HitObjectGetCurrentTimeNV
        HitObjectGetAttributesNV HitObjectGetHitKindNV HitObjectGetPrimitiveIndexNV
        HitObjectGetGeometryIndexNV HitObjectGetInstanceIdNV HitObjectGetInstanceCustomIndexNV
        HitObjectGetWorldRayDirectionNV HitObjectGetWorldRayOriginNV HitObjectGetRayTMaxNV
        HitObjectGetRayTMinNV HitObjectIsEmptyNV HitObjectIsHitNV HitObjectIsMissNV
        HitObjectRecordFromQueryEXT HitObjectRecordMissEXT HitObjectRecordMissMotionEXT
        HitObjectGetIntersectionTriangleVertexPositionsEXT HitObjectGetRayFlagsEXT
        HitObjectSetShaderBindingTableRecordIndexEXT HitObjectRecordEmptyEXT
        HitObjectGetCurrentTimeEXT HitObjectGetAttributesEXT HitObjectGetHitKindEXT
        HitObjectGetPrimitiveIndexEXT HitObjectGetGeometryIndexEXT HitObjectGetInstanceIdEXT
        HitObjectGetInstanceCustomIndexEXT HitObjectGetObjectRayOriginEXT
        HitObjectGetObjectRayDirectionEXT HitObjectGetWorldRayDirectionEXT
        HitObjectGetWorldRayOriginEXT HitObjectGetObjectToWorldEXT HitObjectGetWorldToObjectEXT
        HitObjectGetRayTMaxEXT RayQueryGetIntersectionTriangleVertexPositionsKHR
        RayQueryGetIntersectionClusterIdNV HitObjectGetClusterIdNV HitObjectGetRayTMinEXT
        HitObjectGetShaderBindingTableRecordIndexEXT HitObjectGetShaderRecordBufferHandleEXT
        HitObjectIsEmptyEXT HitObjectIsHitEXT HitObjectIsMissEXT IsHelperInvocationEXT
        RayQueryGetIntersectionSpherePositionNV RayQueryGetIntersectionSphereRadiusNV
        RayQueryGetIntersectionLSSPositionsNV RayQueryGetIntersectionLSSRadiiNV
        RayQueryGetIntersectionLSSHitValueNV HitObjectGetSpherePositionNV HitObjectGetSphereRadiusNV
        HitObjectGetLSSPositionsNV HitObjectGetLSSRadiiNV HitObjectIsSphereHitNV HitObjectIsLSSHitNV
        RayQueryIsSphereHitNV RayQueryIsLSSHitNV AtomicFMinEXT AtomicFMaxEXT ReadPipeBlockingALTERA
        WritePipeBlockingALTERA RayQueryGetRayTMinKHR RayQueryGetRayFlagsKHR
        RayQueryGetIntersectionTKHR RayQueryGetIntersectionInstanceCustomIndexKHR
        RayQueryGetIntersectionInstanceIdKHR
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        RayQueryGetIntersectionGeometryIndexKHR RayQueryGetIntersectionPrimitiveIndexKHR
        RayQueryGetIntersectionBarycentricsKHR RayQueryGetIntersectionFrontFaceKHR
        RayQueryGetIntersectionCandidateAABBOpaqueKHR RayQueryGetIntersectionObjectRayDirectionKHR
        RayQueryGetIntersectionObjectRayOriginKHR RayQueryGetWorldRayDirectionKHR
        RayQueryGetWorldRayOriginKHR RayQueryGetIntersectionObjectToWorldKHR
        RayQueryGetIntersectionWorldToObjectKHR AtomicFAddEXT TaskSequenceCreateALTERA
        TaskSequenceGetALTERA
    """),
    Class("SOURCE", """
        GroupNonUniformInverseBallot CompositeExtractCoopMatQCOM AllocateNodePayloadsAMDX
        FinishWritingNodePayloadAMDX CooperativeMatrixGetCoordinateEXT FunctionPointerCallINTEL
        AsmCallINTEL SubgroupAvcMceGetDefaultInterBaseMultiReferencePenaltyINTEL
        SubgroupAvcMceSetInterBaseMultiReferencePenaltyINTEL
        SubgroupAvcMceGetDefaultInterShapePenaltyINTEL SubgroupAvcMceSetInterShapePenaltyINTEL
        SubgroupAvcMceGetDefaultInterDirectionPenaltyINTEL
        SubgroupAvcMceSetInterDirectionPenaltyINTEL
        SubgroupAvcMceGetDefaultIntraLumaShapePenaltyINTEL
        SubgroupAvcMceGetDefaultInterMotionVectorCostTableINTEL
        SubgroupAvcMceGetDefaultHighPenaltyCostTableINTEL
        SubgroupAvcMceGetDefaultMediumPenaltyCostTableINTEL
        SubgroupAvcMceGetDefaultLowPenaltyCostTableINTEL
        SubgroupAvcMceSetMotionVectorCostFunctionINTEL
        SubgroupAvcMceGetDefaultIntraLumaModePenaltyINTEL
        SubgroupAvcMceGetDefaultNonDcLumaIntraPenaltyINTEL
        SubgroupAvcMceGetDefaultIntraChromaModeBasePenaltyINTEL SubgroupAvcMceSetAcOnlyHaarINTEL
        SubgroupAvcMceSetSourceInterlacedFieldPolarityINTEL
        SubgroupAvcMceSetSingleReferenceInterlacedFieldPolarityINTEL
        SubgroupAvcMceSetDualReferenceInterlacedFieldPolaritiesINTEL
        SubgroupAvcMceConvertToImePayloadINTEL SubgroupAvcMceConvertToImeResultINTEL
        SubgroupAvcMceConvertToRefPayloadINTEL SubgroupAvcMceConvertToRefResultINTEL
        SubgroupAvcMceConvertToSicPayloadINTEL SubgroupAvcMceConvertToSicResultINTEL
        SubgroupAvcMceGetMotionVectorsINTEL SubgroupAvcMceGetInterDistortionsINTEL
        SubgroupAvcMceGetBestInterDistortionsINTEL SubgroupAvcMceGetInterMajorShapeINTEL
        SubgroupAvcMceGetInterMinorShapeINTEL SubgroupAvcMceGetInterDirectionsINTEL
        SubgroupAvcMceGetInterMotionVectorCountINTEL SubgroupAvcMceGetInterReferenceIdsINTEL
        SubgroupAvcMceGetInterReferenceInterlacedFieldPolaritiesINTEL SubgroupAvcImeInitializeINTEL
        SubgroupAvcImeSetSingleReferenceINTEL SubgroupAvcImeSetDualReferenceINTEL
        SubgroupAvcImeRefWindowSizeINTEL SubgroupAvcImeAdjustRefOffsetINTEL
        SubgroupAvcImeConvertToMcePayloadINTEL SubgroupAvcImeSetMaxMotionVectorCountINTEL
        SubgroupAvcImeSetUnidirectionalMixDisableINTEL
        SubgroupAvcImeSetEarlySearchTerminationThresholdINTEL SubgroupAvcImeSetWeightedSadINTEL
        SubgroupAvcImeEvaluateWithSingleReferenceINTEL SubgroupAvcImeEvaluateWithDualReferenceINTEL
        SubgroupAvcImeEvaluateWithSingleReferenceStreaminINTEL
        SubgroupAvcImeEvaluateWithDualReferenceStreaminINTEL
        SubgroupAvcImeEvaluateWithSingleReferenceStreamoutINTEL
        SubgroupAvcImeEvaluateWithDualReferenceStreamoutINTEL
        SubgroupAvcImeEvaluateWithSingleReferenceStreaminoutINTEL
        SubgroupAvcImeEvaluateWithDualReferenceStreaminoutINTEL
        SubgroupAvcImeConvertToMceResultINTEL SubgroupAvcImeGetSingleReferenceStreaminINTEL
        SubgroupAvcImeGetDualReferenceStreaminINTEL SubgroupAvcImeStripSingleReferenceStreamoutINTEL
        SubgroupAvcImeStripDualReferenceStreamoutINTEL
        SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeMotionVectorsINTEL
        SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeDistortionsINTEL
        SubgroupAvcImeGetStreamoutSingleReferenceMajorShapeReferenceIdsINTEL
        SubgroupAvcImeGetStreamoutDualReferenceMajorShapeMotionVectorsINTEL
        SubgroupAvcImeGetStreamoutDualReferenceMajorShapeDistortionsINTEL
        SubgroupAvcImeGetStreamoutDualReferenceMajorShapeReferenceIdsINTEL
        SubgroupAvcImeGetBorderReachedINTEL SubgroupAvcImeGetTruncatedSearchIndicationINTEL
        SubgroupAvcImeGetUnidirectionalEarlySearchTerminationINTEL
        SubgroupAvcImeGetWeightingPatternMinimumMotionVectorINTEL
        SubgroupAvcImeGetWeightingPatternMinimumDistortionINTEL SubgroupAvcFmeInitializeINTEL
        SubgroupAvcBmeInitializeINTEL SubgroupAvcRefConvertToMcePayloadINTEL
        SubgroupAvcRefSetBidirectionalMixDisableINTEL SubgroupAvcRefSetBilinearFilterEnableINTEL
        SubgroupAvcRefEvaluateWithSingleReferenceINTEL SubgroupAvcRefEvaluateWithDualReferenceINTEL
        SubgroupAvcRefEvaluateWithMultiReferenceINTEL
        SubgroupAvcRefEvaluateWithMultiReferenceInterlacedINTEL
        SubgroupAvcRefConvertToMceResultINTEL SubgroupAvcSicInitializeINTEL
        SubgroupAvcSicConfigureSkcINTEL SubgroupAvcSicConfigureIpeLumaINTEL
        SubgroupAvcSicConfigureIpeLumaChromaINTEL SubgroupAvcSicGetMotionVectorMaskINTEL
        SubgroupAvcSicConvertToMcePayloadINTEL SubgroupAvcSicSetIntraLumaShapePenaltyINTEL
        SubgroupAvcSicSetIntraLumaModeCostFunctionINTEL
        SubgroupAvcSicSetIntraChromaModeCostFunctionINTEL SubgroupAvcSicSetBilinearFilterEnableINTEL
        SubgroupAvcSicSetSkcForwardTransformEnableINTEL SubgroupAvcSicSetBlockBasedRawSkipSadINTEL
        SubgroupAvcSicEvaluateIpeINTEL SubgroupAvcSicEvaluateWithSingleReferenceINTEL
        SubgroupAvcSicEvaluateWithDualReferenceINTEL SubgroupAvcSicEvaluateWithMultiReferenceINTEL
        SubgroupAvcSicEvaluateWithMultiReferenceInterlacedINTEL
        SubgroupAvcSicConvertToMceResultINTEL SubgroupAvcSicGetIpeLumaShapeINTEL
        SubgroupAvcSicGetBestIpeLumaDistortionINTEL SubgroupAvcSicGetBestIpeChromaDistortionINTEL
        SubgroupAvcSicGetPackedIpeLumaModesINTEL SubgroupAvcSicGetIpeChromaModeINTEL
        SubgroupAvcSicGetPackedSkcLumaCountThresholdINTEL
        SubgroupAvcSicGetPackedSkcLumaSumThresholdINTEL SubgroupAvcSicGetInterRawSadsINTEL
    """, is_convergent=True),
    # Subgroups may be formed anew here. A result varies.
    Class("REPACK", """
        TraceRayKHR ExecuteCallableKHR HitObjectTraceRayMotionNV HitObjectTraceRayNV
        HitObjectExecuteShaderNV HitObjectTraceRayEXT HitObjectTraceRayMotionEXT
        HitObjectExecuteShaderEXT ReportIntersectionKHR TraceNV TraceMotionNV TraceRayMotionNV
        ExecuteCallableNV
    """),
    Class("REPACK", """
        ReorderThreadWithHitObjectNV ReorderThreadWithHintNV HitObjectReorderExecuteShaderEXT
        HitObjectTraceReorderExecuteEXT HitObjectTraceMotionReorderExecuteEXT
        ReorderThreadWithHintEXT ReorderThreadWithHitObjectEXT
    """, is_convergent=True),
    # They access an image or a tensor, and take no derivative.
    Class("IMAGE", """
        ImageSampleExplicitLod ImageSampleDrefExplicitLod ImageSampleProjExplicitLod
        ImageSampleProjDrefExplicitLod ImageFetch ImageRead ImageWrite ImageQueryFormat
        ImageQueryOrder ImageQuerySizeLod ImageQuerySize ImageQueryLevels ImageQuerySamples
        ImageSparseSampleExplicitLod ImageSparseSampleDrefExplicitLod
        ImageSparseSampleProjExplicitLod ImageSparseSampleProjDrefExplicitLod ImageSparseFetch
        ImageSparseRead ImageBoxFilterQCOM FragmentMaskFetchAMD FragmentFetchAMD
        TensorReadARM TensorWriteARM TensorQuerySizeARM
    """),
    # Vulkan lets their weight, target and reference images vary under no decoration.
    Class("IMAGE_PROCESSING", """
        ImageSampleWeightedQCOM ImageBlockMatchSSDQCOM ImageBlockMatchSADQCOM
        ImageBlockMatchWindowSSDQCOM ImageBlockMatchWindowSADQCOM ImageBlockMatchGatherSSDQCOM
        ImageBlockMatchGatherSADQCOM
    """),
    # They take a derivative only with certain operands or capabilities.
    Class("GATHER", """
        ImageGather ImageDrefGather ImageSparseGather ImageSparseDrefGather ImageGatherQCOM
    """),
    Class("GATHER", """
        ImageSampleFootprintNV
    """, is_convergent=True),
    Class("IMPLICIT_SAMPLE", """
        ImageSampleImplicitLod ImageSampleDrefImplicitLod ImageSampleProjImplicitLod
        ImageSampleProjDrefImplicitLod ImageQueryLod ImageSparseSampleImplicitLod
        ImageSparseSampleDrefImplicitLod ImageSparseSampleProjImplicitLod
        ImageSparseSampleProjDrefImplicitLod
    """, is_convergent=True),
    Class("DERIVATIVE", """
        DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
    """, is_convergent=True),
    Class("BARRIER", """
        ControlBarrier ControlBarrierArriveEXT ControlBarrierWaitEXT
    """, is_convergent=True),
    Class("MESH", """
        EmitMeshTasksEXT SetMeshOutputsEXT
    """, is_convergent=True),
    Class("BLOCK_TRANSFER", """
        SubgroupBlockReadINTEL SubgroupBlockWriteINTEL SubgroupImageBlockReadINTEL
        SubgroupImageBlockWriteINTEL SubgroupImageMediaBlockReadINTEL
        SubgroupImageMediaBlockWriteINTEL SubgroupBlockPrefetchINTEL Subgroup2DBlockLoadINTEL
        Subgroup2DBlockLoadTransformINTEL Subgroup2DBlockLoadTransposeINTEL
        Subgroup2DBlockPrefetchINTEL Subgroup2DBlockStoreINTEL SubgroupMatrixMultiplyAccumulateINTEL
    """, is_convergent=True),
    # One result for all the active invocations of a subgroup.
    Class("VOTE", """
        GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual GroupNonUniformBroadcastFirst
        SubgroupFirstInvocationKHR SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR
    """, is_convergent=True),
    Class("VOTE", """
        GroupNonUniformBallot SubgroupBallotKHR
    """, is_convergent=True, counts_invocations=True),
    # Reductions and scans.
    Class("ARITHMETIC", """
        GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax
        GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr
        GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupFMinNonUniformAMD
        GroupUMinNonUniformAMD GroupSMinNonUniformAMD GroupFMaxNonUniformAMD GroupUMaxNonUniformAMD
        GroupSMaxNonUniformAMD
    """, is_convergent=True),
    Class("ARITHMETIC", """
        GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
        GroupNonUniformBitwiseXor GroupNonUniformLogicalXor GroupIAddNonUniformAMD
        GroupFAddNonUniformAMD
    """, is_convergent=True, counts_invocations=True),
    # Their last operands are a value, and the invocation that it is taken from.
    Class("BROADCAST", """
        GroupNonUniformBroadcast GroupNonUniformShuffle SubgroupReadInvocationKHR
        SubgroupShuffleINTEL
    """, is_convergent=True),
    Class("SHUFFLE", """
        GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown
        GroupNonUniformQuadSwap GroupNonUniformRotateKHR SubgroupShuffleDownINTEL
        SubgroupShuffleUpINTEL SubgroupShuffleXorINTEL
    """, is_convergent=True),
    Class("QUAD_VOTE", """
        GroupNonUniformQuadBroadcast GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR
    """, is_convergent=True),
    Class("ELECTION", """
        GroupNonUniformElect GroupNonUniformPartitionEXT
    """, is_convergent=True),
    # The group instructions of kernels.
    Class("VOTE", """
        GroupAsyncCopy GroupWaitEvents GroupAll GroupAny UntypedGroupAsyncCopyKHR
    """, is_convergent=True, needs_whole_scope=True),
    Class("ARITHMETIC", """
        GroupFMin GroupUMin GroupSMin GroupFMax GroupUMax GroupSMax GroupBitwiseAndKHR
        GroupBitwiseOrKHR GroupLogicalAndKHR GroupLogicalOrKHR
    """, is_convergent=True, needs_whole_scope=True),
    Class("ARITHMETIC", """
        GroupIAdd GroupFAdd GroupIMulKHR GroupFMulKHR GroupBitwiseXorKHR GroupLogicalXorKHR
    """, is_convergent=True, needs_whole_scope=True, counts_invocations=True),
    Class("BROADCAST", """
        GroupBroadcast
    """, is_convergent=True, needs_whole_scope=True),
)

# By set: the instructions whose result depends only on their operands, and those that may vary.
# The grammar lacks AMD's sets, whose instructions are listed here in the order of their numbers.
# An instruction of any other set may vary.
EXTENDED = {
    "GLSL.std.450": ("""
        Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan
        Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt
        Determinant MatrixInverse Modf ModfStruct FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp
        FMix IMix Step SmoothStep Fma Frexp FrexpStruct Ldexp PackSnorm4x8 PackUnorm4x8
        PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32 UnpackSnorm2x16 UnpackUnorm2x16
        UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32 Length Distance Cross
        Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb InterpolateAtCentroid
        InterpolateAtSample InterpolateAtOffset NMin NMax NClamp
    """, ""),
    "OpenCL.std": ("""
        acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos
        cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp
        hypot ilogb ldexp lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nan
        nextafter pow pown powr remainder remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt
        tan tanh tanpi tgamma trunc half_cos half_divide half_exp half_exp2 half_exp10 half_log
        half_log2 half_log10 half_powr half_recip half_rsqrt half_sin half_sqrt half_tan native_cos
        native_divide native_exp native_exp2 native_exp10 native_log native_log2 native_log10
        native_powr native_recip native_rsqrt native_sin native_sqrt native_tan fclamp degrees
        fmax_common fmin_common mix radians step smoothstep sign cross distance length normalize
        fast_distance fast_length fast_normalize s_abs s_abs_diff s_add_sat u_add_sat s_hadd u_hadd
        s_rhadd u_rhadd s_clamp u_clamp clz ctz s_mad_hi u_mad_sat s_mad_sat s_max u_max s_min u_min
        s_mul_hi rotate s_sub_sat u_sub_sat u_upsample s_upsample popcount s_mad24 u_mad24 s_mul24
        u_mul24 vloadn vstoren vload_half vload_halfn vstore_half vstore_half_r vstore_halfn
        vstore_halfn_r vloada_halfn vstorea_halfn vstorea_halfn_r shuffle shuffle2 prefetch
        bitselect select u_abs u_abs_diff u_mul_hi u_mad_hi
    """, "printf"),
    "SPV_AMD_shader_trinary_minmax": ("""
        FMin3AMD UMin3AMD SMin3AMD FMax3AMD UMax3AMD SMax3AMD FMid3AMD UMid3AMD SMid3AMD
    """, ""),
    "SPV_AMD_shader_explicit_vertex_parameter": ("InterpolateAtVertexAMD", ""),
    "SPV_AMD_gcn_shader": ("CubeFaceIndexAMD CubeFaceCoordAMD", "TimeAMD"),
    "SPV_AMD_shader_ballot": ("", """
        SwizzleInvocationsAMD SwizzleInvocationsMaskedAMD WriteInvocationAMD MbcntAMD
    """),
}
# Their instructions have no value.
DESCRIPTIVE_SETS = ("DebugInfo", "OpenCL.DebugInfo.100", "NonSemantic.Shader.DebugInfo.")

# By what a built-in input has one value for.
BUILT_INS = {
    # Coordinates, which vary only along the axes that the workgroup has.
    "POINT": """
        LocalInvocationId GlobalInvocationId
    """,
    # WorkgroupId counts as such, since no scope is wider than a workgroup.
    "COMMAND": """
        NumWorkgroups WorkgroupSize WorkgroupId WorkDim GlobalSize EnqueuedWorkgroupSize
        GlobalOffset SubgroupSize SubgroupMaxSize NumSubgroups NumEnqueuedSubgroups PatchVertices
        BaseVertex BaseInstance DrawIndex DeviceIndex ViewIndex LaunchSizeKHR CoreCountARM
        CoreMaxIDARM WarpMaxIDARM WarpsPerSMNV SMCountNV MeshViewCountNV MeshViewIndicesNV
        TileOffsetQCOM TileDimensionQCOM TileApronSizeQCOM RemainingRecursionLevelsAMDX
        ShaderIndexAMDX SamplerHeapEXT ResourceHeapEXT HitKindFrontFacingMicroTriangleNV
        HitKindBackFacingMicroTriangleNV
    """,
    "SUBGROUP": """
        SubgroupId CoreIDARM WarpIDARM WarpIDNV SMIDNV
    """,
    # In the stages that work on primitives; elsewhere they are outputs.
    "PRIMITIVE": """
        PrimitiveId Layer ViewportIndex FrontFacing TessLevelOuter TessLevelInner
    """,
    # Where a stage reads the vertices of a primitive, all its invocations read the same.
    "VERTEX": """
        Position PointSize ClipDistance CullDistance
    """,
    "INVOCATION": """
        VertexId InstanceId InvocationId TessCoord FragCoord PointCoord SampleId SamplePosition
        SampleMask FragDepth HelperInvocation LocalInvocationIndex GlobalLinearId
        SubgroupLocalInvocationId VertexIndex InstanceIndex SubgroupEqMask SubgroupGeMask
        SubgroupGtMask SubgroupLeMask SubgroupLtMask PrimitiveShadingRateKHR ShadingRateKHR
        BaryCoordNoPerspAMD BaryCoordNoPerspCentroidAMD BaryCoordNoPerspSampleAMD BaryCoordSmoothAMD
        BaryCoordSmoothCentroidAMD BaryCoordSmoothSampleAMD BaryCoordPullModelAMD FragStencilRefEXT
        ViewportMaskNV SecondaryPositionNV SecondaryViewportMaskNV PositionPerViewNV
        ViewportMaskPerViewNV FullyCoveredEXT TaskCountNV PrimitiveCountNV PrimitiveIndicesNV
        ClipDistancePerViewNV CullDistancePerViewNV LayerPerViewNV BaryCoordKHR BaryCoordNoPerspKHR
        FragSizeEXT FragInvocationCountEXT PrimitivePointIndicesEXT PrimitiveLineIndicesEXT
        PrimitiveTriangleIndicesEXT CullPrimitiveEXT LaunchIdKHR WorldRayOriginKHR
        WorldRayDirectionKHR ObjectRayOriginKHR ObjectRayDirectionKHR RayTminKHR RayTmaxKHR
        InstanceCustomIndexKHR ObjectToWorldKHR WorldToObjectKHR HitTNV HitKindKHR CurrentRayTimeNV
        HitTriangleVertexPositionsKHR HitMicroTriangleVertexPositionsNV
        HitMicroTriangleVertexBarycentricsNV IncomingRayFlagsKHR RayGeometryIndexKHR HitIsSphereNV
        HitIsLSSNV HitSpherePositionNV HitLSSPositionsNV HitSphereRadiusNV HitLSSRadiiNV ClusterIDNV
        CullMaskKHR
    """,
}
# fmt: on

SUBGROUP_ROLES = ("VOTE", "ARITHMETIC", "BROADCAST", "SHUFFLE", "QUAD_VOTE", "ELECTION")
CLASS_OF = {f"Op{name}": each for each in INSTRUCTIONS for name in each.names.split()}
BUILT_IN_CLASS = {name: kind for kind, names in BUILT_INS.items() for name in names.split()}


def unclassified(instructions: Table, built_ins: Table, sets: Mapping[str, Table]) -> list[str]:
    missing = [name for name, _ in instructions.values() if name not in CLASS_OF]
    missing += (name for name, _ in built_ins.values() if name not in BUILT_IN_CLASS)
    for set_name in sets.keys() - DESCRIPTIVE_SETS:
        known = " ".join(EXTENDED.get(set_name, ())).split()
        missing += (name for name, _ in sets[set_name].values() if name not in known)
    return missing
