"""A file in the place of a model, so that transformers' own pipelines cut up its inputs and read its outputs."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from transformers.modeling_outputs import CausalLMOutput


class StandIn(transformers.PreTrainedModel):
    def __init__(self, config: Any, logits: Callable[..., Any], main_input_name: str = "input_ids"):
        super().__init__(transformers.PreTrainedConfig())
        self.config, self.main_input_name, self._logits = config, main_input_name, logits
        self.anchor = torch.nn.Parameter(torch.zeros(()))  # transformers reads the device from a parameter

    def forward(self, **inputs: Any) -> Any:
        return CausalLMOutput(logits=self._logits(**inputs))
