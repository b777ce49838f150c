"""The models that are served, by name."""

import os
from collections.abc import Iterator
from pathlib import Path

from gapcast.errors import InputError, UnknownModelError, listing, quote
from gapcast.inference.bundle import bundle_name, bundles_in, shipped_folder
from gapcast.inference.manifest import Task
from gapcast.inference.predictor import Predictor


class Registry:
    def __init__(self, predictors: list[Predictor]) -> None:
        self._by_name = {predictor.name: predictor for predictor in predictors}

    @classmethod
    def load(cls, folders: str | None, device: str) -> "Registry":
        found: dict[str, Path] = {}
        for folder in map(Path, folders.split(os.pathsep)) if folders else [shipped_folder()]:
            if not (bundles := bundles_in(folder)):
                raise InputError(f"{folder} is neither a bundle nor a folder of bundles")
            for bundle in bundles:
                if not (other := found.setdefault(bundle_name(bundle), bundle)).samefile(bundle):
                    raise InputError(f"{other} and {bundle} would be served under one name; rename a folder")
        return cls([Predictor.open(bundle, device) for bundle in found.values()])

    def __iter__(self) -> Iterator[Predictor]:
        return iter(self._by_name.values())

    def named(self, name: str) -> Predictor:
        if name not in self._by_name:
            raise UnknownModelError(f"model: expected one of {listing(self._by_name)}, found {quote(name)}")
        return self._by_name[name]

    def choose(self, name: str | None, task: Task) -> Predictor:
        """The model of that name, or else the only one for the task."""
        if name is not None:
            return self.named(name)
        able = [predictor for predictor in self if task in predictor.card.tasks]
        if not able:
            raise UnknownModelError(f"none of the models {listing(self._by_name)} serves /{task}")
        if len(able) > 1:
            raise InputError(
                f"model: expected one of {listing(each.name for each in able)}, found none", "model_required"
            )
        return able[0]
