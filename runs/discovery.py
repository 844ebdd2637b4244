"""Finds the modules of a package, so that adding one needs no list to be edited."""

import importlib
import pkgutil
from typing import Any


def collect(package: str, attribute: str) -> list[Any]:
    """That attribute of each module in the package that defines it, in order of module name."""
    path = importlib.import_module(package).__path__
    values = []
    for listed in pkgutil.iter_modules(path):
        module = importlib.import_module(f"{package}.{listed.name}")
        if hasattr(module, attribute):
            values.append(getattr(module, attribute))
    return values
