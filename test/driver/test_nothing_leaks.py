"""What is shipped names no folder, source file or module, and saved IR holds no absolute path."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from xdsl.xdsl_opt_main import xDSLOptMain

import xdsl_xnnpack
from support import assert_close, function
from xdsl_xnnpack.ir.locations import portable
from xdsl_xnnpack.runtime.pte import read_file

X = torch.randn(4, 16)
TESTS = str(Path(__file__).parents[1])


def test_names_go_to_the_debug_file_unless_asked_for(folder, command):
    assert "wrote model.pte.debug" in command("compile model.pt2").out
    shipped = Path("model.pte").read_bytes()
    assert not read_file("model.pte").debug_info and b"fixtures" not in shipped and b"gate" not in shipped
    assert TESTS not in Path("model.pte.debug").read_text()
    assert "fixtures.py:" in command("explain model.pte").out
    for option, modules in (("", {""}), ("--debug-info", {"", "first", "gate", "last"})):
        (method,) = json.loads(command(f"explain model.pte --json {option}").out)["methods"]
        assert {op["module"] for op in method["ops"]} == modules

    command("compile model.pt2 --debug-info -o named.pte")
    Path("named.pte.debug").unlink()
    assert "fixtures.py:" in command("explain named.pte").out
    command("compile model.pt2 --no-debug-info")
    assert Path("model.pte").read_bytes() == shipped and not Path("model.pte.debug").exists()


def test_xdsl_opt_names_as_little(folder):
    for target in ('pte{path="a"}', 'pte{path="b" debug_info=true}'):
        xDSLOptMain(args=["model.pt2", "-p", "aten-to-xnnpack-pipeline", "-t", target]).run()
    assert not read_file("a").debug_info and read_file("b").debug_info and Path("a.debug").exists()


def test_the_debug_file_of_another_program_is_not_used(folder, command):
    command("compile model.pt2")
    xdsl_xnnpack.compile(function(lambda x: x.erf()), (X,)).save("other.pte")
    shutil.copy("other.pte", "model.pte")
    _, out, error = command("explain model.pte")
    assert "fixtures.py" not in out and "model.pte.debug is not used: it belongs to another .pte" in error
    Path("model.pte.debug").write_text("[1]")
    assert "model.pte.debug is not used: it is damaged" in command("profile model.pte --repeat 1").err


def test_only_the_debug_file_knows_the_folder_of_the_weights(folder, net):
    Path("client").mkdir()
    xdsl_xnnpack.compile(net, (X,), debug_info=True).save("a.pte", weights="client/a.ptd")
    assert b"client" not in Path("a.pte").read_bytes()
    assert_close(xdsl_xnnpack.load("a.pte")(X)[1], net(X)[1].detach())
    Path("a.pte.debug").unlink()
    with pytest.raises(ValueError, match=r"its weights are in a\.ptd, which is not beside it"):
        xdsl_xnnpack.load("a.pte")


def test_a_failed_assertion_gives_its_message_and_no_source(folder):
    model = function(lambda x: (torch._assert_async((x > 0).all(), "x must be positive"), x * 2)[1])
    result = xdsl_xnnpack.compile(model, (X,), dump_ir="stages")
    with pytest.raises(RuntimeError, match=r"^forward failed: x must be positive$"):
        xdsl_xnnpack.load(result.buffer)(X)
    assert b"test_nothing_leaks" not in result.buffer
    assert not any(TESTS in each.read_text() for each in Path("stages").glob("*.mlir"))


def test_saved_ir_and_pages_hold_no_absolute_path(folder, command):
    command("import model.pt2")
    command("explain model.pt2 --html page.html")
    xDSLOptMain(args=["model.pt2", "--print-debuginfo", "-o", "opt.mlir"]).run()
    for name in ("model.mlir", "opt.mlir", "page.html"):
        text = Path(name).read_text()
        assert '"fixtures.py"' in text and TESTS not in text and str(folder) not in text


@pytest.mark.parametrize(
    "path, kept",
    [
        ("/home/a/net.py", "net.py"),
        ("C:\\Users\\a\\net.py", "net.py"),
        ("/home/a/env/lib/site-packages/timm/models/vit.py", "timm/models/vit.py"),
        ("timm/models/vit.py", "timm/models/vit.py"),
    ],
)
def test_portable_paths(path, kept):
    assert portable(path) == kept


def test_state_guards_and_branches_name_nothing_either():
    def forward(m, x, count):
        torch._check(count.item() > 0)
        torch._check(x.shape[0] % 2 == 0)
        return torch.cond(count > 1, m.secret_layer, torch.log, (x,)) * m.secret_total.add_(1)

    method = function(forward, secret_layer=torch.nn.Linear(16, 16), secret_total=torch.ones(16)), (X, torch.tensor(2))
    shapes = {"a": [({0: torch.export.Dim.DYNAMIC(max=8)}, None)]}
    buffer = xdsl_xnnpack.compile({"a": method, "b": method}, dynamic_shapes=shapes).buffer
    assert b"secret" not in buffer and b".py" not in buffer
