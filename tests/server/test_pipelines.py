"""The folder of pipelines and resident tensors: loading it, using it, and loading it again."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import BIN_DIR, run, wait_until
from server.calls import (
    MIB,
    PATIENCE,
    Remote,
    announce,
    arrays_of,
    assert_fails,
    assert_refused,
    chunks,
    data_of,
    noise,
    pb,
    pipeline_request,
    request,
    tensor,
)
from server.kserve import infer_request

X = np.int32([1, 2, 3])


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "pipelines"
    write_version(path, 1)
    return path


def write_version(folder, version):
    """The pipeline `shift` adds 1001 times the version, if its two files are of one version."""
    folder.mkdir(exist_ok=True)
    (folder / "shift.chain").write_text(f"# Two parts.\nadd(@offset) | add({version})\n")
    put(folder / "offset.npy", np.int32(1000 * version))


def put(path, array):
    np.save(path.with_name(".next.npy"), array)
    os.replace(path.with_name(".next.npy"), path)


def result(remote, message):
    return arrays_of(remote.apply(message).result())["result"]


def shift(remote):
    return (result(remote, pipeline_request("shift", tensor(X))) - X).tolist()[0]


def open_shift(remote):
    """A running call of the pipeline, which waits for its data."""
    message = pipeline_request("shift", tensor(X, inline=False))
    call = remote.upload(pb.TransformStreamRequest(request=message))
    next(call.replies)
    return call


def finish_shift(call):
    call.send(*chunks(X.tobytes()))
    call.close()
    return (np.frombuffer(data_of(call.replies), X.dtype) - X).tolist()[0]


def in_memory(remote):
    return {each.name: each.in_memory for each in remote.info().resident_tensors}


def test_every_call_takes_a_pipeline_and_its_tensors(serve, folder):
    (folder / "notes.txt").write_text("Neither this nor a hidden file is read.")
    (folder / ".draft.chain").write_text("?")
    (folder / "Turn.CHAIN").write_bytes(b"\xef\xbb\xbf# From Windows.\r\npermute(@axes)\r\n")
    np.save(folder / "axes.npy", np.array([1, 0], ">i2"))
    np.save(folder / "table.npy", np.asfortranarray(noise(3, 4)))
    remote = serve("--pipelines", folder)
    message = pipeline_request("shift", tensor(X))
    assert shift(remote) == finish_shift(open_shift(remote)) == 1001
    assert data_of(remote.transform(message)) == (X + 1001).tobytes()
    described = pb.DescribeRequest(pipeline="Turn", inputs=[announce(2, 5)])
    assert remote.stub.Describe(described, timeout=PATIENCE).outputs[0].shape == [5, 2]

    own = tensor(np.int32(7), "offset")
    assert (result(remote, pipeline_request("shift", tensor(X), own)) == X + 8).all()
    assert (result(remote, request("add(@offset)", tensor(X))) == X + 1000).all()
    assert (result(remote, pb.TransformRequest(chain="@table | abs()")) == noise(3, 4)).all()

    info = remote.info()
    assert [each.name for each in info.pipelines] == ["Turn", "shift"]
    assert info.pipelines[1].chain == "# Two parts.\nadd(@offset) | add(1)"
    assert [(each.name, each.dtype, each.shape) for each in info.resident_tensors] == [
        ("axes", pb.DTYPE_INT16, [2]),
        ("offset", pb.DTYPE_INT32, []),
        ("table", pb.DTYPE_UINT8, [3, 4]),
    ]

    for wrong, text in [
        (pipeline_request("shfit"), "did you mean 'shift'?"),
        (pipeline_request("../pipelines/shift"), "unknown pipeline"),
        (pb.TransformRequest(pipeline="shift"), "input"),
        (pb.TransformRequest(pipeline="shift", chain="abs()"), "both pipeline and chain"),
    ]:
        assert_refused(remote.apply(wrong), "INVALID_ARGUMENT", text)


@pytest.mark.parametrize("text", ["add(1) # One.\r| mul(2)", "map(x\xa0+\xa01\xa0)\xa0|\xa0mul(2)"])
def test_other_line_ends_and_spaces(remote, text):
    assert result(remote, request(text, tensor(X))).tolist() == [4, 6, 8]


def test_a_server_without_a_folder_says_so(start_server):
    server = start_server()
    with Remote(server) as remote:
        assert_refused(remote.apply(pipeline_request("a")), "INVALID_ARGUMENT", "--pipelines DIR")
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "nothing to reload" in server.log, "a warning")
        remote.assert_works()


def test_pipelines_only(start_server, folder):
    flags = ["--pipelines", folder, "--pipelines-only", "--kserve-listen", "127.0.0.1:0"]
    with Remote(start_server(*flags)) as remote:
        assert shift(remote) == 1001
        assert remote.info().pipelines_only
        steps = pb.TransformRequest(inputs=[tensor(X)], steps=[{"permute": {}}])
        for message in [request("@offset"), request(""), steps]:
            assert_refused(remote.apply(message), "PERMISSION_DENIED", "--pipelines-only")
            assert_fails(remote.transform(message), "PERMISSION_DENIED")
        described = remote.stub.Describe.future(pb.DescribeRequest(chain="@offset"))
        assert_refused(described, "PERMISSION_DENIED")
        assert_refused(remote.infer(infer_request("reaxis", {}, "@offset")), "PERMISSION_DENIED")


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("bad.chain", b"abs() |\n\n  spilt(2)\n", "line 3"),
        ("bad.chain", b"abs(", "line 1"),
        ("bad.chain", b"# Nothing yet.\n", "holds no program"),
        ("bad.chain", b"abs()\n# caf\xe9", "line 2 is not UTF-8"),
        ("bad.npy", b"\x93NUMPY", ""),
        ("input.npy", b"", "rename the file"),
        ("reaxis.chain", b"abs()", "reserved"),
        ("shift.Chain", b"abs()", "already has the name"),
    ],
)
def test_a_bad_file_stops_the_start(folder, name, content, text):
    (folder / name).write_bytes(content)
    command = [BIN_DIR / "reaxis-server", "--listen", "127.0.0.1:0", "--pipelines", folder]
    finished = run(command, expect=2)
    assert name.lower() in finished.stderr and text in finished.stderr
    assert not finished.stdout


def test_a_reload_spares_running_calls_and_a_bad_one_changes_nothing(serve, folder):
    remote = serve("--pipelines", folder)
    running = open_shift(remote)
    write_version(folder, 2)
    assert "reloaded 1 pipelines and 1 resident tensors" in remote.server.reload()
    assert (shift(remote), finish_shift(running)) == (2002, 1001)

    write_version(folder, 3)
    (folder / "typo.chain").write_text("abs() |\nspilt(2)")
    outcome = remote.server.reload()
    assert "typo.chain" in outcome and "line 2" in outcome
    assert shift(remote) == 2002
    shutil.rmtree(folder)
    assert "failed" in remote.server.reload()
    assert shift(remote) == 2002

    folder.mkdir()
    remote.server.reload()
    assert_refused(remote.apply(pipeline_request("shift")), "INVALID_ARGUMENT", "unknown pipeline")
    metrics = remote.metrics()
    assert [metrics[f'reaxis_reloads_total{{result="{r}"}}'] for r in ["ok", "failed"]] == [2, 2]
    assert metrics["reaxis_resident_bytes"] == 0


def test_a_mounted_config_map_is_reloaded_under_load(serve, tmp_path):
    mount = tmp_path / "mount"
    mount.mkdir()

    def publish(version):
        """As the kubelet does it."""
        write_version(mount / f"..{version}", version)
        (mount / "..data_tmp").symlink_to(f"..{version}")
        os.replace(mount / "..data_tmp", mount / "..data")
        shutil.rmtree(mount / f"..{version - 1}", ignore_errors=True)

    publish(1)
    for name in ["shift.chain", "offset.npy"]:
        (mount / name).symlink_to(f"..data/{name}")
    remote = serve("--pipelines", mount, "--kserve-listen", "127.0.0.1:0")
    inference = infer_request("shift", {"x": X})
    done = threading.Event()

    def keep_calling(call):
        seen = [call()]
        while not done.is_set():
            seen.append(call())
        return [*seen, call()]

    ways = [
        lambda: shift(remote),
        lambda: finish_shift(open_shift(remote)),
        lambda: (remote.infer(inference).result()["result"] - X).tolist()[0],
    ]
    with ThreadPoolExecutor(len(ways)) as pool:
        callers = [pool.submit(keep_calling, way) for way in ways]
        try:
            for version in range(2, 41):
                # This reload meets the change of the files.
                remote.server.process.send_signal(signal.SIGHUP)
                publish(version)
            remote.server.reload()
            wait_until(lambda: shift(remote) == 40 * 1001, "the last version")
        finally:
            done.set()
    for seen in (caller.result() for caller in callers):
        assert all(added % 1001 == 0 for added in seen)
        assert seen == sorted(seen) and seen[-1] == 40 * 1001
    assert "reload failed" not in remote.server.log


def test_resident_tensors_count_toward_the_limit_and_the_rest_stay_in_files(serve, folder):
    """Under the fixture's limit of 64 MiB, resident tensors may take about 30 MiB."""
    small, large = noise(20, MIB), noise(40, MIB)
    put(folder / "small.npy", small)
    put(folder / "large.npy", large)
    remote = serve("--pipelines", folder)
    assert in_memory(remote) == {"large": False, "offset": True, "small": True}
    assert 20 * MIB < remote.gauge("resident_bytes") < 21 * MIB
    described = pb.DescribeRequest(chain="permute()", inputs=[announce(4096, 5120)])
    assert remote.stub.Describe(described, timeout=PATIENCE).memory_bytes <= 22 * MIB

    def sums():
        chain = "a = @small | reduce(sum); b = @large | reduce(sum); @a, @b"
        return [*arrays_of(remote.apply(pb.TransformRequest(chain=chain)).result()).values()]

    wanted = [small.sum(), large.sum()]
    assert sums() == wanted
    # The server has the old file open, and does not look at the new one until it is told to.
    put(folder / "large.npy", large[:35])
    assert sums() == wanted
    remote.server.reload()
    assert sums() == [small.sum(), large[:35].sum()]

    with (folder / "large.npy").open("ab") as file:
        file.write(b"written in place")
    changed = remote.apply(pb.TransformRequest(chain="@large | reduce(sum)"))
    assert_refused(changed, "ABORTED", "large.npy changed")


def test_a_new_tensor_is_read_from_its_file_while_a_call_holds_the_old_one(serve, folder):
    put(folder / "table.npy", np.full(20 * MIB, 1, np.uint8))
    remote = serve("--pipelines", folder)
    message = request("add(@table[-1])", announce(1))
    running = remote.upload(pb.TransformStreamRequest(request=message))
    next(running.replies)
    put(folder / "table.npy", np.full(20 * MIB, 2, np.uint8))
    assert "1 read from disk" in remote.server.reload()
    assert result(remote, request("add(@table[-1])")) == 3
    running.send(*chunks(b"\0"))
    running.close()
    assert data_of(running.replies) == b"\1"
    wait_until(lambda: in_memory(remote)["table"], "the new tensor to come into memory")
    assert remote.gauge("resident_bytes") < 21 * MIB


def test_a_queued_call_is_planned_again_when_a_reload_takes_its_memory(serve, folder):
    remote = serve("--pipelines", folder, "--queue-timeout", "2m")
    x = noise(4096, 5120)
    opening = pb.TransformStreamRequest(request=request("permute()", announce(*x.shape)))
    first = remote.upload(opening)
    next(first.replies)
    put(folder / "table.npy", noise(28 * MIB))
    remote.server.reload()
    wait_until(lambda: remote.gauge("calls_queued") == 1, "the tensor to wait for memory")
    second = remote.stream(opening, *chunks(x.tobytes()))
    wait_until(lambda: remote.gauge("calls_queued") == 2, "a call to wait behind it")
    first.replies.cancel()
    assert data_of(second) == x.T.tobytes()
    wait_until(lambda: in_memory(remote)["table"], "the tensor to come into memory")
