"""The pipelines that `./dev serve` loads, against the libraries whose work they do."""

import numpy as np
import pytest

from bench.recipes import vision
from bench.recipes.job import assert_agree
from harness import ROOT, examples, run_examples

PHOTO = ROOT / "samples/photo.jpg"

pytestmark = pytest.mark.conda


@pytest.fixture
def run(cli, tmp_path):
    """Gives the results of a pipeline, by name, for an array or else for the sample photo."""

    def results(name, x=None):
        if x is not None:
            np.save(tmp_path / "x.npy", x)
        flags = ["--pipelines", ROOT / "pipelines", "--pipeline", name, "-o", "results.npz"]
        cli("apply", PHOTO if x is None else "x.npy", *flags)
        with np.load(tmp_path / "results.npz") as file:
            return dict(file)

    return results


@pytest.fixture
def photo():
    from PIL import Image

    with Image.open(PHOTO) as image:
        yield image


def test_classify(run):
    vision.PHOTO.assert_right(run("classify"), {"photo": PHOTO.read_bytes()})


@pytest.mark.parametrize("size", [(640, 480), (333, 500), (257, 256), (256, 259), (50, 41)])
def test_imagenet(run, photo, size):
    from torchvision.models import ResNet18_Weights

    image = photo.resize(size)
    wanted = ResNet18_Weights.IMAGENET1K_V1.transforms()(image)
    assert_agree(run("imagenet", np.asarray(image)), {"result": wanted[None].numpy()})


def test_clip(run, photo):
    pixels = np.asarray(photo.resize((298, 224)).crop((37, 0, 261, 224)), np.float32) / 255
    pixels -= np.float32([0.48145466, 0.4578275, 0.40821073])
    pixels /= np.float32([0.26862954, 0.26130258, 0.27577711])
    assert_agree(run("clip"), {"result": pixels.transpose(2, 0, 1)[None]})


def test_thumbnail(run, photo):
    from PIL import Image

    small = photo.resize((256, 192), Image.Resampling.LANCZOS)
    assert_agree(run("thumbnail"), {"result": np.asarray(small)})


def test_detect(run, photo):
    frame = np.asarray(photo.resize((1280, 720)))
    vision.FRAME.assert_right(run("detect", frame), {"frame": frame[..., ::-1].copy()})


@pytest.mark.parametrize(("name", "job"), [("boxes", vision.BOXES), ("top5", vision.LABELS)])
def test_what_follows_a_model(run, name, job):
    inputs = job.inputs(0.01)
    job.assert_right(run(name, *inputs.values()), inputs)


def test_the_page_on_images(start_server, tmp_path):
    from PIL import Image

    page = "docs/images.md"
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    address = start_server("--pipelines", ROOT / "pipelines").address
    run_examples(page, tmp_path, replace={"localhost:50051": address})["client"].close()
    made, shown = (Image.open(place / "compared.png") for place in (tmp_path, ROOT / "docs/images"))
    np.testing.assert_allclose(np.asarray(made, float), shown, atol=2)

    programs = [example.code for example in examples(page) if example.language == "text"]
    files = [ROOT / f"pipelines/{name}.chain" for name in ("imagenet", "clip", "detect")]
    assert programs == [file.read_text().split("\n", 1)[1] for file in files]
