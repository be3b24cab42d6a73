"""What only an Engine does. The other tests of this folder run on it too."""

import inspect
import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import reaxis
from client.python.arrays import LARGE, Sliced, numbers
from harness import ROOT, run, wait_until
from harness.arrays import assert_same

pytestmark = pytest.mark.usefixtures("core")

# It would take days.
ENDLESS = np.broadcast_to(np.arange(1 << 10, dtype=np.float32), (1 << 38, 1 << 10)), "reduce(var)"
PRELUDE = """
import os, resource, signal, sys, threading, time
import numpy as np, reaxis
endless = np.broadcast_to(np.arange(1 << 10, dtype='f4'), (1 << 38, 1 << 10)), 'reduce(var)'
def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
"""


def python(script, **options):
    return run([sys.executable, "-c", PRELUDE + script], **options).stdout


def test_it_has_every_call_of_a_client():
    for name, method in inspect.getmembers(reaxis.Client, callable):
        if not name.startswith("_"):
            ours = inspect.signature(getattr(reaxis.Engine, name))
            assert ours.parameters == inspect.signature(method).parameters


def test_the_modules_functions_need_no_set_up_and_no_grpc():
    python("""
x = np.arange(6).reshape(2, 3)
assert reaxis.permute(x).tolist() == reaxis.rearrange(x, 'a b -> b a').tolist() == x.T.tolist()
assert reaxis.reduce(x, 'sum') == reaxis.apply(x.tolist(), 'reduce(sum)') == 15
assert not {'grpc', 'google.protobuf'} & sys.modules.keys()
""")


@pytest.mark.parametrize("call", ["reaxis.Engine()", "reaxis.permute([1])"])
def test_without_the_core_they_say_how_to_install_it(call):
    only_the_client = {"PYTHONPATH": str(ROOT / "client/python")}
    failed = run([sys.executable, "-c", f"import reaxis; {call}"], env=only_the_client, expect=1)
    assert "reaxis-core" in failed.stderr.splitlines()[-1]
    assert "pip install" in failed.stderr.splitlines()[-1]


CHAINS = [
    "",
    "permute(2,0,1)",
    "reshape(-1)",
    "cast(float64) | permute(1,0,2)",
    "map(x * @y + 1)",
    "concat(@y, axis=2)",
    "reduce([sum,var,argmax], axes=[0])",
    "reduce([mean,min], axes=[1,2])",
    "reduce(max, axes=[1], mask=@y)",
    "reduce(median, axes=[1])",
    "softmax(axis=1)",
    "sort(axis=0)",
    "cumsum(axis=1)",
    "take([0,0,-1], axis=1)",
    "ids = argsort(); @y | take_along_axis(@ids, axis=2)",
    "pad([[1,2]], axes=[2], mode=edge)",
    "resize([5,40], axes=[0,1], method=cubic)",
    "compare(dot, @y, axes=[2])",
    "slice(0) | compare(dot, @m, axes=[1], all_pairs=true) | topk(1)",
    "slice(0) | compare(euclidean, @m, axes=[1], all_pairs=true)",
    "ids = slice(:, 0, 0) | cast(int32) | map(x % 3); reduce(sum, axes=[0], by=@ids, groups=3)",
]


def drawn_view(rng, shape, dtype):
    """Its strides may be negative, zero, overlapping, and no multiple of an element's size."""
    width = np.dtype(dtype).itemsize
    gap = int(rng.choice([0, 0, 1, 3]))
    steps = [int(rng.choice([0, 1, 1, 2, 3, *shape, shape[-1] * shape[-2]])) for _ in shape]
    count = 1 + sum((n - 1) * step for n, step in zip(shape, steps, strict=True))
    cells = np.zeros(count, {"names": ["x"], "formats": [dtype], "itemsize": width + gap})["x"]
    cells[:] = rng.integers(0, 50, count)
    view = as_strided(cells, shape, [step * (width + gap) for step in steps], writeable=False)
    return view[tuple(slice(None, None, rng.choice([1, 1, -1])) for _ in shape)]


@pytest.mark.both_pythons
@pytest.mark.parametrize("chain", CHAINS)
def test_any_strides_give_the_bits_of_a_row_major_copy(chain):
    rng = np.random.default_rng(CHAINS.index(chain))
    for _ in range(20):
        shape = rng.choice([1, 2, 3, 7, 16, 33, 70], 3).tolist()
        dtype = rng.choice(["u1", "i2", "f2", "f4", "f4", ">f4", "f8"])
        x = drawn_view(rng, shape, dtype)
        others = {"y": drawn_view(rng, shape, dtype), "m": drawn_view(rng, shape[1:], dtype)}
        inputs = {name: view for name, view in others.items() if f"@{name}" in chain}
        copies = {name: view.copy() for name, view in inputs.items()}
        found, wanted = reaxis.apply(x, chain, inputs), reaxis.apply(x.copy(), chain, copies)
        for name in wanted if isinstance(wanted, dict) else [...]:
            assert_same(found[name], wanted[name])


def test_axes_may_have_strides_and_may_change_between_calls():
    x = numbers((2, 3, 4))
    for axes in [np.array([1, 9, 0, 9, 2])[::-2], np.array([1, 9, 2, 9, 0])[::-2]]:
        assert_same(reaxis.apply(x, "permute(@p)", {"p": axes}), x.transpose(axes))


@pytest.mark.parametrize("limit", [None, "1MiB"])
@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a, a),
        lambda a: (a.T, a),
        lambda a: (a[:-1, :-1], a[1:, 1:]),
        lambda a: (a[::-1], a.T),
        lambda a: (Sliced(a), a),
        lambda a: (a, Sliced(a)),
    ],
)
def test_out_may_overlap_an_input(views, limit):
    x, out = views(numbers((1300, 1300)))
    plain = getattr(x, "array", x)
    wanted = plain.T + plain[0]
    with reaxis.Engine(memory_limit=limit, max_slab_bytes=1 << 20) as engine:
        engine.apply(x, "permute() | add(@row)", {"row": plain[0]}, out=out)
    assert_same(getattr(out, "array", out), wanted)


def test_arrays_in_memory_are_not_copied():
    added = python("""
x, out = np.ones((4096, 8192), 'f4'), np.ones((4096, 4096), 'f4')
before = peak()
reaxis.apply(x[::-1, ::2].T, 'map(x + 1)', out=out)
reaxis.reduce(memoryview(x), 'sum')
print(peak() - before)
""", measure_memory=True)  # fmt: skip
    assert int(added) < 32 << 20


def test_only_the_slabs_that_a_chain_reads_are_sliced():
    x = Sliced(numbers((100, 1000)))
    assert_same(reaxis.Engine(max_slab_bytes=4000).apply(x, "slice(70)"), x.array[70])
    assert [index[0].start for index in x.slices] == [0, 70]


def test_a_repeated_call_is_planned_once():
    from reaxis_core._native import Job

    def planned(x):
        job = Job(engine._native_core, None)
        job.add_array("", "float32", x)
        job.plan("permute()", False, False)
        return job

    engine, x = reaxis.Engine(), numbers((32, 32))
    first = planned(x)
    for each, is_alike in [(x + 1, True), (x.T, False), (x[:5], False), (x, True)]:
        assert planned(each).shares_plan_with(first) == is_alike
        assert_same(engine.permute(each), each.T)


@pytest.mark.conda
def test_images_of_one_shape_and_another_orientation_share_no_plan():
    from PIL import Image, ImageOps

    for orientation in [1, 2, 3, 6, 1]:
        file, exif = io.BytesIO(), Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(numbers((16, 16, 3), np.uint8)).save(file, "JPEG", exif=exif)
        wanted = np.asarray(ImageOps.exif_transpose(Image.open(file)))
        assert_same(reaxis.apply(file.getvalue(), ""), wanted)


def test_results_are_their_own_arrays():
    x = numbers((2100, 2100))
    kept = [reaxis.apply(x, f"add({number})")[::2] for number in range(3)]
    reaxis.permute(x)
    for number, result in enumerate(kept):
        assert_same(result, x[::2] + number)
        result += 1


def test_the_memory_of_dropped_results_goes_back_to_the_system():
    python("""
def resident(): return int(open('/proc/self/statm').read().split()[1]) * os.sysconf('SC_PAGESIZE')
before = resident()
reaxis.apply(np.broadcast_to(np.float32(1), (1 << 25,)), 'add(1)')
while resident() > before + (32 << 20): time.sleep(0.05)
""")


def test_threads_share_one_memory_limit():
    added = python("""
from concurrent.futures import ThreadPoolExecutor
engine, x = reaxis.Engine(memory_limit='64MiB'), np.ones((1000, 6000), 'f4')
chain = 'cumsum(axis=1) | reduce(max)'
assert engine.describe(x, chain).memory_bytes > 20 << 20
before = peak()
with ThreadPoolExecutor(12) as pool:
    assert set(pool.map(lambda _: float(engine.apply(x, chain)), range(12))) == {6000}
print(peak() - before)
""", measure_memory=True)  # fmt: skip
    assert int(added) < 128 << 20


def test_a_lazy_input_may_itself_call_the_engine():
    engine, x = reaxis.Engine(memory_limit="6MiB"), numbers(LARGE)
    lazy = Sliced(x, on_slice=lambda _: engine.apply(x, "cumsum(axis=0) | reduce(max)"))
    assert_same(engine.permute(lazy, timeout=60), x.T)


def test_other_threads_run_during_a_call_and_close_ends_it():
    engine = reaxis.Engine()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(engine.apply, *ENDLESS)
        wait_until(call.running, "the call to start")
        time.sleep(0.2)
        assert engine.reduce([1, 2], "sum") == 3
        engine.close()
        with pytest.raises(reaxis.Error, match="closed") as caught:
            call.result()
    assert caught.value.code == "CANCELLED"


def test_timeout():
    with pytest.raises(reaxis.DeadlineExceededError, match=r"0\.05 s"):
        reaxis.apply(*ENDLESS, timeout=0.05)


@pytest.mark.parametrize("threads", [1, 16])
def test_ctrl_c_stops_a_call(threads):
    python(f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
engine = reaxis.Engine({threads})
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    engine.apply(*endless)
except KeyboardInterrupt:
    assert engine.reduce([1, 2], 'sum') == 3
""")


def test_python_may_exit_while_daemon_threads_read_lazy_arrays():
    python("""
class Lazy:
    shape, dtype, __getitem__ = endless[0].shape, endless[0].dtype, endless[0].__getitem__
for _ in range(3):
    threading.Thread(target=reaxis.reduce, args=(Lazy(), 'sum'), daemon=True).start()
time.sleep(0.1)
""")


def test_an_exception_of_the_progress_function_ends_the_call():
    with pytest.raises(ZeroDivisionError):
        reaxis.permute(numbers(LARGE), progress=lambda done, total: done / 0)


def test_it_works_in_children_forked_while_another_thread_computes():
    python("""
x = np.arange(2100 * 2100, dtype='f4').reshape(2100, -1)
inherited = reaxis.permute(x)
threading.Thread(target=reaxis.apply, args=endless, daemon=True).start()
for _ in range(3):
    time.sleep(0.05)
    if (child := os.fork()) == 0:
        del inherited
        results = reaxis.permute(x), reaxis.Engine(3).permute(x)
        os._exit(0 if all(np.array_equal(each, x.T) for each in results) else 1)
    assert os.waitpid(child, 0)[1] == 0
""")


@pytest.mark.conda
@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_beside_other_libraries_and_in_a_data_loader(order):
    imports = ["reaxis.permute(x)", "import torch", "import cv2", "import grpc"][::order]
    python(f"""
x = np.arange(1 << 20, dtype='f4').reshape(1024, -1)
{"; ".join(imports)}
assert np.array_equal(reaxis.permute(torch.from_numpy(x) * 1), cv2.transpose(x))
loader = torch.utils.data.DataLoader(
    [x, x + 1], batch_size=None, collate_fn=reaxis.permute, num_workers=2,
    multiprocessing_context='fork')
assert np.array_equal(list(loader), [x.T, x.T + 1])
""")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threads": 0}, "threads must be 1 or more"),
        ({"threads": "localhost:50051"}, "threads is an integer"),
        ({"memory_limit": "lots"}, "lots"),
        ({"pipelines": "/no/such/folder"}, "/no/such/folder"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        reaxis.Engine(**settings)


def test_the_spill_limit(tmp_path):
    engine = reaxis.Engine(memory_limit="1MiB", spill_dir=tmp_path, spill_limit="1MiB")
    with pytest.raises(reaxis.ResourceExhaustedError, match="spill limit"):
        engine.apply(numbers(LARGE), "cumsum(axis=0) | reduce(max)")
