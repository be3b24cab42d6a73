"""The chains whose results are stored: every step, argument and spelling of the release.

A text that starts with "steps" is a request's typed steps, in protobuf's text format.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from release.tensors import ALL, FLOATS, PARTS, REALS, hard, positive, signed, special


class Group(NamedTuple):
    """Each chain runs on each dtype. What the release refused is not stored."""

    chains: Sequence[str]
    dtypes: Sequence[str]
    values: Callable
    shape: tuple[int, ...] = (2, 4, 6)
    # For float64, from docs/accuracy.md, where narrower floats have 1. Zero asks for the same bits.
    ulps: int = 0
    # The bound is on a ratio that is then taken from 1.
    from_one: bool = False
    # Only layout promises the payload of a NaN.
    nan_payloads: bool = False


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


LAYOUT = lines(r"""
    permute()
    permute(2,0,1)
    permute([1,2,0])
    permute((-1, 0, -2))
    permute(axes=[0,2,1])
    permute(axis=(1,0,2,))
    permute(None)
    permute(1,2,0, inverse=true)
    permute([1,2,0], inverse=True)
    permute(1,2,0, inverse=1)
    permute(1,2,0, inverse=false) | permute(0,2,1, inverse=False) | permute(inverse=0)
    permute(@order)
    permute(axes=@order, inverse=true)
    swapaxes(0,2)
    swapaxes(axis1=-1, axis2=1)
    moveaxis(0,-1)
    moveaxis([0,1], [2,0])
    moveaxis(source=2, destination=[0])
    reshape(8,-1)
    reshape([3,16])
    reshape(shape=(-1,))
    reshape(+4_8)
    slice(0,0,0) | reshape()
    slice(:0) | reshape(3,0,5)
    slice()
    slice(1)
    slice(-1, -2, -3)
    slice(0, 1:, ..., None, ::-1)
    slice(:, :3, 1:5:2)
    slice(::, -3:-1, 5:0:-2)
    slice(-99:99, 3:1)
    slice(None:None:None, 1:None, None:2)
    slice(Ellipsis, 2)
    slice(newaxis, ..., np.newaxis)
    slice(indices=1)
    subtensor(5, axes=[1])
    subtensor(1, [2,1])
    subtensor(index=-1, axis=0)
    subtensor(7, axes=[])
    rearrange('a b c -> c (a b)')
    rearrange("a (p q) c -> q a (c p)", p=2)
    rearrange(pattern='a b (x y) -> (y b) x a', x=2, y=3)
    rearrange('a b (self input) -> input a b self', 'self'=2)
    rearrange('a b (shape axis) -> axis a b shape', axis=2)
    rearrange('... c -> c 1 (...) ()')
    rearrange('a … -> … a')
    rearrange('höhe b_2 c -> c b_2 höhe')
    rearrange('a\tb\x20c ->\nc b a')
    repeat('a b c -> a k b c', k=3)
    repeat('... c -> ... (2 c)')
    repeat(pattern='a ... c -> (a k) ... (c 2)', k=2)
    concat(@y)
    concat(@y, @self, axis=1)
    concat([@y, @'odd name'], -1)
    concat(tensors=(@"odd name", @y), axis=2)
    stack(@y)
    stack(@self, @y, axis=-1)
    stack([@y], 2)
    stack()
    put(@first, index=1)
    put(@last, 4, 2)
    put(value=@last, index=-1, axis=-1)
    permute(1,2,0) | reshape(6,8) | permute() | reshape(4,12) | slice(1:, ::-5)
    slice(..., ::-1) | concat(@y, axis=1) | rearrange('a (p q) c -> p (c a) q', p=4) | stack(@self)
    steps {permute {axes: [1,2,0] inverse: true}} steps {swapaxes {axis1: 0 axis2: -1}}
    steps {permute {axes_from: "order"}} steps {moveaxis {source: 0 destination: 2}}
    steps {reshape {shape: [8,-1]}} steps {permute {}} steps {subtensor {index: 2 axes: 1}}
    steps {rearrange {pattern: "a (p q) c -> q a (c p)" sizes {name: "p" size: 2}}}
    steps {repeat {pattern: "a b c -> a k b c" sizes {name: "k" size: 3}}}
    steps {slice {items {index: 1} items {new_axis {}} items {ellipsis {}} items {range {stop: 0}}}}
    steps {slice {items {range {}} items {range {start: 3 stop: 0 step: -2}}}}
    steps {put {value: "last" index: 4 axis: 2}} steps {concat {others: "y" axis: 1}}
    steps {stack {others: ["y", "self"] axis: -1}}
""")
LAYOUT += ["", " \n", "\tpermute (\n 2 , 0 , 1 , )\n|\nslice( 1 : , : : -1 )\n"]

LARGE_LAYOUT = lines("""
    permute()
    permute(2,0,1)
    permute(0,2,1)
    slice(::-1, :, 1::3) | stack(@self, axis=-1)
""")

CASTS = [f"cast({dtype})" for dtype in ALL]
CASTS += [f"cast({dtype}, round=nearest)" for dtype in ALL if "int" in dtype]

DTYPE_NAMES = """
    bool_ b1 i1 byte I8 i2 i16 short i4 i32 intc i64 long longlong u1 ubyte U8 u2 u16 ushort u4 u32
    uintc u64 ulong ulonglong f2 f16 half fp16 bf16 BF16 f4 F4 f32 F32 single fp32 f8 f64 double
    fp64 c8 c64 cfloat csingle c16 c128 cdouble f8_e4m3 F8_E5M2 torch.float torch.int torch.half
    np.float32 numpy.uint8 Float16 'int16' "torch.bfloat16" dtype=int8
""".split()  # noqa: SIM905
CAST_SPELLINGS = [f"cast({name})" for name in DTYPE_NAMES] + lines("""
    cast(int16, nearest)
    cast(int16, round='nearest')
    cast(int16, round=toward_zero)
    cast(int16, round=zero)
    cast(int16, round=trunc)
    cast(int16, round=None)
    cast(float16, round=nearest)
    steps {cast {dtype: DTYPE_INT16}}
    steps {cast {dtype: DTYPE_INT16 round: ROUNDING_NEAREST}}
""")

AFFINE = lines("""
    affine(scale=1/255)
    affine(offset=0.1)
    affine(scale=0.1, offset=-1e-3)
    affine(scale=1)
    affine(scale=-1, offset=0)
    affine(scale=0)
    affine(scale=1e40, offset=-1e39)
    affine(scale=1e-40)
    affine(scale=inf)
    affine(offset=-inf)
    affine(offset=nan)
    affine(mean=0.1)
    affine(std=0.3)
    affine(std=0)
    affine(mean=0.485, std=0.229)
    affine(scale=[0.1,-2,1/3], axis=1)
    affine(offset=[0.1,-2,1/3], axis=-2)
    affine(scale=[0.1,-2,1/3], offset=0.7, axis=1)
    affine(scale=0.7, offset=[0.1,-2,1/3], axis=1)
    affine(mean=[0.485,0.456,0.406], std=[0.229,0.224,0.225], axis=1)
    permute(0,2,1) | affine(scale=[0.1,-2,1/3], offset=[7,0.3,-0.0])
    permute(0,2,1) | affine(mean=[0.485,0.456,0.406], std=[0.229,0.224,0.225])
    permute(0,2,1) | affine(mean=[0.485,0.456,0.406]) | permute(2,0,1)
    permute(1,0,2) | affine(mean=0.1, std=[3,-7,0.1], axis=0)
""")

AFFINE_SPELLINGS = lines("""
    affine(0.1, 3)
    affine(None, .5)
    affine([0.1], (3,))
    affine(scale=+1_0.5E-1, offset=-1 / 3)
    affine(scale=1e-1/3., offset=None, axis=0)
    affine(scale=2/-3, offset=Infinity)
    affine(mean=(1,2,3,4,5,6), std=3, axis=None)
    slice(0,0,0) | affine(scale=0.1, offset=1)
    steps {affine {scale: 0.1 offset: [1,2,3,4,5,6]}}
    steps {affine {mean: [0.1,0.2] std: 3 axis: 0}}
""")

# Each step rounds to its own dtype, also where the steps are fused.
FUSED = lines("""
    cast(float32) | affine(scale=1/255) | affine(mean=[0.485,0.456,0.406], std=0.229, axis=1)
    permute(0,2,1) | cast(float32) | affine(mean=[1,2,3], std=[58.4,57.1,57.4]) | permute(2,0,1)
    cast(float32) | affine(scale=1/255) | permute(2,0,1) | cast(float16)
    cast(float16) | affine(scale=0.1) | affine(offset=0.3) | cast(float64)
    cast(float64) | affine(scale=0.1, offset=0.3) | cast(bfloat16) | permute()
    cast(float32) | affine(scale=16) | cast(int8, round=nearest) | cast(float8_e4m3fn)
    cast(float32) | affine(scale=[0.1,2,3], axis=1) | reshape(-1,37) | slice(::-1, 3:)
    cast(float32) | affine(offset=[0.1,2,3], axis=1) | stack(@self, axis=1) | affine(std=3)
    cast(int16) | cast(uint8) | cast(bool) | cast(float32)
    cast(float32) | affine(scale=0.1) | reduce(max, axes=[1], skip_nan=true) | affine(offset=0.3)
""")


def folds(*ops):
    options = ["", ", axes=[0,1]", ", axes=[2], skip_nan=true", ", axes=[0,2], mask=@mask"]
    return [f"reduce({op}{option})" for op in ops for option in options]


def emptied(*ops):
    masked = [f"reduce({op}, [1,2], mask=@lead)" for op in ops]
    return masked + [f"slice(:, :0) | reduce({op}, [1,2])" for op in ops if op not in EXTREMES]


def long_folds(*ops):
    return [f"reduce({op}, axes={axes})" for op in ops for axes in ([1], [0, 1], [1, 2])]


def comparisons(*ops):
    return [
        f"compare({op}, {rest})" for op in ops for rest in ("@y", "@y, axes=[2]", "@row, [0,2]")
    ]


def all_pairs(*ops):
    return [f"compare({op}, @rows, [2], other_axes=[1], all_pairs=true)" for op in ops]


EXTREMES = ["min", "max", "argmin", "argmax"]
EXACT_OPS = [*EXTREMES, "linf", "any", "all", "count_nonzero"]
SUMS = ["sum", "mean", "l1"]
MOMENTS = ["var", "std", "logsumexp"]
DISTANCES = ["dot", "euclidean", "manhattan"]
RATIOS = ["cosine_distance", "jaccard"]

REDUCE_SPELLINGS = lines("""
    reduce(sum, 1)
    reduce(sum, None)
    reduce('sum', axis=-1)
    reduce(op=[sum], axes=(2,0))
    reduce(sum, axes=[])
    reduce(sum, axes=None, keepdims=true)
    reduce(sum, [1], keepdims=True, skip_nan=False, mask=None, dtype=None)
    reduce(sum, [0], mask=@last)
    reduce(sum, [0], mask=@self)
    reduce(sum, [1], dtype=float64)
    reduce(mean, [1], dtype=float16)
    reduce([max,argmax], axes=[1])
    reduce((min,'sum',mean,count_nonzero), axes=[0,2], keepdims=1)
    reduce(max, 'a (b 2) (c 3) -> a b c')
    reduce(mean, 'a (p q) c -> c () p', p=2)
    reduce([sum,argmin], pattern='a ... -> ...')
    reduce(sum, [2]) | permute() | reduce(argmax, [0])
    reduce(bias, [1])
    slice(0,0,0) | reduce(sum)
    steps {reduce {ops: [REDUCE_OP_MAX, REDUCE_OP_SUM] axes {values: 1} keepdims: true}}
    steps {reduce {ops: REDUCE_OP_SUM mask: "mask" skip_nan: true dtype: DTYPE_FLOAT64}}
    steps {reduce {ops: REDUCE_OP_SUM axes {}}}
    steps {reduce {ops: REDUCE_OP_MIN pattern: "a (p q) c -> p" sizes {name: "p" size: 2}}}
""")

OTHER_SPELLINGS = lines("""
    reduce(var, axes=[2], ddof=1)
    reduce([mean,std], axes=[1,2], ddof=1/2)
    reduce(var, axes=[0], ddof=2)
    compare(op='dot', other=@self, axis=-1, keepdims=true)
    compare(dot, @halves, [1,2])
    compare(euclidean, @shorts, None)
    compare(dot, @y, axes=[])
    compare(dot, @self, axes=[1,2], all_pairs=True)
    compare(manhattan, @first, [2,1], other_axes=[1,0], all_pairs=true)
    normalize(axis=1)
    normalize([0,2])
    normalize(axes=[])
    normalize(None)
    steps {reduce {ops: REDUCE_OP_VAR ddof: 1}}
    steps {normalize {}}
    steps {normalize {axes {values: -1}}}
    steps {compare {op: COMPARE_OP_DOT other: "y" axes {values: 1} keepdims: true}}
    steps {compare {other: "first" axes {values: 1} other_axes {values: 0} all_pairs: true op: 4}}
""")

NORMALIZE = ["normalize()", "normalize(axes=[-1])", "normalize(axes=[0])"]
SOME = ["uint8", "int32", "float16", "float32", "float64"]
# More elements than a 16-bit dtype has values, in rows that are no multiple of a vector.
LARGE = (37, 3, 601)
LONG = (2, 4099, 3)

GROUPS = {
    "layout": Group(LAYOUT, [*SOME, "bool", "complex128"], hard, nan_payloads=True),
    "large layout": Group(LARGE_LAYOUT, ALL, hard, LARGE, nan_payloads=True),
    "cast": Group(CASTS, ALL, hard, LARGE),
    "cast spellings": Group(CAST_SPELLINGS, ["float32"], positive),
    "affine": Group(AFFINE, list(FLOATS), hard, LARGE),
    "affine spellings": Group(AFFINE_SPELLINGS, ["float32", "float64"], positive),
    "fused": Group(FUSED, [*SOME, "int16", "bfloat16"], hard, LARGE),
    "exact folds": Group(folds(*EXACT_OPS) + emptied(*EXACT_OPS), REALS, signed),
    "exact folds of NaN": Group(folds(*EXACT_OPS), list(FLOATS), special),
    "long exact folds": Group(long_folds(*EXACT_OPS), SOME, positive, LONG),
    "reduce spellings": Group(REDUCE_SPELLINGS, SOME, signed, ulps=1),
    "sums": Group(folds(*SUMS) + emptied(*SUMS), [*REALS, *PARTS], positive, ulps=1),
    "signed sums": Group(folds(*SUMS), SOME, signed, ulps=1),
    "long sums": Group(long_folds(*SUMS), SOME, positive, LONG, ulps=1),
    "sums of NaN": Group(folds(*SUMS), list(FLOATS), special, ulps=1),
    "products": Group(folds("prod") + emptied("prod", "bias"), REALS, positive, ulps=48),
    "wrapping": Group(
        [*folds("sum", "prod"), *comparisons("dot")], ["int8", "int64", "uint64"], hard
    ),
    "norms": Group(folds("l2") + emptied("l2") + comparisons(*DISTANCES), REALS, positive, ulps=2),
    "moments": Group(folds(*MOMENTS) + emptied(*MOMENTS), REALS, positive, ulps=8),
    "long moments": Group(long_folds("l2", *MOMENTS), SOME, positive, LONG, ulps=8),
    "moments of NaN": Group(folds("l2", *MOMENTS) + NORMALIZE, list(FLOATS), special, ulps=8),
    "normalize": Group(NORMALIZE, REALS, positive, ulps=8),
    "signed normalize": Group(NORMALIZE, SOME, signed, ulps=8),
    "similarities": Group(
        comparisons("cosine_similarity") + all_pairs("cosine_similarity", *DISTANCES),
        REALS,
        positive,
        ulps=8,
    ),
    "hamming": Group(comparisons("hamming") + all_pairs("hamming"), REALS, signed),
    "ratios": Group(
        comparisons(*RATIOS) + all_pairs(*RATIOS), REALS, positive, ulps=8, from_one=True
    ),
    "other spellings": Group(OTHER_SPELLINGS, SOME, positive, ulps=8),
}
