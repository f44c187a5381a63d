"""What becomes of each setting that a model has saved for transformers' `generate`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from ..base.errors import CompileError

SUPPRESSING = {"suppress_tokens", "begin_suppress_tokens"}
SCORING = {
    *("repetition_penalty", "encoder_repetition_penalty", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size"),
    *("bad_words_ids", "sequence_bias", "min_length", "min_new_tokens", "exponential_decay_length_penalty"),
    *("forced_bos_token_id", "forced_eos_token_id", "remove_invalid_values", "renormalize_logits"),
    *("watermarking_config", "stop_strings", "max_time", "num_beams", *SUPPRESSING),
}
"""They change which token is picked or where the text ends, and `generate` has transformers apply them."""
OF_BEAMS = {"length_penalty", "early_stopping"}
TOKENS = {"bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"}
_LIMITS = {"max_length", "max_new_tokens"}
_DRAWING = {
    *("do_sample", "temperature", "top_k", "top_p", "top_h", "min_p", "typical_p", "epsilon_cutoff", "eta_cutoff"),
}
"""The caller says how tokens are drawn."""
_WITHOUT_EFFECT = {
    *("use_cache", "cache_implementation", "cache_config", "max_cache_len", "prefill_chunk_size", "low_memory"),
    *("compile_config", "disable_compile", "continuous_batching_config", "num_return_sequences"),
    *("output_attentions", "output_hidden_states", "output_scores", "output_logits", "return_dict_in_generate"),
    *("is_assistant", "num_assistant_tokens", "num_assistant_tokens_schedule", "assistant_confidence_threshold"),
    *("assistant_early_exit", "assistant_lookbehind", "target_lookbehind", "speculation_type", "use_mtp"),
    *("prompt_lookup_num_tokens", "max_matching_ngram_size", "transformers_version", "_from_model_config"),
}
"""On the text: they are about speed, or about what else is returned."""
_OFF_AT_ONE = {"repetition_penalty", "encoder_repetition_penalty", "guidance_scale", "num_beams", "num_beam_groups"}


def in_force(generation: Any) -> set[str]:
    """The settings that are not off. An entry that transformers does not declare has no effect there either."""
    values = {name: getattr(generation, name, None) for name in GenerationConfig().to_dict()}
    return {name for name, value in values.items() if not _is_off(name, value)}


def _is_off(name: str, value: object) -> bool:
    if value is None or name.endswith("_id"):
        return value is None
    return value == 1 if name in _OFF_AT_ONE else not value


def require_known(generation: Any) -> None:
    known = SCORING | OF_BEAMS | TOKENS | _LIMITS | _DRAWING | _WITHOUT_EFFECT
    if unknown := sorted(in_force(generation) - known):
        raise refusal(generation, unknown[0])


def refusal(generation: Any, name: str) -> CompileError:
    return CompileError(
        f"its settings for generating have {name}={getattr(generation, name)!r}, which the recipe does not implement; "
        "to do without, take it out of generation_config.json in a copy of the folder"
    )


def runner_notes(generation: Any, in_the_file: set[str]) -> list[str]:
    names = ", ".join(sorted(in_force(generation) & SCORING - in_the_file))
    return [f"`generate` applies the saved {names}; an app's own loop gets the logits before that"] * bool(names)


def eos_ids(generation: Any) -> list[int]:
    """Where no token ends a text, one that never comes: a runner would otherwise guess from the tokenizer."""
    ends = generation.eos_token_id
    return [ends] if isinstance(ends, int) else list(ends or [-1])


@dataclass(frozen=True)
class SavedSettings:
    """transformers loads settings that it declines to save, such as a temperature without `do_sample`."""

    generation: Any

    def save_pretrained(self, folder: str, /) -> None:
        settings = self.generation.to_diff_dict()
        Path(folder, "generation_config.json").write_text(json.dumps(settings, indent=2, sort_keys=True) + "\n")
