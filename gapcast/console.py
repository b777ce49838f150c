"""What people read on a terminal: progress, and scores."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from gapcast.bundle.manifest import Score


@contextmanager
def progress_bar(title: str, quiet: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Gives a function of the share done and a status. A log, which cannot redraw, gets a line each tenth."""
    if quiet or not sys.stderr.isatty():
        yield (lambda share, status: None) if quiet else _log_tenths(title)
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[status]}"))
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1, status="")
        yield lambda share, status: bar.update(task, completed=share, status=status)


def score_lines(title: str, scores: Mapping[str, Score], baseline: str) -> Iterator[str]:
    yield f"{title:<34}{'model':>9}  {baseline}"
    for name, score in scores.items():
        yield f"  {name:<32}{score.model:>9.4f}  {score.baseline:.4f}"


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    lines = [header, *([f"  {first}", *others] for first, *others in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *others in lines:
        yield "  ".join([first.ljust(max(widths[0], 32)), *map(str.rjust, others, widths[1:])]).rstrip()


def _log_tenths(title: str) -> Callable[[float, str], None]:
    shown = 0

    def show(share: float, status: str) -> None:
        nonlocal shown
        if int(10 * share) > shown and (shown or share < 1):
            shown = int(10 * share)
            print(f"{title} {share:.0%} {status}".rstrip(), file=sys.stderr)

    return show
