"""The C++ example builds with CMake against the installed wheel, and gives eager's answer with either kernels."""

import subprocess
import sysconfig
from pathlib import Path

import pytest
import torch

import xdsl_xnnpack
from support import tools
from xdsl_xnnpack.driver.cli.demo import example

SOURCE = Path(__file__).parents[2] / "examples" / "app"


def test_the_example_builds_and_runs(tmp_path):
    cmake, build = Path(sysconfig.get_path("scripts"), "cmake"), tmp_path / "build"
    programs = f"-DCMAKE_CXX_COMPILER={tools.program('g++')}", f"-DCMAKE_MAKE_PROGRAM={tools.program('make')}"
    model, (image,) = example()
    xdsl_xnnpack.compile(model, (image,)).save(tmp_path / "stock.pte")
    xdsl_xnnpack.compile(model, (image,), kernels="generated").save(tmp_path / "model.pte")
    places = f"-DCMAKE_PREFIX_PATH={tools.wheel()}", f"-DKERNELS={tmp_path / 'model.kernels'}"
    subprocess.run([cmake, "-S", SOURCE, "-B", build, *places, *programs], check=True)
    subprocess.run([cmake, "--build", build, "--parallel", "2"], check=True)
    image.numpy().tofile(tmp_path / "image")

    def classify(*files):
        return subprocess.run([build / "classify", *files], cwd=tmp_path, capture_output=True, errors="replace")

    with torch.no_grad():
        best = model(image)[0].max(0)
    for file in ("stock.pte", "model.pte"):
        index, score = classify(file, "image").stdout.split()
        assert (int(index), float(score)) == (best.indices.item(), pytest.approx(best.values.item(), rel=1e-5))
    for files, message in ((("image", "image"), "cannot load image"), (("model.pte",) * 2, "must hold 12288 floats")):
        refused = classify(*files)
        assert refused.returncode == 1 and message in refused.stderr
