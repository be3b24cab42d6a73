"""Triton's own client, unchanged. It runs in the environment of tools/conda/kserve.yml."""

import asyncio
import io
import shutil

import numpy as np
import pytest
import tritonclient.grpc as triton
import tritonclient.grpc.aio
from PIL import Image
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from harness import ROOT, Server, run_examples

TABLE = np.float32([[1, 2], [3, 4], [5, 6]])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = shutil.copytree(ROOT / "pipelines", tmp_path_factory.mktemp("kserve") / "pipelines")
    np.save(folder / "table.npy", TABLE)
    (folder / "look.chain").write_text(
        "rows = @table | take(@ids, axis=0); sums = mul(@rows) | reduce(sum); @rows, @sums"
    )
    flags = ["--pipelines", folder, "--kserve-listen", "127.0.0.1:0", "--memory-limit", "512MiB"]
    with Server(*flags) as running:
        yield running


@pytest.fixture(scope="module")
def models(server):
    with triton.InferenceServerClient(server.kserve_address) as client:
        yield client


def given(name, array, datatype=None):
    tensor = triton.InferInput(name, array.shape, datatype or np_to_triton_dtype(array.dtype))
    return tensor.set_data_from_numpy(array)


def run_chain(models, chain, *inputs, **options):
    return models.infer("reaxis", inputs, parameters={"chain": chain}, **options)


def refusal(function, *args, **options):
    with pytest.raises(InferenceServerException) as caught:
        function(*args, **options)
    return f"{caught.value.status().removeprefix('StatusCode.')}: {caught.value.message()}"


def test_probes_and_metadata(models):
    assert models.is_server_live() and models.is_server_ready()
    assert models.get_server_metadata().name == "reaxis"
    ready = [("classify", ""), ("classify", "1"), ("reaxis", ""), ("classify", "2"), ("table", "")]
    assert [models.is_model_ready(*model) for model in ready] == [True] * 3 + [False] * 2

    def names(tensors):
        return [tensor.name for tensor in tensors]

    metadata = models.get_model_metadata("look")
    assert (metadata.name, metadata.versions, metadata.platform) == ("look", ["1"], "reaxis")
    assert (names(metadata.inputs), names(metadata.outputs)) == (["input", "ids"], ["rows", "sums"])
    assert names(models.get_model_metadata("top5").outputs) == ["values", "indices"]
    assert names(models.get_model_metadata("classify").outputs) == ["result"]

    config = models.get_model_config("look").config
    assert (config.name, config.backend, config.max_batch_size) == ("look", "reaxis", 0)
    optional = {tensor.name: tensor.optional for tensor in config.input}
    assert optional == {"input": False, "ids": False, "table": True}
    assert [(tensor.name, tensor.dims) for tensor in config.output] == [
        ("rows", [-1]),
        ("sums", [-1]),
    ]
    assert config.parameters["chain"].string_value.startswith("rows = @table")
    for ask in [models.get_model_metadata, models.get_model_config]:
        assert refusal(ask, "clasify").startswith("NOT_FOUND: unknown pipeline 'clasify'; did you")


def test_every_datatype(models):
    for dtype in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]:
        x = np.arange(6).reshape(2, 3).astype(dtype)
        y = run_chain(models, "permute()", given("x", x)).as_numpy("result")
        assert y.dtype == x.dtype and np.array_equal(y, x.T)
    x = np.float32([[1.5, -2], [0.25, 8]])
    reply = run_chain(models, "permute()", given("x", x, "BF16"))
    assert reply.get_output("result").datatype == "BF16"
    assert np.array_equal(reply.as_numpy("result"), x.T)


def test_several_inputs_and_chosen_outputs(models, server):
    inputs = [given("weight", np.float32([10])), given("ids", np.int64([2, 0]))]
    reply = models.infer("look", inputs, request_id="order-17")
    assert np.array_equal(reply.as_numpy("rows"), TABLE[[2, 0]]) and reply.as_numpy("sums") == 140
    response = reply.get_response()
    assert (response.model_name, response.model_version, response.id) == ("look", "1", "order-17")
    assert "request_id=order-17 method=ModelInfer" in server.log

    only = models.infer("look", inputs, outputs=[triton.InferRequestedOutput("sums")])
    assert only.as_numpy("rows") is None and only.as_numpy("sums") == 140
    assert refusal(models.infer, "look", inputs, model_version="2").startswith("NOT_FOUND")
    assert "only the model" in refusal(models.infer, "look", inputs, parameters={"chain": ""})


def test_a_jpeg_gives_the_pixels_of_pillow(models):
    content = (ROOT / "samples/photo.jpg").read_bytes()
    reply = run_chain(models, "", given("image", np.array([content], object)))
    assert np.array_equal(reply.as_numpy("result"), Image.open(io.BytesIO(content)))


def test_a_large_batch_and_one_too_large(models):
    x = np.random.default_rng(0).integers(0, 256, (400, 224, 224, 3), np.uint8)
    y = run_chain(models, "permute(0,3,1,2)", given("x", x)).as_numpy("result")
    assert np.array_equal(y, x.transpose(0, 3, 1, 2))
    error = refusal(run_chain, models, "", given("x", np.zeros(65 << 20, np.uint8)))
    assert error.startswith("RESOURCE_EXHAUSTED") and "--kserve-max-message" in error


def test_what_is_not_implemented(models):
    x = given("x", np.float32([1, 2]))
    shared = triton.InferInput("x", [2], "FP32").set_shared_memory("region", 8)
    labels = triton.InferRequestedOutput("result", class_count=1)
    for error in [
        refusal(models.get_system_shared_memory_status),
        refusal(models.register_system_shared_memory, "region", "/key", 8),
        refusal(models.unregister_cuda_shared_memory),
        refusal(models.get_inference_statistics),
        refusal(run_chain, models, "", shared),
        refusal(run_chain, models, "", x, outputs=[labels]),
    ]:
        assert error.startswith("UNIMPLEMENTED")


def test_the_asyncio_client(server):
    async def call_at_once():
        async with tritonclient.grpc.aio.InferenceServerClient(server.kserve_address) as client:
            calls = [run_chain(client, "mul(2)", given("x", np.int32([i]))) for i in range(20)]
            return [reply.as_numpy("result")[0] for reply in await asyncio.gather(*calls)]

    assert asyncio.run(call_at_once()) == list(range(0, 40, 2))


def test_the_manuals_examples(server, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    replace = {"localhost:50051": server.address, "localhost:8001": server.kserve_address}
    names = run_examples("docs/serving.md", tmp_path, replace=replace)
    names["client"].close()
    names["models"].close()
