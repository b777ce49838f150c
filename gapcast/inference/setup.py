"""What a bundle knows of a query's channels, looked up once for each set of names, levels and number of passes."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from gapcast.bundle.manifest import PASS_CLASSES, SHARES, Manifest
from gapcast.errors import listing
from gapcast.intervals import LEVELS, MAP_LEVEL, REACHES, Bands, normal_factor
from gapcast.series.arrays import Floats, Ints
from gapcast.series.names import match_channels
from gapcast.series.scaling import Scaler


class Setup:
    """Its arrays have an entry for each of the query's channels, in the query's order."""

    def __init__(self, manifest: Manifest, names: Sequence[str], passes: int, levels: Sequence[float]) -> None:
        self.manifest, self.signature = manifest, manifest.signature
        self.names = list(names)
        self.passes = passes if manifest.makes_passes else 0

        places = match_channels(manifest.channel_names or names, names)
        trained = [manifest.channels[place] for place in places] if manifest.channels else []
        self.columns: Ints = np.array(places) if trained else np.zeros(len(places), int)
        """Each channel's place among the model's. A model with none calibrates all alike."""
        is_whole = places == list(range(len(manifest.channels)))
        self.placement = None if is_whole or self.signature.channels == "apart" else self.columns
        """The same, where the graph does not take the query's channels as they stand."""

        def column(field: str, unknown: float) -> Floats:
            return np.array([getattr(channel, field) for channel in trained] or [unknown] * len(places), float)

        self.scaler = Scaler(column("center", 0), column("spread", 1))
        self.deviation = column("deviation", 1) / self.scaler.spread
        self.lowest, self.highest = column("lowest", -np.inf), column("highest", np.inf)

        calibration = manifest.calibration
        bands = calibration.impute[bisect_right(PASS_CLASSES, passes) - 1] if calibration.impute else None
        self.map_weight = bands.map_weight if bands else 0.0
        self.open_ends = bands.open_ends if bands else 1.0
        self.error_weight = 1.0 if bands else 0.0
        """The calibrated error's part in the uncertainty map. Calibration itself needs the passes' spread alone."""
        self.impute_factors = {each: self._factors(bands, each) for each in (*levels, MAP_LEVEL)}
        least = LEVELS[0] * manifest.guides_forecasts  # its narrow intervals are narrow already
        self.levels = tuple(dict.fromkeys((*levels, MAP_LEVEL)))
        self.forecast_factors = np.array(
            [self._factors(calibration.forecast, max(each, least)) for each in self.levels]
        )
        """Level × reach × channel."""
        self.normal_factors = np.array(list(map(normal_factor, self.levels)))[:, None, None, None]
        self.surprises = np.array(calibration.surprises)[self.columns] if calibration.surprises else None
        """Channel × share: the quantiles of a normal reading's surprise."""
        self.usual_surprise = 0 if self.surprises is None else self.surprises[:, SHARES.index(0.9)]
        if calibration.pass_surprises:
            self.usual_surprise = np.array(calibration.pass_surprises)[self.columns]

        self.notes: list[str] = []
        asked = {channel.name for channel in trained}
        if trained and (absent := [name for name in manifest.reading_names if name not in asked]):
            self.notes.append(f"These channels are not in the input, so they were never observed: {listing(absent)}.")
        if untrained := [channel.name for channel in trained if not channel.readings]:
            self.notes.append(
                f"Training never observed these channels, so their answers mean little: {listing(untrained)}."
            )

    def _factors(self, bands: Bands | None, level: float) -> Floats:
        """Reach × channel."""
        factors = bands.factors(level, self.columns) if bands else np.ones((len(REACHES), len(self.columns)))
        return factors.astype(np.float32)
