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
from pydantic.fields import FieldInfo

from gapcast.errors import GapcastError
from gapcast.inference.options import Options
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

_OF_CHANNELS = ("kinds", "bounds", "non_negative", "holidays")
_OF_ESTIMATES = ("passes", "level", "quantiles", "samples", "seed", "totals", "below", "above", "fields", *_OF_CHANNELS)


def options_from(fields: type[BaseModel], *names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command an option for each of those fields, by default all, and passes the ones set in `**given`."""
    chosen = {name: fields.model_fields[name] for name in names or fields.model_fields}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_as_option(name, field))
            for name, field in chosen.items()
        ]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            command(**{name: value for name, value in arguments.items() if value is not None or name not in chosen})

        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return run

    return decorate


def _as_option(name: str, field: FieldInfo) -> Any:
    """Values stay text, for the field's own validator to read."""
    if field.annotation is bool:
        return Annotated[bool | None, typer.Option(f"--{name.replace('_', '-')}", help=field.description)]
    help = field.description or ""
    if type(field.default) in (int, float):
        help += f" [default: {field.default}]"
    is_a_switch = field.annotation == bool | None
    return Annotated[bool | None if is_a_switch else str | None, option(help)]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from gapcast.version import VERSION

        print(f"gapcast {VERSION}")
        raise typer.Exit


@app.callback()
def before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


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
@options_from(Options, *_OF_CHANNELS)
def train(
    task: Annotated[TaskName, typer.Argument(metavar="impute|classify|forecast")],
    data: Data,
    out: Annotated[Path, option("The folder to write the bundle to.")],
    window: Annotated[int | None, option("Steps that the model sees at once.")] = None,
    horizon: Annotated[str | None, option("Steps ahead, or a time such as 2d.")] = None,
    model: Annotated[str | None, option("A new network of this kind: uasa, or for forecasts timeflies.")] = None,
    start: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="A model to fine-tune, such as general.")
    ] = None,
    minutes: Annotated[float, option("The most time to fit for. Ctrl-C keeps the best weights so far.")] = 10,
    seed: Annotated[int, option("Seeds the split, the weights and the batches.")] = 0,
    device: Device = "auto",
    config: Annotated[Path | None, option("A TOML file of sizes, loss weights and ablations.")] = None,
    labels: Labels = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a bundle that is there, unless it is clearly better.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace it even then.")] = False,
    **given: Any,
) -> None:
    """Train a model on a file and write its bundle."""
    from gapcast.api.training import train

    given |= {"window": window, "horizon": horizon, "model": model, "minutes": minutes, "config": config}
    train(
        task.value,
        data,
        out=out,
        start=start,
        seed=seed,
        device=device,
        labels=labels,
        overwrite=overwrite,
        force=force,
        **given,
    )


@app.command()
def restore(bundle: Annotated[Path, typer.Argument(metavar="DIR", help="A bundle's folder.")]) -> None:
    """Bring back the bundle that training last replaced. Run it again to undo that."""
    from gapcast.bundle.storage import restore

    print(f"{bundle} is now version {restore(bundle).version}", file=sys.stderr)


@app.command()
@options_from(TableOptions)
@options_from(Options, "passes", "level", "horizon", *_OF_CHANNELS)
def evaluate(
    model: ModelName,
    data: Data,
    since: Annotated[
        str | None, option("Score from this stamp on; earlier rows are only a forecast's history.")
    ] = None,
    include_trained: Annotated[
        bool, typer.Option("--include-trained", help="Also score the readings that the model was trained on.")
    ] = False,
    labels: Labels = None,
    device: Device = "auto",
    out: Annotated[Path | None, option("Also write the backtest's rows to this table.")] = None,
    report: Annotated[Path | None, option("Also write a report, with pictures, to this HTML file.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **given: Any,
) -> None:
    """Score a model on a file, beside simple baselines and the general model."""
    from gapcast.commands.evaluate import Outputs, run
    from gapcast.commands.inputs import Inputs

    run(Inputs.of(model, data, labels, device, given), Outputs(json, out, report), since, include_trained)


@app.command()
@options_from(TableOptions)
@options_from(Options, "max_gap", "anomalies", *_OF_ESTIMATES)
def impute(
    model: ModelName, data: Data, out: Out = None, labels: Labels = None, device: Device = "auto", **given: Any
) -> None:
    """Fill a file's gaps."""
    from gapcast.commands.batch import run
    from gapcast.commands.inputs import Inputs

    run("impute", Inputs.of(model, data, labels, device, given), out)


@app.command()
@options_from(TableOptions)
@options_from(Options, "passes", "explain", "fields")
def classify(
    model: ModelName, data: Data, out: Out = None, labels: Labels = None, device: Device = "auto", **given: Any
) -> None:
    """Give each series of a file its class probabilities."""
    from gapcast.commands.batch import run
    from gapcast.commands.inputs import Inputs

    run("classify", Inputs.of(model, data, labels, device, given), out)


@app.command()
@options_from(TableOptions)
@options_from(Options, "horizon", *_OF_ESTIMATES)
def forecast(
    model: ModelName,
    data: Data,
    out: Out = None,
    now: Annotated[
        str | None, option("The stamp to forecast from, or 'each'; by default the file's latest date.")
    ] = None,
    future: Annotated[Path | None, option("A file of the --known inputs for the steps ahead.")] = None,
    labels: Labels = None,
    device: Device = "auto",
    **given: Any,
) -> None:
    """Forecast each series of a file, and whether its readings will arrive."""
    from gapcast.commands.batch import run
    from gapcast.commands.inputs import Inputs

    run("forecast", Inputs.of(model, data, labels, device, given, future), out, now)


def main() -> None:
    try:
        app()
    except GapcastError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else error
        print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
