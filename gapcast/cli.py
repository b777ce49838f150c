"""The `gapcast` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from gapcast.errors import GapcastError, checked
from gapcast.service.settings import ServeOptions
from gapcast.tables.options import TableOptions

app = typer.Typer(
    help="Imputes, classifies and forecasts time series with gaps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class TaskName(StrEnum):
    IMPUTE = "impute"
    CLASSIFY = "classify"
    FORECAST = "forecast"


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar)


ModelName = Annotated[Path, typer.Argument(metavar="MODEL", help="A bundle's folder, or a shipped model's name.")]
Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table's file, a folder of Parquet files, or - for standard input.")
]
Labels = Annotated[Path | None, option("A file of labels and static columns, joined on the id.")]
Out = Annotated[
    Path | None, option("A .csv, .tsv, .xlsx, .parquet, .arrow or .jsonl file. Else CSV goes to standard output.")
]
Device = Annotated[str, option("auto, cpu, cuda or cuda:N.")]
Passes = Annotated[int, option("Masked passes, 2 to 64; 0 is the fast path.")]
Level = Annotated[float, option("The coverage of the intervals.")]
Horizon = Annotated[int | None, option("Steps ahead.")]
Kinds = Annotated[str | None, option("What channels are: kwh=counter,dir=angle,pump=state,x=number. Else inferred.")]
Bounds = Annotated[str | None, option("The least and the greatest answer: rh=0:100, or t=: for none. Else inferred.")]
Quantiles = Annotated[str | None, option("Adds a column for each, such as 0.1,0.5,0.9.")]
Holidays = Annotated[str | None, option("A public calendar to take as known inputs, such as DE or US-CA.")]
NonNegative = Annotated[str | None, option("Channels whose bounds are 0:.")]


def options_from(fields: type[BaseModel]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command an option for each of the model's fields, and passes those that were set as `**given`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    bool | None if field.annotation == bool | None else str | None, option(field.description or "")
                ],
            )
            for name, field in fields.model_fields.items()
        ]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            command(
                **{
                    name: value
                    for name, value in arguments.items()
                    if value is not None or name not in fields.model_fields
                }
            )

        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return run

    return decorate


@app.command()
@options_from(ServeOptions)
def serve(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="Bundles, or folders of them.")
    ] = None,
    **given: Any,
) -> None:
    """Serve bundles over HTTP; by default, the shipped ones. Each option is also a GAPCAST_ variable."""
    from gapcast.service.server import serve

    serve({**given, **({"models": os.pathsep.join(map(str, folders))} if folders else {})})


@app.command()
@options_from(TableOptions)
def train(
    task: Annotated[TaskName, typer.Argument(metavar="impute|classify|forecast")],
    data: Data,
    out: Annotated[Path, option("The folder to write the bundle to.")],
    window: Annotated[int | None, option("Steps that the model sees at once.")] = None,
    horizon: Horizon = None,
    model: Annotated[str | None, option("A new network of this kind: uasa, or for forecasts timeflies.")] = None,
    start: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="A model to fine-tune, such as general.")
    ] = None,
    minutes: Annotated[float, option("The most time to fit for. Ctrl-C keeps the best weights so far.")] = 10,
    seed: Annotated[int, option("Seeds the split, the weights and the batches.")] = 0,
    device: Device = "auto",
    config: Annotated[Path | None, option("A TOML file of sizes, loss weights and ablations.")] = None,
    kinds: Kinds = None,
    bounds: Bounds = None,
    non_negative: NonNegative = None,
    holidays: Holidays = None,
    labels: Labels = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a bundle that is there.")] = False,
    **given: Any,
) -> None:
    """Train a model on a file and write its bundle."""
    from gapcast.api.training import train

    sizes: dict[str, Any] = {
        "window": window,
        "horizon": horizon,
        "model": model,
        "minutes": minutes,
        "config": config,
    }
    train(
        task.value,
        data,
        out=out,
        start=start,
        seed=seed,
        device=device,
        kinds=kinds,
        bounds=bounds,
        non_negative=non_negative,
        holidays=holidays,
        labels=labels,
        overwrite=overwrite,
        **sizes,
        **given,
    )


@app.command()
@options_from(TableOptions)
def evaluate(
    model: ModelName,
    data: Data,
    since: Annotated[
        str | None, option("Score from this stamp on; earlier rows are only a forecast's history.")
    ] = None,
    passes: Passes = 10,
    level: Level = 0.9,
    horizon: Horizon = None,
    kinds: Kinds = None,
    bounds: Bounds = None,
    non_negative: NonNegative = None,
    holidays: Holidays = None,
    labels: Labels = None,
    device: Device = "auto",
    report: Annotated[Path | None, option("Also write a report, with pictures, to this HTML file.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **given: Any,
) -> None:
    """Score a model on a file, beside the simple baseline."""
    from gapcast.commands.evaluate import run
    from gapcast.commands.inputs import Inputs

    run(
        Inputs(model, data, labels, device, checked(TableOptions, **given)),
        since,
        json,
        report,
        passes=passes,
        level=level,
        horizon=horizon,
        kinds=kinds,
        bounds=bounds,
        non_negative=non_negative,
        holidays=holidays,
    )


@app.command()
@options_from(TableOptions)
def impute(
    model: ModelName,
    data: Data,
    out: Out = None,
    passes: Passes = 10,
    level: Level = 0.9,
    quantiles: Quantiles = None,
    max_gap: Annotated[int | None, option("Gaps of more steps than this stay empty.")] = None,
    anomalies: Annotated[bool, typer.Option("--anomalies", help="Score each reading, and name faults.")] = False,
    kinds: Kinds = None,
    bounds: Bounds = None,
    non_negative: NonNegative = None,
    holidays: Holidays = None,
    labels: Labels = None,
    device: Device = "auto",
    **given: Any,
) -> None:
    """Fill a file's gaps."""
    _batch(
        "impute",
        (model, data, labels, device),
        given,
        out,
        passes=passes,
        level=level,
        quantiles=quantiles,
        max_gap=max_gap,
        anomalies=anomalies,
        kinds=kinds,
        bounds=bounds,
        non_negative=non_negative,
        holidays=holidays,
    )


@app.command()
@options_from(TableOptions)
def classify(
    model: ModelName,
    data: Data,
    out: Out = None,
    passes: Passes = 10,
    labels: Labels = None,
    device: Device = "auto",
    **given: Any,
) -> None:
    """Give each series of a file its class probabilities."""
    _batch("classify", (model, data, labels, device), given, out, passes=passes)


@app.command()
@options_from(TableOptions)
def forecast(
    model: ModelName,
    data: Data,
    out: Out = None,
    horizon: Horizon = None,
    now: Annotated[
        str | None, option("The stamp to forecast from, or 'each'; by default the file's latest date.")
    ] = None,
    future: Annotated[Path | None, option("A file of the --known inputs for the steps ahead.")] = None,
    passes: Passes = 10,
    level: Level = 0.9,
    quantiles: Quantiles = None,
    kinds: Kinds = None,
    bounds: Bounds = None,
    non_negative: NonNegative = None,
    holidays: Holidays = None,
    labels: Labels = None,
    device: Device = "auto",
    **given: Any,
) -> None:
    """Forecast each series of a file, and whether its readings will arrive."""
    _batch(
        "forecast",
        (model, data, labels, device),
        given,
        out,
        future=future,
        now=now,
        quantiles=quantiles,
        passes=passes,
        level=level,
        horizon=horizon,
        kinds=kinds,
        bounds=bounds,
        non_negative=non_negative,
        holidays=holidays,
    )


def _batch(
    task: Any,
    inputs: tuple[Path, Path, Path | None, str],
    table: dict[str, Any],
    out: Path | None,
    future: Path | None = None,
    **options: Any,
) -> None:
    from gapcast.commands.batch import run
    from gapcast.commands.inputs import Inputs

    run(task, Inputs(*inputs, checked(TableOptions, **table), future), out, **options)


def main() -> None:
    try:
        app()
    except (GapcastError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        print(f"error: {f'{error.filename}: {error.strerror}' if named else error}", file=sys.stderr)  # type: ignore[union-attr]
        sys.exit(2)
