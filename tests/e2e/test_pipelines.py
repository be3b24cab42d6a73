"""The pipelines that `./dev serve` loads, against the libraries whose work they do."""

import numpy as np
import pytest

from bench.recipes import vision
from bench.recipes.job import assert_agree
from harness import ROOT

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
