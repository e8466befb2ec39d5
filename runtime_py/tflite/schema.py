"""What sdk-gen reads of TFLite's schema. tflite-runtime has no copy of it, and a test holds this one to LiteRT's.

A table lists its fields in the order of their slots, as NAME:TYPE or NAME:TYPE=DEFAULT, with _ for one that is not
read. A type is a `struct` format, `s` for a string, a table or a union. Brackets make it a vector.
"""

IDENTIFIER = b"TFL3"

TABLES = {
    "Model": "version:I operatorCodes:[OperatorCode] subgraphs:[SubGraph] _ buffers:[Buffer] _ _ "
    "signatureDefs:[SignatureDef]",
    "OperatorCode": "deprecatedBuiltinCode:b customCode:s version:i=1 builtinCode:i",
    "SubGraph": "tensors:[Tensor] inputs:[i] outputs:[i] operators:[Operator]",
    "Tensor": "shape:[i] type:b buffer:I name:s quantization:QuantizationParameters isVariable:? "
    "sparsity:SparsityParameters shapeSignature:[i]",
    "QuantizationParameters": "_ _ scale:[f] zeroPoint:[q] detailsType:B _ quantizedDimension:i",
    "SparsityParameters": "traversalOrder:[i] blockMap:[i] dimMetadata:[DimensionMetadata]",
    "DimensionMetadata": "format:b denseSize:i arraySegmentsType:B arraySegments:SparseIndexVector "
    "arrayIndicesType:B arrayIndices:SparseIndexVector",
    "Operator": "opcodeIndex:I inputs:[i] outputs:[i] builtinOptionsType:B builtinOptions:BuiltinOptions "
    "customOptions:[B] _ _ intermediates:[i] _ _ builtinOptions2Type:B builtinOptions2:BuiltinOptions2",
    "Buffer": "data:[B] offset:Q size:Q",
    "SignatureDef": "inputs:[TensorMap] outputs:[TensorMap] _ _ subgraphIndex:I",
    "TensorMap": "name:s tensorIndex:I",
}

_ACTIVATION, _ASYMMETRIC = "fused_activation_function:b", "asymmetric_quantize_inputs:?"
_WINDOW, _DILATION = "padding:b stride_w:i stride_h:i", "dilation_w_factor:i=1 dilation_h_factor:i=1"

# The tables of each union, by the number in the field before it. Options are those of the operators that convert.
UNIONS = {
    "SparseIndexVector": {1: "values:[i]", 2: "values:[H]", 3: "values:[B]"},
    "BuiltinOptions": {
        1: f"{_WINDOW} {_ACTIVATION} {_DILATION} quantized_bias_type:b",  # Conv2D
        2: f"{_WINDOW} depth_multiplier:i {_ACTIVATION} {_DILATION}",  # DepthwiseConv2D
        5: f"{_WINDOW} filter_width:i filter_height:i {_ACTIVATION}",  # Pool2D
        6: f"rank:i {_ACTIVATION} {_ASYMMETRIC}",  # SVDF
        7: f"{_ACTIVATION} {_ASYMMETRIC}",  # RNN
        8: f"{_ACTIVATION} weights_format:b keep_num_dims:? {_ASYMMETRIC} quantized_bias_type:b "
        "quant_spec:[B]",  # FullyConnected
        9: "beta:f",  # Softmax
        10: f"axis:i {_ACTIVATION}",  # Concatenation
        11: f"{_ACTIVATION} pot_scale_int16:?=1",  # Add
        12: _ACTIVATION,  # L2Norm
        13: "radius:i bias:f alpha:f beta:f",  # LocalResponseNormalization
        14: f"{_ACTIVATION} cell_clip:f proj_clip:f kernel_type:b {_ASYMMETRIC}",  # LSTM
        15: "_ _ align_corners:? half_pixel_centers:?",  # ResizeBilinear
        17: "new_shape:[i]",  # Reshape
        19: "block_size:i",  # SpaceToDepth
        21: _ACTIVATION,  # Mul
        23: "axis:i batch_dims:i",  # Gather
        27: "keep_dims:?",  # Reducer
        28: f"{_ACTIVATION} pot_scale_int16:?=1",  # Sub
        29: _ACTIVATION,  # Div
        30: "squeeze_dims:[i]",  # Squeeze
        31: f"time_major:? {_ACTIVATION} {_ASYMMETRIC}",  # SequenceRNN
        32: "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:?",  # StridedSlice
        35: "num_splits:i",  # Split
        37: "in_data_type:b out_data_type:b",  # Cast
        40: "output_type:b",  # ArgMax
        49: f"{_WINDOW} {_ACTIVATION} quantized_bias_type:b",  # TransposeConv
        50: "validate_indices:?",  # SparseToDense
        55: "out_type:b",  # Shape
        57: "output_type:b",  # ArgMin
        59: "values_count:i axis:i",  # Pack
        61: "axis:i",  # OneHot
        64: "num:i axis:i",  # Unpack
        69: f"{_ACTIVATION} cell_clip:f proj_clip:f merge_outputs:? time_major:?=1 "
        f"{_ASYMMETRIC}",  # BidirectionalSequenceLSTM
        70: f"time_major:? {_ACTIVATION} merge_outputs:? {_ASYMMETRIC}",  # BidirectionalSequenceRNN
        71: f"{_ACTIVATION} cell_clip:f proj_clip:f time_major:? {_ASYMMETRIC} "
        "diagonal_recurrent_tensors:?",  # UnidirectionalSequenceLSTM
        74: "align_corners:? half_pixel_centers:?",  # ResizeNearestNeighbor
        75: "alpha:f",  # LeakyRelu
        77: "mode:b",  # MirrorPad
        79: "num_splits:i",  # SplitV
        80: "idx_out_type:b=2",  # Unique
        87: "seq_dim:i batch_dim:i",  # ReverseSequence
        92: "then_subgraph_index:i else_subgraph_index:i",  # If
        93: "cond_subgraph_index:i body_subgraph_index:i",  # While
        94: "block_size:i",  # DepthToSpace
        101: f"adj_x:? adj_y:? {_ASYMMETRIC}",  # BatchMatMul
        102: "exclusive:? reverse:?",  # Cumsum
        103: "init_subgraph_index:i",  # CallOnce
        106: f"padding:b stride_d:i stride_w:i stride_h:i {_ACTIVATION} dilation_d_factor:i=1 {_DILATION}",  # Conv3D
        111: "container:s shared_name:s",  # VarHandle
        115: "boundaries:[f]",  # Bucketize
        116: "approximate:?",  # Gelu
    },
    "BuiltinOptions2": {
        7: "indices_are_sorted:? update_window_dims:[q] inserted_window_dims:[q] "
        "scatter_dims_to_operand_dims:[q] index_vector_dim:q unique_indices:? "
        "update_computation_subgraph_index:i",  # StablehloScatter
        10: "edge_padding_low:[q] edge_padding_high:[q] interior_padding:[q]",  # StablehloPad
        16: "offset_dims:[q] collapsed_slice_dims:[q] start_index_map:[q] index_vector_dim:q "
        "slice_sizes:[q] indices_are_sorted:?",  # StablehloGather
        21: "name:s decomposition_subgraph_index:i composite_attributes:[B] composite_attributes_format:b "
        "version:i",  # StableHLOComposite
    },
}

DENSE = 0  # A DimensionMetadata's format.


def _numbered(names: str) -> dict[int, str]:
    return dict(enumerate(names.split()))


TYPE_NAMES = _numbered("""
    FLOAT32 FLOAT16 INT32 UINT8 INT64 STRING BOOL INT16 COMPLEX64 INT8 FLOAT64 COMPLEX128 UINT64 RESOURCE
    VARIANT UINT32 UINT16 INT4 BFLOAT16 INT2 UINT4 FLOAT8_E4M3FN FLOAT8_E5M2
""")

OPERATOR_NAMES = _numbered("""
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP
    FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC
    LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX
    SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD
    UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE
    UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX
    DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER
    GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL
    LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND
    LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE
    RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N
    GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF
    WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL
    PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS
    HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE
    READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL
    GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM
    ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD
    STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP
    STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE
    STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL
    STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER
    STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER
    STABLEHLO_COMPARE STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD
    STABLEHLO_IOTA STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE
    STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE
    STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE
""")
