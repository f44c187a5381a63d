"""How each value of a kernel stands in its C: as a variable, or as part of its user's expression."""

from xdsl.dialects import arith, vector
from xdsl.ir import Operation, SSAValue

from .printer_formulas import ATOM, LOOSE
from .printer_words import C_TYPES, Names, kind_of, number_of

_LONGEST_EXPRESSION = 72
_CONTRACTING = (arith.AddfOp, arith.SubfOp, arith.NegfOp)
"""C may fuse a product with a sum in the same expression, also through a negation."""


def constant_in(value: SSAValue) -> int | float | None:
    """The number in all lanes of a vector, if it is known."""
    owner = value.owner
    owner = owner.source.owner if isinstance(owner, vector.BroadcastOp) else owner
    return number_of(owner) if isinstance(owner, arith.ConstantOp) else None


def lane_in(value: SSAValue) -> tuple[SSAValue, int] | None:
    """The vector and the lane of it that fills this one."""
    owner = value.owner
    if isinstance(owner, vector.BroadcastOp) and isinstance(extract := owner.source.owner, vector.ExtractOp):
        return extract.vector, extract.static_position.get_values()[0]
    return None


class Values:
    """The statements so far, and the text of each value."""

    def __init__(self, lanes: int):
        self.lanes = lanes
        self.lines: list[str] = []
        self.indent = ""
        self.names = Names()
        self.texts: dict[SSAValue, tuple[str, int]] = {}
        """With how tightly each binds."""
        self.waiting: dict[SSAValue, None] = {}
        """Values that the next statement must take in, or else be preceded by."""
        self.held: set[SSAValue] = set()
        """Values with a variable that may be assigned to."""
        self.kinds: dict[int, str] = {}

    def kind(self, value: SSAValue) -> str:
        type = value.type
        if (kind := self.kinds.get(id(type))) is None:  # to hash a type takes longer than to print an op
            kind = self.kinds[id(type)] = kind_of(type, self.lanes)
        return kind

    def text(self, value: SSAValue, needs: int = LOOSE) -> str:
        self.waiting.pop(value, None)
        text, binds = self.texts[value]
        return text if binds >= needs else f"({text})"

    def simple(self, value: SSAValue) -> str:
        """For a place that is repeated or evaluated later. A value with several uses is fit for that already."""
        text = self.text(value)
        if text.isidentifier() or not value.has_one_use() or isinstance(value.owner, arith.ConstantOp):
            return text
        self.hold(value, name := self.declare(value, "n" if self.kind(value) == "index" else "t", text))
        return name

    def define(self, value: SSAValue, text: str, binds: int) -> None:
        is_index = self.kind(value) == "index"
        if (use := value.first_use) is None:
            return
        contracts = isinstance(value.owner, arith.MulfOp) and isinstance(use.operation, _CONTRACTING)
        if not value.has_one_use() or contracts or len(text) > _LONGEST_EXPRESSION:
            self.hold(value, self.declare(value, "at" if is_index else "t", text))
            return
        self.texts[value] = text, binds
        # An index can go anywhere, unless it holds a load, or a division that C might not move out of a loop again.
        if not is_index or "[" in text or "index_quotient" in text:
            self.waiting[value] = None

    def new_name(self, value: SSAValue, role: str) -> str:
        name = self.names.fresh(value.name_hint or role)
        self.texts[value] = name, ATOM
        return name

    def declare(self, like: SSAValue, role: str, text: str) -> str:
        name = self.names.fresh(like.name_hint or role)
        self.statement(f"{C_TYPES[self.kind(like)]} {name} = {text};")
        return name

    def hold(self, value: SSAValue, variable: str) -> None:
        self.texts[value] = variable, ATOM
        self.held.add(value)

    def is_free_after(self, value: SSAValue, user: Operation) -> bool:
        """Whether the value has a variable that its user may overwrite."""
        if value not in self.held or not value.has_one_use() or self.kind(value)[0] != "v":
            return False
        owner = value.owner
        return user.parent is (owner.parent if isinstance(owner, Operation) else owner)

    def variable(self, first: SSAValue, user: Operation, like: SSAValue) -> str:
        """One that starts as `first`, and that `user` may change."""
        text = self.text(first)
        return text if self.is_free_after(first, user) else self.declare(like, "acc", text)

    def accumulate(self, op: Operation, addend: SSAValue, text: str) -> None:
        """In the addend's own variable, if nothing else needs that."""
        if self.is_free_after(addend, op):
            self.statement(f"{self.text(addend)} = {text};")
            self.hold(op.results[0], self.text(addend))
        else:
            self.hold(op.results[0], self.declare(op.results[0], "sum", text))

    def statement(self, text: str) -> None:
        if self.waiting:
            self.flush()
        self.lines.append(self.indent + text)

    def flush(self) -> None:
        waiting, self.waiting = self.waiting, {}
        for value in waiting:
            self.hold(value, self.declare(value, "t", self.texts[value][0]))
