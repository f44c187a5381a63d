"""A LoRA folder, which peft merges into the weights of its base model."""

from collections.abc import Mapping
from typing import Any

from torch import nn
from transformers.models.auto import modeling_auto as auto

from ..base.errors import CompileError
from . import ADAPTER, INSTALL_HINT

_CLASSES = {
    "CAUSAL_LM": auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "SEQ_2_SEQ_LM": auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    "SEQ_CLS": auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
    "TOKEN_CLS": auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES,
    "QUESTION_ANS": auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES,
}


def require_mergeable(settings: Mapping[str, Any]) -> None:
    if (kind := settings.get("peft_type")) != "LORA":
        raise CompileError(f"it has an adapter of the type {kind}, in {ADAPTER}, and only LoRA is merged")
    if settings.get("alora_invocation_tokens"):
        raise CompileError("its adapter acts only after alora_invocation_tokens, so it cannot be merged")


def trained_class(settings: Mapping[str, Any], model_type: str) -> str | None:
    """An adapter may have given its base another head."""
    return _CLASSES.get(settings.get("task_type", ""), {}).get(model_type)


def brings(settings: Mapping[str, Any], weight: str) -> bool:
    """Whether the adapter has a whole copy of this weight."""
    return any(f".{module}." in f".{weight}" for module in settings.get("modules_to_save") or ())


def merged(base: Any, name: str, **where: Any) -> Any:
    try:
        from peft import PeftModel
    except ModuleNotFoundError as error:
        raise CompileError(f"{error.name} is missing; {INSTALL_HINT}") from None
    model: Any = PeftModel.from_pretrained(base, name, torch_device="cpu", strict_adapter_check="error", **where)
    _untie(model)
    return model.merge_and_unload(safe_merge=True)


def _untie(model: nn.Module) -> None:
    """What is merged into a table must not reach the head that is tied to it. The file stores equal weights once."""
    seen: set[int] = set()
    for module in model.modules():
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.data_ptr() in seen:
                setattr(module, name, nn.Parameter(weight.detach().clone()))
            seen.add(weight.data_ptr())
