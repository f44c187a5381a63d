"""The `xdsl-xnnpack` command's arguments and exit codes. Nothing slow is imported before they are parsed."""

import argparse
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from ...base.errors import CompileError, MismatchError, UsageError
from ..options import OF_PASSES, count, fraction
from .flags import add_flags

REFUSED, USAGE, MISMATCH, INTERRUPTED = 1, 2, 3, 130

_EPILOG = "exit codes: 0 done, 1 bad input or a model that cannot be compiled, 2 bad usage, 3 the results differ."
_MAX_TOKENS = "default: the model's saved limit, or until the text ends or the context is full"
_CHAT = "use the chat template; default: yes"
_OUTPUT = "default: the model's name with .pte; with --emit c, a folder"
_INPUT = "for a recipe's file: texts, images or recordings; without any, it runs on tensors"
_ANSWER = "save the outputs with torch.save; for an INPUT also as a .json, or depths and masks as a .png"
_KERNELS = "the folder of the .pte's generated kernels, or their library, which is code that will run"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), _cleaning_up_when_terminated():
            from .commands import run_command

            run_command(arguments)
            sys.stdout.flush()
    except MismatchError as error:
        return _fail(error, MISMATCH)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return REFUSED
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, REFUSED)
    except CompileError as error:
        return _fail(error, REFUSED)
    except UsageError as error:
        return _fail(error, USAGE)
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logging.disable(disabled)
    return 0


@contextmanager
def _cleaning_up_when_terminated() -> Iterator[None]:
    """By default, SIGTERM ends Python without running `finally`, which removes temporary files and child processes."""
    if threading.current_thread() is not threading.main_thread():  # which alone may set a handler
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _fail(message: object, code: int) -> int:
    print(f"xdsl-xnnpack: error: {message}", file=sys.stderr)
    return code


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="xdsl-xnnpack",
        description="Compile PyTorch models to ExecuTorch .pte files that run on XNNPACK.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {version('xdsl-xnnpack')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, model: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if model:
            kinds = "a .pt2 from torch.export.save; a .mlir; hf:NAME on the Hugging Face hub; or such a model's folder"
            added.add_argument("model", type=Path, help=kinds + "; or a .pte" * (name in ("explain", "profile")))
        return added

    command("demo", "compile and run a built-in example, and compare it with eager PyTorch", model=False)

    compile = command("compile", "compile a model to a .pte, or to a C library")
    compile.add_argument("-o", "--output", type=Path, metavar="FILE", help=_OUTPUT)
    compile.add_argument("--save-plan", type=Path, metavar="FILE", help="write each layer's scheme to this .json")
    compile.add_argument("--verify", action="store_true", help="write the file only if its results are right")
    compile.add_argument("--weights", type=Path, metavar="FILE", help="add the weights to this .ptd, not to the .pte")
    _verify_options(compile)
    add_flags(compile)

    run = command("run", "run a .pte on a text, an image or a recording; or on tensors, with its time", model=False)
    run.add_argument("model", type=Path, help="a .pte file")
    words = run.add_argument("words", nargs="+", default=[], metavar="INPUT", help=_INPUT)
    words.required = False  # with nargs="*", argparse would take none that follows an option
    run.add_argument("-o", "--output", type=Path, metavar="FILE", help=_ANSWER)
    _timing_options(run, "random ones of the largest sizes", repeat=1)
    run.add_argument("--kernels", type=Path, metavar="DIR", help=_KERNELS)
    _answer_options(run)

    evaluate = command("eval", "say what quantizing cost: run a recipe's .pte beside its original", model=False)
    _eval_options(evaluate)

    generate = command("generate", "stream text from a language model's .pte, or transcribe a recording", model=False)
    generate.add_argument("model", type=Path, help="a .pte from a recipe")
    generate.add_argument("prompt", help="a text, or for a speech model a recording")
    generate.add_argument("--chat", action=argparse.BooleanOptionalAction, default=True, help=_CHAT)
    _generate_options(generate)
    _speech_options(generate.add_argument)

    chat = command("chat", "talk with a language model's .pte: each line of standard input is a turn", model=False)
    chat.add_argument("model", type=Path, help="a .pte from a recipe")
    chat.add_argument("--system", metavar="TEXT", help="the system prompt")
    _generate_options(chat)

    verify = command("verify", "compile a model and compare it on the runtime with eager PyTorch")
    _verify_options(verify)
    add_flags(verify)

    explain = command("explain", "show what runs on XNNPACK, what does not, and why")
    explain.add_argument("--json", action="store_true", help="print JSON, with an entry for every op")
    explain.add_argument("--html", type=Path, metavar="FILE", help="write a page with the graph and each pass's IR")
    _depth_option(explain)
    _flags_of_either(explain)

    profile = command("profile", "measure time by operator kind, module and line, beside eager PyTorch")
    profile.add_argument(
        "--etdump", type=Path, metavar="FILE", help="for a .pte: read this trace from a device instead"
    )
    profile.add_argument("--json", action="store_true", help="print JSON")
    _timing_options(profile, "the saved example inputs", repeat=10)
    _depth_option(profile)
    _flags_of_either(profile)

    importing = command("import", "write a model as .mlir, with its weights in a sidecar")
    importing.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: the model's name with .mlir")
    add_flags(importing, without=OF_PASSES)
    return top


def _flags_of_either(command: argparse.ArgumentParser) -> None:
    """For a command that takes a model or a .pte, where --kernels has a meaning for each."""
    summary = f"for a model: stock (the default) or generated; for a .pte: {_KERNELS}"
    command.add_argument("--kernels", default=argparse.SUPPRESS, metavar="KIND|DIR", help=summary)
    add_flags(command, without=["kernels"])


def _generate_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--max-tokens", type=count, metavar="N", help=_MAX_TOKENS)
    add("--temperature", type=fraction, default=0.0, metavar="T", help="default: 0, the most likely token")
    add("--top-k", type=count, metavar="K", help="draw from the K most likely tokens")
    add("--top-p", type=fraction, default=1.0, metavar="P", help="draw from the fewest whose chances add up to P")
    add("--seed", type=int, metavar="N", help="repeat the draws")
    add("--stop", action="append", default=[], metavar="TEXT", help="end before this string; may be given again")
    add("--tokenizer", type=Path, metavar="DIR", help="default: the folder beside the file")
    add("--kernels", type=Path, metavar="DIR", help=_KERNELS)
    _loading_options(command)


def _answer_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("with an INPUT").add_argument
    add("--json", action="store_true", help="print JSON")
    add("--tokenizer", type=Path, metavar="DIR", help="default: the tokenizer or processor beside the file")
    add("--prompt-name", metavar="NAME", help="one of an embedder's or a reranker's saved prompts")
    add("--top-k", type=count, metavar="K", help="the most labels; default: 5")
    add("--threshold", type=fraction, metavar="SCORE", help="the least score of a box; default: 0.5")
    add("--max-tokens", type=count, metavar="N", help=_MAX_TOKENS)
    add("--timestamps", action="store_true", help="give the times of a transcript's segments or words")
    _speech_options(add)


def _eval_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", type=Path, help="a .pte from a recipe")
    add("--data", type=Path, required=True, metavar="PATH", help="a text file, or a folder of images or recordings")
    add("--limit", type=count, metavar="N", help="the most inputs; for a model that generates, the most tokens")
    add("--original", metavar="MODEL", help="hf:NAME or a folder; default: the one that the debug file names")
    add("--revision", metavar="NAME", help="of the original, on the hub")
    add("--trust-remote-code", action="store_true", help="run the Python files that come with the original")
    add("--json", action="store_true", help="print JSON")
    add("--tokenizer", type=Path, metavar="DIR", help="default: the tokenizer or processor beside the file")
    add("--kernels", type=Path, metavar="DIR", help=_KERNELS)
    _loading_options(command)


def _speech_options(add: Callable[..., object]) -> None:
    add("--language", metavar="NAME", help="of a recording, for Whisper; default: the saved one, or it is detected")
    add("--task", choices=("transcribe", "translate"), help="for Whisper, which translates into English")


def _loading_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--weights", type=Path, metavar="FILE", help="the .pte's .ptd, if it has one that was moved")
    command.add_argument("--threads", type=count, metavar="N", help="default: the runtime's choice")


def _inputs_option(command: argparse.ArgumentParser, default: str) -> None:
    summary = f"a tuple of arguments, saved with torch.save; default: {default}"
    command.add_argument("--inputs", type=Path, metavar="FILE", help=summary)


def _verify_options(command: argparse.ArgumentParser) -> None:
    _inputs_option(command, "the saved example inputs")
    command.add_argument("--tolerance", type=fraction, help="the largest error allowed, over the largest output")
    command.add_argument("--reproducer", type=Path, metavar="FILE", help="where a mismatch's small .mlir goes")


def _timing_options(command: argparse.ArgumentParser, inputs: str, repeat: int) -> None:
    _inputs_option(command, inputs)
    command.add_argument("--method", metavar="NAME", help="default: forward, or the only method")
    _loading_options(command)
    command.add_argument("--repeat", type=count, default=repeat, metavar="N", help=f"timed calls; default: {repeat}")


def _depth_option(command: argparse.ArgumentParser) -> None:
    command.add_argument("--depth", type=count, default=2, metavar="N", help="levels of modules to show; default: 2")
