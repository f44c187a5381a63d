"""What `run` gives, as lines for a person, as JSON, or in a file."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...base.files import write_bytes
from ..inputs import save_tensors

_SHOWN = 6


def lines(result: Any) -> Iterator[str]:
    match result:
        case str():
            yield result.lstrip(" ")
        case float():
            yield f"{result:.6g}"
        case Tensor() if result.dim() == 1:
            first = " ".join(f"{each:.5g}" for each in result[:_SHOWN].tolist())
            yield f"a vector of {len(result):,}: {first}{' ...' * (len(result) > _SHOWN)}"
        case {"chunks": chunks}:
            yield from ("{:.2f} to {:.2f}  {}".format(*each["timestamp"], each["text"].strip()) for each in chunks)
        case {"text": text}:
            yield text.strip()
        case {"answer": text} | {"word": text}:
            label = f"{result['entity_group']}  " if "entity_group" in result else ""
            yield f"{result['score']:.4f}  {label}{text}  ({result['start']} to {result['end']})"
        case {"box": box}:
            yield "{score:.4f}  {label}  from ({xmin}, {ymin}) to ({xmax}, {ymax})".format(**result, **box)
        case {"mask": mask}:
            yield f"{float(mask.float().mean()):6.1%} of the image  {result['label']}"
        case {"label": label, "score": score}:
            yield f"{score:.4f}  {label}"
        case {"predicted_depth": depth}:
            yield f"a map of {depth.shape[1]} x {depth.shape[0]}, from {depth.min():.5g} to {depth.max():.5g}"
        case []:
            yield "nothing found"
        case _:
            for at, each in enumerate(result):
                yield from [""] * (at > 0 and isinstance(each, list))
                yield from lines(each)


def as_json(result: Any) -> str:
    return json.dumps(result, default=Tensor.tolist, ensure_ascii=False)


def save(result: Any, path: Path) -> None:
    """By the suffix: JSON, a grey picture of a depth map or of masks, or else what `torch.save` writes."""
    match path.suffix.lower():
        case ".json":
            write_bytes(path, f"{as_json(result)}\n".encode())
        case ".png":
            write_bytes(path, _picture(result))
        case _:
            save_tensors(result, path)


def _picture(result: Any) -> bytes:
    from PIL import Image

    match result:
        case {"predicted_depth": levels}:
            pass
        case [{"mask": _}, *_]:
            levels = torch.stack([each["mask"] * float(at) for at, each in enumerate(result)]).sum(0)
        case _:
            raise ValueError("a .png takes the depths or the masks of one image; name a .json or a .pt")
    greys = (levels - levels.min()) / (levels.max() - levels.min()).clamp(min=1e-30) * 255
    Image.fromarray(greys.round().byte().numpy()).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()
