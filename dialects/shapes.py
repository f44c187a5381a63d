"""Shape rules, shared by the builder, which infers results, and the verifiers, which check them."""

import operator
from collections.abc import Iterable, Sequence

from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from .sizes import Dim, Shape, Sym, differ, maximum, minimum, product
from .types import axis, is_tensor, shape


def expect(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


class RuntimeLimit(VerifyException):
    """A node makes sense, but the runtime would fail on it or get it wrong. A pattern that builds one declines."""


def limit(condition: object, message: str) -> None:
    if not condition:
        raise RuntimeLimit(message)


def agree(a: Sequence[Dim], b: Sequence[Dim]) -> bool:
    """Whether two shapes can be equal. Symbolic sizes have many spellings, so only a proven difference counts."""
    return a == b or (len(a) == len(b) and not any(map(differ, a, b)))


def compatible(a: Attribute, b: Attribute) -> bool:
    if a is b or a == b:
        return True
    same_element = is_tensor(a) and is_tensor(b) and getattr(a, "element_type") == getattr(b, "element_type")  # noqa: B009
    return same_element and agree(shape(a), shape(b))


def expect_results(op: Operation, types: Sequence[Attribute]) -> None:
    if len(op.results) != len(types):
        raise VerifyException(f"expected {len(types)} results, not {len(op.results)}")
    for result, type in zip(op.results, types):
        if not compatible(result.type, type):
            raise VerifyException(f"expected the result {type}, not {result.type}")


def expect_result(op: Operation, type: Attribute) -> None:
    expect_results(op, [type])


def replaced(dims: Sequence[Dim], at: int, *sizes: Dim) -> Shape:
    """A shape with one axis replaced by any number of others."""
    return (*dims[:at], *sizes, *dims[at + 1 :])


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def broadcast(*shapes: Sequence[Dim]) -> Shape:
    result: list[Dim] = [1] * max(map(len, shapes))
    for each in shapes:
        for i, dim in enumerate(each, len(result) - len(each)):
            if dim == 1 or dim == result[i]:
                continue
            if result[i] != 1 and differ(dim, result[i]):
                raise VerifyException(f"the shapes {' and '.join(str(list(s)) for s in shapes)} do not broadcast")
            if result[i] == 1 or not isinstance(dim, Sym):
                result[i] = dim
    return tuple(result)


def axes(dims: Dim | Iterable[Dim] | None, rank: int) -> tuple[int, ...]:
    """The sorted axes of a reduction. As in torch, none or an empty list means all."""
    named = [axis(dim, rank) for dim in ([dims] if isinstance(dims, int | Sym) else dims or range(rank))]
    expect(len(set(named)) == len(named), f"an axis is repeated in {named}")
    return tuple(sorted(named)) if rank else ()


def reduced(dims: Sequence[Dim], over: Sequence[int], keepdim: bool) -> Shape:
    return tuple(1 if i in over else dim for i, dim in enumerate(dims) if keepdim or i not in over)


def permuted(dims: Sequence[Dim], order: Sequence[int]) -> Shape:
    expect(sorted(order) == list(range(len(dims))), f"{list(order)} is not a permutation of {len(dims)} axes")
    return tuple(dims[i] for i in order)


def viewed(dims: Sequence[Dim], size: Sequence[Dim]) -> Shape:
    """`size` with its -1 worked out."""
    expect(list(size).count(-1) <= 1, "only one size can be inferred")
    if -1 in size:
        rest = product(dim for dim in size if dim != -1)
        expect(rest != 0, "a size cannot be inferred beside a zero")
        size = [product(dims) // rest if dim == -1 else dim for dim in size]
    if differ(product(size), product(dims)):
        raise VerifyException(f"{list(dims)} cannot be viewed as {list(size)}")
    return tuple(size)


def concatenated(shapes: Sequence[Shape], dim: int) -> Shape:
    expect(shapes and shapes[0], "there must be a tensor of rank 1 or more to join")
    for each in shapes:
        if len(each) != len(shapes[0]) or not agree(replaced(each, dim), replaced(shapes[0], dim)):
            raise VerifyException(f"{list(each)} cannot join {list(shapes[0])} along axis {dim}")
    return replaced(shapes[0], dim, sum((each[dim] for each in shapes), 0))


def slice_bounds(size: Dim, start: Dim | None, end: Dim | None) -> tuple[Dim, Dim]:
    """Python's slice bounds, counted from the front and clipped."""

    def clipped(index: Dim) -> Dim:
        return maximum(index + size, 0) if index < 0 else minimum(index, size)

    first = 0 if start is None else clipped(start)
    return first, size if end is None else maximum(clipped(end), first)


def chunked(dims: Shape, chunks: int, dim: int) -> list[Shape]:
    expect(chunks > 0 and dims, "chunks must be positive, and the rank too")
    dim = axis(dim, len(dims))
    size = operator.index(dims[dim])
    step = -(-size // chunks)
    sizes = [min(step, size - start) for start in range(0, size, step)] if size else [0] * chunks
    return [replaced(dims, dim, each) for each in sizes]


def matmul(a: Shape, b: Shape) -> Shape:
    expect(a and b, "a matrix product needs ranks of at least 1")
    if differ(a[-1], b[-2:][0]):
        raise VerifyException(f"{list(a)} cannot be multiplied by {list(b)}")
    return (*broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


def windows(size: Dim, kernel: int, stride: int, padding: int, dilation: int = 1) -> Dim:
    """How many windows fit along an axis that has `padding` in all."""
    return (size + padding - dilation * (kernel - 1) - 1) // stride + 1


def spread(size: Dim, kernel: int, stride: int, padding: int, dilation: int, extra: int) -> Dim:
    """The output size of a transposed convolution along one axis."""
    return (size - 1) * stride + dilation * (kernel - 1) + 1 + extra - padding


def per_axis(values: Sequence[int], count: int) -> tuple[int, ...]:
    """torch lets one number stand for all spatial axes."""
    expect(len(values) in (1, count), f"expected 1 or {count} numbers, not {list(values)}")
    return tuple(map(operator.index, values)) * (count // len(values))
