"""The path from which passes written for the first release import these names. New code uses `transforms.rewrite`."""

from .rewrite import *  # noqa: F403
