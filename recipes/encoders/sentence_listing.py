"""Which steps a folder of sentence-transformers lists, told from its JSON files before anything is loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self

from ...base.errors import CompileError
from ..checkpoint import Checkpoint

ROUTER = "Router"
_LISTED, _ROUTED = "modules.json", "router_config.json"
_PLAIN_TEXT = "text"
"""The library takes a route of this name for a text, before its default."""


class Step(NamedTuple):
    kind: str
    """The name of its class."""
    path: str


@dataclass(frozen=True)
class Router:
    """A step that has other steps for each kind of input, such as queries and documents."""

    routes: Mapping[str, list[Step]]
    default: str | None

    @classmethod
    def read(cls, checkpoint: Checkpoint, path: str) -> Self:
        name = str(PurePosixPath(path, _ROUTED))
        saved = json_object(checkpoint, name)
        with checkpoint.reading(f"its {name} cannot be read"):
            steps = {key: _step(name, each, str(PurePosixPath(path, key))) for key, each in saved["types"].items()}
            routes = {route: [steps[key] for key in keys] for route, keys in saved["structure"].items()}
            settings = saved["parameters"]
            first = next(iter(routes)) if settings.get("allow_empty_key", True) else None
        if settings.get("route_mappings"):
            raise CompileError(f"its {name} has the setting route_mappings, which the recipe does not implement")
        if idle := steps.keys() - {key for keys in saved["structure"].values() for key in keys}:
            raise CompileError(f"its {name} has the step {min(idle)}, which is on no route")
        return cls(routes, _PLAIN_TEXT if _PLAIN_TEXT in routes else settings.get("default_route") or first)

    def chosen(self, route: str | None) -> str:
        if (name := route or self.default) is None or name not in self.routes:
            lacking = f"no route {name!r}" if name else "no default route"
            raise CompileError(f"it has {lacking}; name one of these as `route` (--route): {', '.join(self.routes)}")
        return name


@dataclass(frozen=True)
class Listing:
    entries: list[Step | Router]
    """Empty for a model that sentence-transformers did not save."""

    @classmethod
    def read(cls, checkpoint: Checkpoint) -> Self:
        with checkpoint.reading(f"its {_LISTED} cannot be read"):
            steps = [_step(_LISTED, str(x["type"]), str(x["path"])) for x in checkpoint.settings(_LISTED) or ()]
        return cls([Router.read(checkpoint, each.path) if each.kind == ROUTER else each for each in steps])

    @property
    def routers(self) -> list[Router]:
        return [each for each in self.entries if isinstance(each, Router)]

    def steps(self, route: str | None = None) -> list[Step]:
        """Those that a text goes through."""
        if route is not None and not self.routers:
            raise CompileError("it has no Router step, so it takes no route")
        return [
            x for each in self.entries for x in ([each] if isinstance(each, Step) else each.routes[each.chosen(route)])
        ]

    def by_role(self) -> tuple[list[Step], list[Step]]:
        """Those that read a text, and all the others, on any route."""
        runs = [[[each]] if isinstance(each, Step) else [*each.routes.values()] for each in self.entries]
        placed = [
            (not at and not place, x) for at, each in enumerate(runs) for run in each for place, x in enumerate(run)
        ]
        return [x for is_first, x in placed if is_first], [x for is_first, x in placed if not is_first]


def json_object(checkpoint: Checkpoint, name: str) -> Mapping[str, Any]:
    settings = checkpoint.settings(name) or {}
    if not isinstance(settings, Mapping):
        raise CompileError(f"its {name} holds no JSON object")
    return settings


def _step(where: str, kind: str, path: str) -> Step:
    if kind.partition(".")[0] != "sentence_transformers":
        raise CompileError(f"its {where} has a {kind} step, which the recipe does not implement")
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise CompileError(f"its {where} names {path}, which is outside the model's folder")
    return Step(kind.rpartition(".")[2], path)
