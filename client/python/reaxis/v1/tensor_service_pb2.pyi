from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

BIT_ORDER_BIG: BitOrder
BIT_ORDER_LITTLE: BitOrder
BIT_ORDER_UNSPECIFIED: BitOrder
COMPARE_OP_BIT_HAMMING: CompareOp
COMPARE_OP_COSINE_DISTANCE: CompareOp
COMPARE_OP_COSINE_SIMILARITY: CompareOp
COMPARE_OP_DOT: CompareOp
COMPARE_OP_EUCLIDEAN: CompareOp
COMPARE_OP_HAMMING: CompareOp
COMPARE_OP_JACCARD: CompareOp
COMPARE_OP_MANHATTAN: CompareOp
COMPARE_OP_UNSPECIFIED: CompareOp
DESCRIPTOR: _descriptor.FileDescriptor
DTYPE_BFLOAT16: Dtype
DTYPE_BOOL: Dtype
DTYPE_COMPLEX128: Dtype
DTYPE_COMPLEX64: Dtype
DTYPE_FLOAT16: Dtype
DTYPE_FLOAT32: Dtype
DTYPE_FLOAT64: Dtype
DTYPE_FLOAT8_E4M3FN: Dtype
DTYPE_FLOAT8_E5M2: Dtype
DTYPE_INT16: Dtype
DTYPE_INT32: Dtype
DTYPE_INT64: Dtype
DTYPE_INT8: Dtype
DTYPE_UINT16: Dtype
DTYPE_UINT32: Dtype
DTYPE_UINT64: Dtype
DTYPE_UINT8: Dtype
DTYPE_UNSPECIFIED: Dtype
ENCODING_IMAGE: Encoding
ENCODING_UNSPECIFIED: Encoding
PAD_MODE_CONSTANT: PadMode
PAD_MODE_EDGE: PadMode
PAD_MODE_REFLECT: PadMode
PAD_MODE_UNSPECIFIED: PadMode
REDUCE_OP_ALL: ReduceOp
REDUCE_OP_ANY: ReduceOp
REDUCE_OP_ARGMAX: ReduceOp
REDUCE_OP_ARGMIN: ReduceOp
REDUCE_OP_BIAS: ReduceOp
REDUCE_OP_COUNT_NONZERO: ReduceOp
REDUCE_OP_L1: ReduceOp
REDUCE_OP_L2: ReduceOp
REDUCE_OP_LINF: ReduceOp
REDUCE_OP_LOGSUMEXP: ReduceOp
REDUCE_OP_MAX: ReduceOp
REDUCE_OP_MEAN: ReduceOp
REDUCE_OP_MEDIAN: ReduceOp
REDUCE_OP_MIN: ReduceOp
REDUCE_OP_PROD: ReduceOp
REDUCE_OP_QUANTILE: ReduceOp
REDUCE_OP_STD: ReduceOp
REDUCE_OP_SUM: ReduceOp
REDUCE_OP_UNSPECIFIED: ReduceOp
REDUCE_OP_VAR: ReduceOp
RESIZE_LIBRARY_OPENCV: ResizeLibrary
RESIZE_LIBRARY_PILLOW: ResizeLibrary
RESIZE_LIBRARY_UNSPECIFIED: ResizeLibrary
RESIZE_METHOD_AREA: ResizeMethod
RESIZE_METHOD_CUBIC: ResizeMethod
RESIZE_METHOD_LANCZOS: ResizeMethod
RESIZE_METHOD_LINEAR: ResizeMethod
RESIZE_METHOD_NEAREST: ResizeMethod
RESIZE_METHOD_UNSPECIFIED: ResizeMethod
ROUNDING_NEAREST: Rounding
ROUNDING_UNSPECIFIED: Rounding

class Affine(_message.Message):
    __slots__ = ["axis", "mean", "offset", "scale", "std"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    STD_FIELD_NUMBER: _ClassVar[int]
    axis: int
    mean: _containers.RepeatedScalarFieldContainer[float]
    offset: _containers.RepeatedScalarFieldContainer[float]
    scale: _containers.RepeatedScalarFieldContainer[float]
    std: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, scale: _Optional[_Iterable[float]] = ..., offset: _Optional[_Iterable[float]] = ..., mean: _Optional[_Iterable[float]] = ..., std: _Optional[_Iterable[float]] = ..., axis: _Optional[int] = ...) -> None: ...

class ApplyResponse(_message.Message):
    __slots__ = ["outputs", "summary"]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    outputs: _containers.RepeatedCompositeFieldContainer[Tensor]
    summary: Summary
    def __init__(self, outputs: _Optional[_Iterable[_Union[Tensor, _Mapping]]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ...) -> None: ...

class Axes(_message.Message):
    __slots__ = ["values"]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Iterable[int]] = ...) -> None: ...

class AxisSize(_message.Message):
    __slots__ = ["name", "size"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    name: str
    size: int
    def __init__(self, name: _Optional[str] = ..., size: _Optional[int] = ...) -> None: ...

class Cast(_message.Message):
    __slots__ = ["dtype", "round"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    dtype: Dtype
    round: Rounding
    def __init__(self, dtype: _Optional[_Union[Dtype, str]] = ..., round: _Optional[_Union[Rounding, str]] = ...) -> None: ...

class Compare(_message.Message):
    __slots__ = ["accumulate", "all_pairs", "axes", "keepdims", "op", "other", "other_axes"]
    ACCUMULATE_FIELD_NUMBER: _ClassVar[int]
    ALL_PAIRS_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    KEEPDIMS_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    OTHER_AXES_FIELD_NUMBER: _ClassVar[int]
    OTHER_FIELD_NUMBER: _ClassVar[int]
    accumulate: Dtype
    all_pairs: bool
    axes: Axes
    keepdims: bool
    op: CompareOp
    other: str
    other_axes: Axes
    def __init__(self, op: _Optional[_Union[CompareOp, str]] = ..., other: _Optional[str] = ..., axes: _Optional[_Union[Axes, _Mapping]] = ..., other_axes: _Optional[_Union[Axes, _Mapping]] = ..., all_pairs: bool = ..., keepdims: bool = ..., accumulate: _Optional[_Union[Dtype, str]] = ...) -> None: ...

class Concat(_message.Message):
    __slots__ = ["axis", "others"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    axis: int
    others: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, others: _Optional[_Iterable[str]] = ..., axis: _Optional[int] = ...) -> None: ...

class Crop(_message.Message):
    __slots__ = ["axes", "size"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    axes: Axes
    size: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, size: _Optional[_Iterable[int]] = ..., axes: _Optional[_Union[Axes, _Mapping]] = ...) -> None: ...

class CumSum(_message.Message):
    __slots__ = ["axis"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    axis: int
    def __init__(self, axis: _Optional[int] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ["chain", "inputs", "pipeline", "steps"]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    chain: str
    inputs: _containers.RepeatedCompositeFieldContainer[Tensor]
    pipeline: str
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    def __init__(self, inputs: _Optional[_Iterable[_Union[Tensor, _Mapping]]] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., chain: _Optional[str] = ..., pipeline: _Optional[str] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ["bytes_moved", "memory_bytes", "outputs", "passes", "plan", "spill_bytes", "work"]
    BYTES_MOVED_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PASSES_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    SPILL_BYTES_FIELD_NUMBER: _ClassVar[int]
    WORK_FIELD_NUMBER: _ClassVar[int]
    bytes_moved: int
    memory_bytes: int
    outputs: _containers.RepeatedCompositeFieldContainer[Output]
    passes: int
    plan: str
    spill_bytes: int
    work: int
    def __init__(self, outputs: _Optional[_Iterable[_Union[Output, _Mapping]]] = ..., plan: _Optional[str] = ..., passes: _Optional[int] = ..., bytes_moved: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., spill_bytes: _Optional[int] = ..., work: _Optional[int] = ...) -> None: ...

class GetServerInfoRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetServerInfoResponse(_message.Message):
    __slots__ = ["instruction_set", "limits", "pipelines", "pipelines_only", "resident_tensors", "threads", "version"]
    INSTRUCTION_SET_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    PIPELINES_FIELD_NUMBER: _ClassVar[int]
    PIPELINES_ONLY_FIELD_NUMBER: _ClassVar[int]
    RESIDENT_TENSORS_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    instruction_set: str
    limits: Limits
    pipelines: _containers.RepeatedCompositeFieldContainer[Pipeline]
    pipelines_only: bool
    resident_tensors: _containers.RepeatedCompositeFieldContainer[ResidentTensor]
    threads: int
    version: str
    def __init__(self, version: _Optional[str] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., threads: _Optional[int] = ..., instruction_set: _Optional[str] = ..., pipelines: _Optional[_Iterable[_Union[Pipeline, _Mapping]]] = ..., resident_tensors: _Optional[_Iterable[_Union[ResidentTensor, _Mapping]]] = ..., pipelines_only: bool = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ["outputs"]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    outputs: _containers.RepeatedCompositeFieldContainer[Output]
    def __init__(self, outputs: _Optional[_Iterable[_Union[Output, _Mapping]]] = ...) -> None: ...

class InputChunk(_message.Message):
    __slots__ = ["data", "input"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    input: int
    def __init__(self, input: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ["max_calls", "max_inputs", "max_message_bytes", "max_output_bytes", "max_pixels", "max_steps", "max_work", "memory_bytes", "spill_bytes"]
    MAX_CALLS_FIELD_NUMBER: _ClassVar[int]
    MAX_INPUTS_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_PIXELS_FIELD_NUMBER: _ClassVar[int]
    MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
    MAX_WORK_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SPILL_BYTES_FIELD_NUMBER: _ClassVar[int]
    max_calls: int
    max_inputs: int
    max_message_bytes: int
    max_output_bytes: int
    max_pixels: int
    max_steps: int
    max_work: int
    memory_bytes: int
    spill_bytes: int
    def __init__(self, memory_bytes: _Optional[int] = ..., spill_bytes: _Optional[int] = ..., max_output_bytes: _Optional[int] = ..., max_work: _Optional[int] = ..., max_message_bytes: _Optional[int] = ..., max_inputs: _Optional[int] = ..., max_steps: _Optional[int] = ..., max_calls: _Optional[int] = ..., max_pixels: _Optional[int] = ...) -> None: ...

class Map(_message.Message):
    __slots__ = ["expression"]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    expression: str
    def __init__(self, expression: _Optional[str] = ...) -> None: ...

class MoveAxis(_message.Message):
    __slots__ = ["destination", "source"]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    destination: _containers.RepeatedScalarFieldContainer[int]
    source: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, source: _Optional[_Iterable[int]] = ..., destination: _Optional[_Iterable[int]] = ...) -> None: ...

class Nms(_message.Message):
    __slots__ = ["classes", "iou", "k", "min_score", "scores"]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    IOU_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    classes: str
    iou: float
    k: int
    min_score: float
    scores: str
    def __init__(self, scores: _Optional[str] = ..., k: _Optional[int] = ..., iou: _Optional[float] = ..., min_score: _Optional[float] = ..., classes: _Optional[str] = ...) -> None: ...

class Normalize(_message.Message):
    __slots__ = ["axes"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    axes: Axes
    def __init__(self, axes: _Optional[_Union[Axes, _Mapping]] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ["dtype", "name", "shape"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    dtype: Dtype
    name: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., dtype: _Optional[_Union[Dtype, str]] = ..., shape: _Optional[_Iterable[int]] = ...) -> None: ...

class OutputChunk(_message.Message):
    __slots__ = ["data", "offset", "output"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    offset: int
    output: int
    def __init__(self, output: _Optional[int] = ..., offset: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class PackBits(_message.Message):
    __slots__ = ["axis", "bitorder"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    BITORDER_FIELD_NUMBER: _ClassVar[int]
    axis: int
    bitorder: BitOrder
    def __init__(self, axis: _Optional[int] = ..., bitorder: _Optional[_Union[BitOrder, str]] = ...) -> None: ...

class Pad(_message.Message):
    __slots__ = ["axes", "center", "mode", "multiple", "to", "value", "widths"]
    class Width(_message.Message):
        __slots__ = ["after", "before"]
        AFTER_FIELD_NUMBER: _ClassVar[int]
        BEFORE_FIELD_NUMBER: _ClassVar[int]
        after: int
        before: int
        def __init__(self, before: _Optional[int] = ..., after: _Optional[int] = ...) -> None: ...
    AXES_FIELD_NUMBER: _ClassVar[int]
    CENTER_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    MULTIPLE_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WIDTHS_FIELD_NUMBER: _ClassVar[int]
    axes: Axes
    center: bool
    mode: PadMode
    multiple: _containers.RepeatedScalarFieldContainer[int]
    to: _containers.RepeatedScalarFieldContainer[int]
    value: float
    widths: _containers.RepeatedCompositeFieldContainer[Pad.Width]
    def __init__(self, widths: _Optional[_Iterable[_Union[Pad.Width, _Mapping]]] = ..., mode: _Optional[_Union[PadMode, str]] = ..., value: _Optional[float] = ..., axes: _Optional[_Union[Axes, _Mapping]] = ..., to: _Optional[_Iterable[int]] = ..., multiple: _Optional[_Iterable[int]] = ..., center: bool = ...) -> None: ...

class Permute(_message.Message):
    __slots__ = ["axes", "axes_from", "inverse"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    AXES_FROM_FIELD_NUMBER: _ClassVar[int]
    INVERSE_FIELD_NUMBER: _ClassVar[int]
    axes: _containers.RepeatedScalarFieldContainer[int]
    axes_from: str
    inverse: bool
    def __init__(self, axes: _Optional[_Iterable[int]] = ..., axes_from: _Optional[str] = ..., inverse: bool = ...) -> None: ...

class Pipeline(_message.Message):
    __slots__ = ["chain", "name"]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    chain: str
    name: str
    def __init__(self, name: _Optional[str] = ..., chain: _Optional[str] = ...) -> None: ...

class Put(_message.Message):
    __slots__ = ["axis", "index", "value"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    axis: int
    index: int
    value: str
    def __init__(self, value: _Optional[str] = ..., index: _Optional[int] = ..., axis: _Optional[int] = ...) -> None: ...

class Rearrange(_message.Message):
    __slots__ = ["pattern", "sizes"]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    pattern: str
    sizes: _containers.RepeatedCompositeFieldContainer[AxisSize]
    def __init__(self, pattern: _Optional[str] = ..., sizes: _Optional[_Iterable[_Union[AxisSize, _Mapping]]] = ...) -> None: ...

class Reduce(_message.Message):
    __slots__ = ["axes", "by", "ddof", "dtype", "groups", "keepdims", "mask", "ops", "pattern", "q", "q_list", "sizes", "skip_nan"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    DDOF_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    KEEPDIMS_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    OPS_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    Q_FIELD_NUMBER: _ClassVar[int]
    Q_LIST_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    SKIP_NAN_FIELD_NUMBER: _ClassVar[int]
    axes: Axes
    by: str
    ddof: float
    dtype: Dtype
    groups: int
    keepdims: bool
    mask: str
    ops: _containers.RepeatedScalarFieldContainer[ReduceOp]
    pattern: str
    q: float
    q_list: _containers.RepeatedScalarFieldContainer[float]
    sizes: _containers.RepeatedCompositeFieldContainer[AxisSize]
    skip_nan: bool
    def __init__(self, ops: _Optional[_Iterable[_Union[ReduceOp, str]]] = ..., axes: _Optional[_Union[Axes, _Mapping]] = ..., pattern: _Optional[str] = ..., sizes: _Optional[_Iterable[_Union[AxisSize, _Mapping]]] = ..., keepdims: bool = ..., ddof: _Optional[float] = ..., skip_nan: bool = ..., mask: _Optional[str] = ..., dtype: _Optional[_Union[Dtype, str]] = ..., q: _Optional[float] = ..., q_list: _Optional[_Iterable[float]] = ..., by: _Optional[str] = ..., groups: _Optional[int] = ...) -> None: ...

class Repeat(_message.Message):
    __slots__ = ["pattern", "sizes"]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    pattern: str
    sizes: _containers.RepeatedCompositeFieldContainer[AxisSize]
    def __init__(self, pattern: _Optional[str] = ..., sizes: _Optional[_Iterable[_Union[AxisSize, _Mapping]]] = ...) -> None: ...

class Reshape(_message.Message):
    __slots__ = ["shape"]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, shape: _Optional[_Iterable[int]] = ...) -> None: ...

class ResidentTensor(_message.Message):
    __slots__ = ["dtype", "in_memory", "name", "shape"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    IN_MEMORY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    dtype: Dtype
    in_memory: bool
    name: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., dtype: _Optional[_Union[Dtype, str]] = ..., shape: _Optional[_Iterable[int]] = ..., in_memory: bool = ...) -> None: ...

class Resize(_message.Message):
    __slots__ = ["axes", "like", "longest", "method", "shortest", "size"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    LONGEST_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    SHORTEST_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    axes: Axes
    like: ResizeLibrary
    longest: int
    method: ResizeMethod
    shortest: int
    size: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, size: _Optional[_Iterable[int]] = ..., axes: _Optional[_Union[Axes, _Mapping]] = ..., method: _Optional[_Union[ResizeMethod, str]] = ..., like: _Optional[_Union[ResizeLibrary, str]] = ..., shortest: _Optional[int] = ..., longest: _Optional[int] = ...) -> None: ...

class Rgb(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Slice(_message.Message):
    __slots__ = ["items"]
    class Item(_message.Message):
        __slots__ = ["ellipsis", "index", "new_axis", "range"]
        ELLIPSIS_FIELD_NUMBER: _ClassVar[int]
        INDEX_FIELD_NUMBER: _ClassVar[int]
        NEW_AXIS_FIELD_NUMBER: _ClassVar[int]
        RANGE_FIELD_NUMBER: _ClassVar[int]
        ellipsis: _empty_pb2.Empty
        index: int
        new_axis: _empty_pb2.Empty
        range: Slice.Range
        def __init__(self, index: _Optional[int] = ..., range: _Optional[_Union[Slice.Range, _Mapping]] = ..., ellipsis: _Optional[_Union[_empty_pb2.Empty, _Mapping]] = ..., new_axis: _Optional[_Union[_empty_pb2.Empty, _Mapping]] = ...) -> None: ...
    class Range(_message.Message):
        __slots__ = ["start", "step", "stop"]
        START_FIELD_NUMBER: _ClassVar[int]
        STEP_FIELD_NUMBER: _ClassVar[int]
        STOP_FIELD_NUMBER: _ClassVar[int]
        start: int
        step: int
        stop: int
        def __init__(self, start: _Optional[int] = ..., stop: _Optional[int] = ..., step: _Optional[int] = ...) -> None: ...
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Slice.Item]
    def __init__(self, items: _Optional[_Iterable[_Union[Slice.Item, _Mapping]]] = ...) -> None: ...

class Softmax(_message.Message):
    __slots__ = ["axis"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    axis: int
    def __init__(self, axis: _Optional[int] = ...) -> None: ...

class Sort(_message.Message):
    __slots__ = ["axis", "descending"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    axis: int
    descending: bool
    def __init__(self, axis: _Optional[int] = ..., descending: bool = ...) -> None: ...

class Split(_message.Message):
    __slots__ = ["axis", "parts", "sizes"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    axis: int
    parts: int
    sizes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, parts: _Optional[int] = ..., axis: _Optional[int] = ..., sizes: _Optional[_Iterable[int]] = ...) -> None: ...

class Stack(_message.Message):
    __slots__ = ["axis", "others"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    axis: int
    others: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, others: _Optional[_Iterable[str]] = ..., axis: _Optional[int] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ["affine", "argsort", "cast", "compare", "concat", "crop", "cumsum", "log_softmax", "map", "moveaxis", "nms", "normalize", "packbits", "pad", "permute", "put", "rearrange", "reduce", "repeat", "reshape", "resize", "rgb", "slice", "softmax", "sort", "split", "stack", "subtensor", "swapaxes", "take", "take_along_axis", "topk", "unpackbits"]
    AFFINE_FIELD_NUMBER: _ClassVar[int]
    ARGSORT_FIELD_NUMBER: _ClassVar[int]
    CAST_FIELD_NUMBER: _ClassVar[int]
    COMPARE_FIELD_NUMBER: _ClassVar[int]
    CONCAT_FIELD_NUMBER: _ClassVar[int]
    CROP_FIELD_NUMBER: _ClassVar[int]
    CUMSUM_FIELD_NUMBER: _ClassVar[int]
    LOG_SOFTMAX_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    MOVEAXIS_FIELD_NUMBER: _ClassVar[int]
    NMS_FIELD_NUMBER: _ClassVar[int]
    NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    PACKBITS_FIELD_NUMBER: _ClassVar[int]
    PAD_FIELD_NUMBER: _ClassVar[int]
    PERMUTE_FIELD_NUMBER: _ClassVar[int]
    PUT_FIELD_NUMBER: _ClassVar[int]
    REARRANGE_FIELD_NUMBER: _ClassVar[int]
    REDUCE_FIELD_NUMBER: _ClassVar[int]
    REPEAT_FIELD_NUMBER: _ClassVar[int]
    RESHAPE_FIELD_NUMBER: _ClassVar[int]
    RESIZE_FIELD_NUMBER: _ClassVar[int]
    RGB_FIELD_NUMBER: _ClassVar[int]
    SLICE_FIELD_NUMBER: _ClassVar[int]
    SOFTMAX_FIELD_NUMBER: _ClassVar[int]
    SORT_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    SUBTENSOR_FIELD_NUMBER: _ClassVar[int]
    SWAPAXES_FIELD_NUMBER: _ClassVar[int]
    TAKE_ALONG_AXIS_FIELD_NUMBER: _ClassVar[int]
    TAKE_FIELD_NUMBER: _ClassVar[int]
    TOPK_FIELD_NUMBER: _ClassVar[int]
    UNPACKBITS_FIELD_NUMBER: _ClassVar[int]
    affine: Affine
    argsort: Sort
    cast: Cast
    compare: Compare
    concat: Concat
    crop: Crop
    cumsum: CumSum
    log_softmax: Softmax
    map: Map
    moveaxis: MoveAxis
    nms: Nms
    normalize: Normalize
    packbits: PackBits
    pad: Pad
    permute: Permute
    put: Put
    rearrange: Rearrange
    reduce: Reduce
    repeat: Repeat
    reshape: Reshape
    resize: Resize
    rgb: Rgb
    slice: Slice
    softmax: Softmax
    sort: Sort
    split: Split
    stack: Stack
    subtensor: Subtensor
    swapaxes: SwapAxes
    take: Take
    take_along_axis: TakeAlongAxis
    topk: TopK
    unpackbits: UnpackBits
    def __init__(self, permute: _Optional[_Union[Permute, _Mapping]] = ..., swapaxes: _Optional[_Union[SwapAxes, _Mapping]] = ..., moveaxis: _Optional[_Union[MoveAxis, _Mapping]] = ..., reshape: _Optional[_Union[Reshape, _Mapping]] = ..., rearrange: _Optional[_Union[Rearrange, _Mapping]] = ..., repeat: _Optional[_Union[Repeat, _Mapping]] = ..., slice: _Optional[_Union[Slice, _Mapping]] = ..., subtensor: _Optional[_Union[Subtensor, _Mapping]] = ..., concat: _Optional[_Union[Concat, _Mapping]] = ..., stack: _Optional[_Union[Stack, _Mapping]] = ..., put: _Optional[_Union[Put, _Mapping]] = ..., cast: _Optional[_Union[Cast, _Mapping]] = ..., affine: _Optional[_Union[Affine, _Mapping]] = ..., normalize: _Optional[_Union[Normalize, _Mapping]] = ..., reduce: _Optional[_Union[Reduce, _Mapping]] = ..., compare: _Optional[_Union[Compare, _Mapping]] = ..., map: _Optional[_Union[Map, _Mapping]] = ..., softmax: _Optional[_Union[Softmax, _Mapping]] = ..., log_softmax: _Optional[_Union[Softmax, _Mapping]] = ..., split: _Optional[_Union[Split, _Mapping]] = ..., pad: _Optional[_Union[Pad, _Mapping]] = ..., crop: _Optional[_Union[Crop, _Mapping]] = ..., packbits: _Optional[_Union[PackBits, _Mapping]] = ..., unpackbits: _Optional[_Union[UnpackBits, _Mapping]] = ..., sort: _Optional[_Union[Sort, _Mapping]] = ..., argsort: _Optional[_Union[Sort, _Mapping]] = ..., topk: _Optional[_Union[TopK, _Mapping]] = ..., cumsum: _Optional[_Union[CumSum, _Mapping]] = ..., take: _Optional[_Union[Take, _Mapping]] = ..., take_along_axis: _Optional[_Union[TakeAlongAxis, _Mapping]] = ..., resize: _Optional[_Union[Resize, _Mapping]] = ..., rgb: _Optional[_Union[Rgb, _Mapping]] = ..., nms: _Optional[_Union[Nms, _Mapping]] = ...) -> None: ...

class Subtensor(_message.Message):
    __slots__ = ["axes", "index"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    axes: _containers.RepeatedScalarFieldContainer[int]
    index: int
    def __init__(self, index: _Optional[int] = ..., axes: _Optional[_Iterable[int]] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ["compute_duration", "queue_duration", "send_duration", "upload_duration"]
    COMPUTE_DURATION_FIELD_NUMBER: _ClassVar[int]
    QUEUE_DURATION_FIELD_NUMBER: _ClassVar[int]
    SEND_DURATION_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_DURATION_FIELD_NUMBER: _ClassVar[int]
    compute_duration: _duration_pb2.Duration
    queue_duration: _duration_pb2.Duration
    send_duration: _duration_pb2.Duration
    upload_duration: _duration_pb2.Duration
    def __init__(self, queue_duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., upload_duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., compute_duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., send_duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class SwapAxes(_message.Message):
    __slots__ = ["axis1", "axis2"]
    AXIS1_FIELD_NUMBER: _ClassVar[int]
    AXIS2_FIELD_NUMBER: _ClassVar[int]
    axis1: int
    axis2: int
    def __init__(self, axis1: _Optional[int] = ..., axis2: _Optional[int] = ...) -> None: ...

class Take(_message.Message):
    __slots__ = ["axis", "index", "indices", "indices_from"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    INDICES_FROM_FIELD_NUMBER: _ClassVar[int]
    axis: int
    index: int
    indices: _containers.RepeatedScalarFieldContainer[int]
    indices_from: str
    def __init__(self, indices: _Optional[_Iterable[int]] = ..., indices_from: _Optional[str] = ..., index: _Optional[int] = ..., axis: _Optional[int] = ...) -> None: ...

class TakeAlongAxis(_message.Message):
    __slots__ = ["axis", "indices_from"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    INDICES_FROM_FIELD_NUMBER: _ClassVar[int]
    axis: int
    indices_from: str
    def __init__(self, indices_from: _Optional[str] = ..., axis: _Optional[int] = ...) -> None: ...

class Tensor(_message.Message):
    __slots__ = ["data", "dtype", "encoding", "name", "shape"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    dtype: Dtype
    encoding: Encoding
    name: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., dtype: _Optional[_Union[Dtype, str]] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ..., encoding: _Optional[_Union[Encoding, str]] = ...) -> None: ...

class TopK(_message.Message):
    __slots__ = ["axis", "k", "largest"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    LARGEST_FIELD_NUMBER: _ClassVar[int]
    axis: int
    k: int
    largest: bool
    def __init__(self, k: _Optional[int] = ..., axis: _Optional[int] = ..., largest: bool = ...) -> None: ...

class TransformRequest(_message.Message):
    __slots__ = ["chain", "inputs", "pipeline", "steps"]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    PIPELINE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    chain: str
    inputs: _containers.RepeatedCompositeFieldContainer[Tensor]
    pipeline: str
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    def __init__(self, inputs: _Optional[_Iterable[_Union[Tensor, _Mapping]]] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., chain: _Optional[str] = ..., pipeline: _Optional[str] = ...) -> None: ...

class TransformResponse(_message.Message):
    __slots__ = ["chunk", "header", "summary"]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    chunk: OutputChunk
    header: Header
    summary: Summary
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., chunk: _Optional[_Union[OutputChunk, _Mapping]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ...) -> None: ...

class TransformStreamRequest(_message.Message):
    __slots__ = ["chunk", "request"]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    chunk: InputChunk
    request: TransformRequest
    def __init__(self, request: _Optional[_Union[TransformRequest, _Mapping]] = ..., chunk: _Optional[_Union[InputChunk, _Mapping]] = ...) -> None: ...

class UnpackBits(_message.Message):
    __slots__ = ["axis", "bitorder", "count"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    BITORDER_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    axis: int
    bitorder: BitOrder
    count: int
    def __init__(self, axis: _Optional[int] = ..., count: _Optional[int] = ..., bitorder: _Optional[_Union[BitOrder, str]] = ...) -> None: ...

class Encoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Dtype(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Rounding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class PadMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ResizeMethod(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ResizeLibrary(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class BitOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ReduceOp(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class CompareOp(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
