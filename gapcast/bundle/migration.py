"""Brings a manifest of an earlier format up to date as it is read. The files on disk stay as they are."""

from typing import Any

from gapcast.intervals import Bands

Fields = dict[str, Any]


def migrate(manifest: Fields) -> Fields:
    for format, bring_up in enumerate([_from_format_1, _from_format_2, _only_added_to, _only_added_to], 1):
        if manifest.get("format") == format:
            manifest = bring_up(manifest)
    return manifest


def _from_format_1(old: Fields) -> Fields:
    """Format 1 had no signature: it followed from the architecture and a flag, `general`.

    The graphs are spelled out here, since they must not change when the networks do.
    """
    new = {name: value for name, value in old.items() if name != "general"}
    task, is_general, is_uasa = old["task"], old["general"], old["architecture"] == "uasa"
    inputs = ["values", "mask", "present", *["hidden"] * is_uasa]
    graphs = {
        "impute": {
            "inputs": [*inputs, *["context"] * is_general],
            "outputs": ["value", "scale", "uncertainty", "distilled", "surprise"],
        },
        "classify": {"inputs": inputs, "outputs": ["logits"]},
        "forecast": {
            "inputs": [*inputs, "calendar", *["periods"] * is_general],
            "outputs": ["value", "below", "above", "existence"],
            "fixed_length": not is_general,
        },
    }
    source = "series" if is_general else "training"
    signature = {
        "graphs": {each: graphs[each] for each in (task, *["impute"] * is_uasa)},
        "channels": "apart" if is_general else "together",
        "scale": source,
        "periods": source,
        "floor": "training" if old["channels"] else "series",
        "clip": 8.0 if is_uasa else None,
        "cell_cost": 1.0 if is_uasa else 0.5,
    }
    calibration = dict(old["calibration"])
    # Nothing checked these factors for sense, and some made a band 60 deviations wide.
    calibration["impute"] = [Bands(**each).checked() for each in calibration["impute"]]
    calibration["forecast"] = calibration["forecast"] and Bands(**calibration["forecast"]).checked()
    return {**new, "format": 2, "signature": signature, "calibration": calibration}


def _from_format_2(old: Fields) -> Fields:
    """Format 2 knew one bound, the floor at 0. Its `probe` rescaled intervals on guides that had seen the answers."""
    signature = {"bounds" if name == "floor" else name: value for name, value in old["signature"].items()}
    channels = [
        {name: value for name, value in each.items() if name != "non_negative"}
        | {"floor": 0 if each["non_negative"] else None}
        for each in old["channels"]
    ]
    calibration = {name: value for name, value in old["calibration"].items() if name != "probe"}
    return {**old, "format": 3, "signature": signature, "channels": channels, "calibration": calibration}


def _only_added_to(old: Fields) -> Fields:
    """Format 4 adds known inputs and the inputs of a guided forecaster, and format 5 `trained_on`."""
    return {**old, "format": old["format"] + 1}
