"""A bundle on disk: a folder with the manifest, an ONNX graph for each task, and the weights."""

import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from gapcast.bundle.manifest import FORMAT, Manifest
from gapcast.bundle.migration import migrate
from gapcast.bundle.signature import Task
from gapcast.errors import BundleError, InputError, UnknownModelError, explain, listing, quote

GENERAL = "general"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
PREVIOUS = ".previous"
"""The folder inside a bundle's that has the one which it replaced. No server looks there."""


def graph_name(task: Task) -> str:
    return f"{task}.onnx"


_OWN_FILES = [MANIFEST, WEIGHTS, *map(graph_name, get_args(Task))]


@dataclass(frozen=True)
class Bundle:
    """A bundle in memory: the very bytes that were checked against the manifest."""

    name: str
    manifest: Manifest
    files: dict[str, bytes]
    version: str = "draft"

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        name = bundle_name(folder)
        try:
            text = _read_inside(folder, MANIFEST)
            manifest = _parse_manifest(text)
            listed = [*map(graph_name, manifest.tasks), *[WEIGHTS] * (WEIGHTS in manifest.files)]
            contents = {file: _read_inside(folder, file) for file in listed}
        except (OSError, ValueError, RecursionError) as error:
            raise BundleError(f"bundle {quote(name)} cannot be read: {error}") from None
        for file, content in {**contents, MANIFEST: _unsigned(text)}.items():
            if _digest(content) != manifest.files.get(file):
                raise BundleError(f"bundle {quote(name)}: {file} is truncated or altered")
        return cls(name, manifest, contents, _digest(text)[:12])

    def write(self, folder: Path, *, keep_previous: bool = False) -> None:
        hashes = {file: _digest(content) for file, content in sorted(self.files.items())}
        manifest = self.manifest.model_copy(update={"files": hashes})
        own = _digest(_unsigned(manifest.model_dump_json().encode()))
        manifest = manifest.model_copy(update={"files": {**hashes, MANIFEST: own}})
        _swap_in(folder, {**self.files, MANIFEST: manifest.model_dump_json().encode()}, keep_previous)


def restore(folder: Path) -> Bundle:
    """Swaps a bundle with the one that it replaced."""
    if not is_bundle(folder / PREVIOUS):
        raise InputError(f"{folder} keeps no earlier bundle; train --overwrite leaves one there")
    bundle = Bundle.read(folder / PREVIOUS)
    _swap_in(folder, {**bundle.files, MANIFEST: _read_inside(folder / PREVIOUS, MANIFEST)}, keep_previous=True)
    return bundle


def _swap_in(folder: Path, contents: dict[str, bytes], keep_previous: bool) -> None:
    """Writes beside the folder and then renames, so that a failure leaves an earlier bundle whole."""
    folder = folder.resolve()

    def own_files(inside: str, _: list[str]) -> list[str]:
        return [*_OWN_FILES, PREVIOUS] if Path(inside) == folder else []

    def users_files(_: str, names: list[str]) -> set[str]:
        return set(names) - set(_OWN_FILES)

    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        if folder.exists():  # what users keep in a bundle's folder stays there
            shutil.copytree(folder, new, symlinks=True, ignore=own_files)
        if keep_previous and is_bundle(folder):
            shutil.copytree(folder, new / PREVIOUS, ignore=users_files)
        new.mkdir(exist_ok=True)
        for file, content in contents.items():
            (new / file).write_bytes(content)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def check_target(folder: Path, overwrite: bool) -> None:
    """Refuses, before any training, a place that a bundle should not or cannot be written to."""
    if is_bundle(folder):
        if not overwrite:
            raise InputError(f"{folder} already holds a bundle; --overwrite replaces it")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a bundle; choose a new or empty folder for --out")
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder.resolve().parent).close()


def bundle_name(folder: Path) -> str:
    """The folder's name as given: a link called `current` is not served under its target's."""
    return Path(os.path.normpath(folder.absolute())).name


def is_bundle(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def shipped_folder() -> Path:
    return Path(str(files("gapcast.models") / "pretrained"))


def bundles_in(folder: Path) -> list[Path]:
    """The folder itself if it is a bundle, or else the bundles directly inside it."""
    if is_bundle(folder):
        return [folder]
    return sorted(child for child in folder.glob("[!.]*") if is_bundle(child))


def general_bundle(task: Task) -> "Bundle":
    return Bundle.read(shipped_folder() / name_for_task(GENERAL, task))


def name_for_task(name: str, task: Task | None) -> str:
    """`general` stands for the general model of the task."""
    return f"{GENERAL}-{task}" if name == GENERAL and task else name


def find_bundle(model: str | Path, task: Task | None = None) -> Path:
    """A bundle's path, or a shipped model's name."""
    if is_bundle(Path(model)):
        return Path(model)
    shipped = {folder.name: folder for folder in bundles_in(shipped_folder())}
    if (name := name_for_task(str(model), task)) not in shipped:
        raise UnknownModelError(
            f"{quote(str(model), 200)} is neither a bundle's folder nor a shipped model ({listing(shipped)})"
        )
    return shipped[name]


def stamp_of(folder: Path) -> object:
    """Differs once the bundle's files have changed."""
    found = []
    for file in _OWN_FILES:
        with suppress(OSError):
            status = (folder / file).stat()
            found.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return found


def _read_inside(folder: Path, file: str) -> bytes:
    path = (folder / file).resolve(strict=True)
    if not (path.is_relative_to(folder.resolve()) and path.is_file()):
        raise ValueError(f"{file} is not a file inside its folder")
    return path.read_bytes()


def _unsigned(text: bytes) -> bytes:
    manifest = json.loads(text)
    manifest.get("files", {}).pop(MANIFEST, None)
    return json.dumps(manifest, sort_keys=True).encode()


def _parse_manifest(text: bytes) -> Manifest:
    fields = json.loads(text)
    match fields:
        case {"format": int(found)} if found > FORMAT:
            raise ValueError(f"its format is {found} and this gapcast reads up to {FORMAT}; upgrade gapcast")
    try:
        return Manifest.model_validate(migrate(fields))
    except ValidationError as error:
        raise ValueError(f"{MANIFEST}: {explain(error).detail}") from None
    except (AttributeError, KeyError, TypeError) as error:  # too damaged to migrate
        raise ValueError(f"{MANIFEST} is not a manifest: {error!r}") from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
