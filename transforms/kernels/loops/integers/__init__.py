"""The loops of layers on integers."""
