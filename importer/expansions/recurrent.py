"""RNN, GRU and LSTM layers: one product for all steps' inputs, and then the cell step by step.

The steps are a loop round one delegate call, so the cell is compiled and packed once. Only a few are unrolled.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import linear

from ...dialects.errors import require
from .table import expands

_MOST_UNROLLED = 16

State = list[Tensor]
"""What a step passes to the next. The first entry is also its output."""
Cell = Callable[[Tensor, Tensor, State], State]
"""Takes the products with the input and with the last output, and the state."""


def _lstm_cell(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    admit, forget, candidate, show = (from_input + from_hidden).chunk(4, -1)
    memory = forget.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
    return [show.sigmoid() * memory.tanh(), memory]


def _gru_cell(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    width = state[0].shape[-1]
    reset, keep = (from_input[..., : 2 * width] + from_hidden[..., : 2 * width]).sigmoid().chunk(2, -1)
    candidate = (from_input[..., 2 * width :] + reset * from_hidden[..., 2 * width :]).tanh()
    return [(state[0] - candidate) * keep + candidate]


def _one_direction(
    cell: Cell, x: Tensor, state: State, weights: Sequence[Tensor], has_biases: bool, backwards: bool
) -> tuple[Tensor, State]:
    input_weight, hidden_weight, *rest = weights
    input_bias, hidden_bias, *projection = rest if has_biases else [None, None, *rest]

    def step(*tensors: Tensor) -> list[Tensor]:
        *state, from_input = tensors
        output, *memory = cell(from_input, linear(state[0], hidden_weight, hidden_bias), state)
        output = linear(output, *projection) if projection else output  # pyright: ignore[reportArgumentType]
        return [output, *memory, output]

    count = x.shape[0]
    if not isinstance(count, int) or count > _MOST_UNROLLED:
        inputs = linear(x.flip(0) if backwards else x, input_weight, input_bias)
        *state, outputs = torch.ops.higher_order.scan(step, state, [inputs], ())
        return outputs.flip(0) if backwards else outputs, state
    inputs, rows = linear(x, input_weight, input_bias), {}
    for at in reversed(range(count)) if backwards else range(count):
        *state, rows[at] = step(*state, inputs[at])
    return torch.stack([rows[at] for at in range(count)]), state


def _layers(
    cell: Cell,
    x: Tensor,
    initial: Tensor | Sequence[Tensor],
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, ...]:
    require(not (train and dropout and layers > 1), "the model is in training mode; call model.eval() before exporting")
    initial, directions = [initial] if isinstance(initial, Tensor) else initial, 1 + bidirectional
    share, finals = len(weights) // (layers * directions), []
    x = x.transpose(0, 1) if batch_first else x
    for layer in range(layers):
        outputs = []
        for direction in range(directions):
            at = layer * directions + direction
            own, state = weights[at * share : (at + 1) * share], [each[at] for each in initial]
            output, state = _one_direction(cell, x, state, own, has_biases, backwards=direction == 1)
            outputs.append(output)
            finals.append(state)
        x = torch.cat(outputs, -1)
    return x.transpose(0, 1) if batch_first else x, *map(torch.stack, zip(*finals))


expands("lstm.input")(partial(_layers, _lstm_cell))
expands("gru.input")(partial(_layers, _gru_cell))
expands("rnn_tanh.input")(partial(_layers, lambda from_input, from_hidden, _: [(from_input + from_hidden).tanh()]))
expands("rnn_relu.input")(partial(_layers, lambda from_input, from_hidden, _: [(from_input + from_hidden).relu()]))
