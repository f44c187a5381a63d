"""RNN, GRU and LSTM layers: one product for all steps' inputs, and then the cell step by step.

The steps are a loop round one delegate call, so compile time and file size do not grow with their number.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import linear

from ...base.errors import require
from .table import expands

_STEPS_PER_ITERATION, _SMALL_CELL = 4, 1 << 18
"""With up to this many hidden weights, a step takes little longer than the loop's own instructions do."""

State = list[Tensor]
"""What a step passes to the next. The first is also its output. Each has an axis of steps, to save reshapes."""
Cell = Callable[[Tensor, Tensor, State], State]
"""Takes the products with the input and with the last output, and the state."""


def _lstm_cell(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    gates = from_input + from_hidden
    admit, forget, _, show = gates.sigmoid().chunk(4, -1)  # one node, where three would cost more than the waste
    memory = forget * state[1] + admit * gates.chunk(4, -1)[2].tanh()
    return [show * memory.tanh(), memory]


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

    def in_turn(inputs: Tensor, state: State) -> tuple[Tensor, State]:
        outputs = []
        for from_input in inputs.split(1):
            output, *memory = cell(from_input, linear(state[0], hidden_weight, hidden_bias), state)
            output = linear(output, *projection) if projection else output  # pyright: ignore[reportArgumentType]
            state = [output, *memory]
            outputs.append(output)
        return torch.cat(outputs), state

    def iteration(*tensors: Tensor) -> list[Tensor]:
        outputs, state = in_turn(tensors[-1], list(tensors[:-1]))
        return [*state, outputs]

    def in_a_loop(inputs: Tensor, state: State, steps: int) -> tuple[Tensor, State]:
        *state, outputs = torch.ops.higher_order.scan(iteration, state, [inputs.unflatten(0, (-1, steps))], ())
        return outputs.flatten(0, 1), state

    count, inputs = x.shape[0], linear(x.flip(0) if backwards else x, input_weight, input_bias)
    steps = _STEPS_PER_ITERATION if hidden_weight.numel() <= _SMALL_CELL else 1
    if not isinstance(count, int):
        outputs, state = in_a_loop(inputs, state, 1)
    elif count <= steps:
        outputs, state = in_turn(inputs, state)
    else:
        whole = count - count % steps
        outputs, state = in_a_loop(inputs[:whole], state, steps)
        if whole < count:
            last, state = in_turn(inputs[whole:], state)
            outputs = torch.cat([outputs, last])
    return outputs.flip(0) if backwards else outputs, state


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
            own, state = weights[at * share : (at + 1) * share], [each[at : at + 1] for each in initial]
            output, state = _one_direction(cell, x, state, own, has_biases, backwards=direction == 1)
            outputs.append(output)
            finals.append(state)
        x = torch.cat(outputs, -1)
    return x.transpose(0, 1) if batch_first else x, *map(torch.cat, zip(*finals))


expands("lstm.input")(partial(_layers, _lstm_cell))
expands("gru.input")(partial(_layers, _gru_cell))
expands("rnn_tanh.input")(partial(_layers, lambda from_input, from_hidden, _: [(from_input + from_hidden).tanh()]))
expands("rnn_relu.input")(partial(_layers, lambda from_input, from_hidden, _: [(from_input + from_hidden).relu()]))
