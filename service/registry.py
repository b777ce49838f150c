"""The models that are served, by name, kept in step with their folders."""

import os
from collections.abc import Iterator
from contextlib import suppress
from logging import ERROR, INFO, WARNING
from pathlib import Path

from gapcast.bundle.signature import Task
from gapcast.bundle.storage import GENERAL, bundle_name, bundles_in, name_for_task, shipped_folder, stamp_of
from gapcast.errors import GapcastError, InputError, UnavailableError, UnknownModelError, listing, quote
from gapcast.inference.predictor import Predictor
from gapcast.service.logs import log
from gapcast.service.settings import Settings


class Registry:
    """`refresh` swaps in a new dictionary, so a request needs no lock and keeps the predictor that it chose."""

    def __init__(self, settings: Settings, *, strict: bool) -> None:
        """With `strict`, anything that cannot be served is an error: there is no older version to fall back on."""
        self._settings, self._is_strict = settings, strict
        self._folders = list(map(Path, settings.models.split(os.pathsep))) if settings.models else [shipped_folder()]
        for folder in self._folders if strict else []:
            if not bundles_in(folder):
                raise InputError(f"{folder} is neither a bundle nor a folder of bundles")
        self._bundles: dict[Path, list[Path]] = {}
        """What each folder held when it was last there."""
        self._stamps: dict[str, object] = {}
        self._by_name: dict[str, Predictor] = {}
        self.refused: frozenset[str] = frozenset()
        self.missing: frozenset[Path] = frozenset()
        """Served folders that have vanished, as an unmounted volume does. Their models stay."""
        self.refresh()
        self._is_strict = False

    def __iter__(self) -> Iterator[Predictor]:
        return iter(self._by_name.values())

    def named(self, name: str) -> Predictor:
        if (predictor := self._by_name.get(name)) is None:
            if name in self.refused:
                raise UnavailableError(f"model {quote(name)} cannot be served; the server's log says why")
            raise UnknownModelError(f"model: expected one of {listing(self._by_name)}, found {quote(name)}")
        return predictor

    def choose(self, name: str | None, task: Task) -> Predictor:
        """The model of that name, or else the only one for the task; among the shipped ones, the general one."""
        if name is not None:
            return self.named(name if name in self._by_name else name_for_task(name, task))
        if not self._settings.models and (general := self._by_name.get(name_for_task(GENERAL, task))):
            return general
        able = [predictor for predictor in self if task in predictor.card.tasks]
        if not able:
            raise UnknownModelError(f"none of the models {listing(self._by_name)} serves /{task}")
        if len(able) > 1:
            detail = f"model: expected one of {listing(each.name for each in able)}, found none"
            raise InputError(detail, "model_required")
        return able[0]

    def refresh(self) -> None:
        """Loads what has changed on disk. A model is dropped once it has been gone twice, so a swap never drops it."""
        found = self._find()
        stranded = {bundle_name(each) for folder in self.missing for each in self._bundles.get(folder, [])}
        for name in self._stamps.keys() - found.keys() - stranded:
            if self._stamps[name] is None:
                del self._stamps[name]
                self._by_name = {other: each for other, each in self._by_name.items() if other != name}
                self.refused -= {name}
                log(INFO, "model removed", model=name)
            else:
                self._stamps[name] = None
        for name, paths in found.items():
            if self._stamps.get(name) != (stamp := _stamp(paths)):
                self._stamps[name] = stamp
                self._reload(name, paths)

    def _reload(self, name: str, paths: list[Path]) -> None:
        try:
            predictor = self._open(paths)
        except GapcastError as error:
            if self._is_strict:
                raise
            self.refused |= {name}
            log(ERROR, error.detail, model=name)
        else:
            self._by_name, self.refused = {**self._by_name, name: predictor}, self.refused - {name}
            log(INFO, "model loaded", model=name, version=predictor.version, device=predictor.engine.device)
            if predictor.fallback:
                log(WARNING, f"on the CPU, since the GPU failed: {predictor.fallback}", model=name)

    def _find(self) -> dict[str, list[Path]]:
        missing = frozenset(folder for folder in self._folders if not os.access(folder, os.R_OK | os.X_OK))
        for folder in missing ^ self.missing:
            is_gone = folder in missing
            message = "a served folder is gone; its models are served on" if is_gone else "a served folder is back"
            log(ERROR if is_gone else INFO, message, folder=str(folder))
        self.missing = missing
        present = {folder: bundles_in(folder) for folder in self._folders if folder not in missing}
        self._bundles |= {folder: bundles for folder, bundles in present.items() if bundles}

        found: dict[str, list[Path]] = {}
        for bundle in (each for bundles in present.values() for each in bundles):
            with suppress(FileNotFoundError):  # swapped away just now
                if not any(map(bundle.samefile, found.get(bundle_name(bundle), []))):
                    found.setdefault(bundle_name(bundle), []).append(bundle)
        return found

    def _open(self, paths: list[Path]) -> Predictor:
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} would be served under one name; rename a folder")
        predictor = Predictor.open(paths[0], self._settings.device, self._settings.engine)
        predictor.warm()
        return predictor


def _stamp(paths: list[Path]) -> object:
    return stamp_of(paths[0]), paths[1:]
