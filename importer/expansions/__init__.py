"""Ops that the dialect lacks, written in other torch ops. Importing a module here adds its ops to the table."""

from importlib import import_module
from pkgutil import iter_modules

for _each in iter_modules(__path__):
    import_module(f".{_each.name}", __name__)
