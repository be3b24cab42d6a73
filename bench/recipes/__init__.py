"""The twelve jobs of docs/recipes.md: their inputs, their peers, and how results are compared.

The page holds each job's program. The tests and the benchmarks take everything else from here.
"""

from bench.recipes import checkpoint, climate, embeddings, microscopy, recording, vision
from bench.recipes.job import CallJob, FileJob

CALL_JOBS: dict[str, CallJob] = {
    "photo": vision.PHOTO,
    "frame": vision.FRAME,
    "boxes": vision.BOXES,
    "labels": vision.LABELS,
    "mask": vision.MASK,
    "binary": embeddings.BINARY,
    "nearest": embeddings.nearest(32, "float32"),
    "nearest-one": embeddings.nearest(1, "float32"),
    "nearest-int8": embeddings.nearest(32, "int8"),
}
FILE_JOBS: dict[str, FileJob] = {
    "reference": recording.REFERENCE,
    "contrast": microscopy.CONTRAST,
    "series": climate.SERIES,
    "anomaly": climate.ANOMALY,
    "checkpoint": checkpoint.CHECKPOINT,
}
JOBS = {**CALL_JOBS, **FILE_JOBS}
