"""Models that write text: language models, text-to-text models and speech models."""
