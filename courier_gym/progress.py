"""The progress of a long call, on standard error. A short call shows none."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator

FIRST_BAR_SECONDS, FIRST_LINE_SECONDS = 2.0, 10.0
_MOST_SECONDS_BETWEEN_LINES = 600
_showing = threading.Lock()  # of calls within calls, only the outermost shows


@contextlib.contextmanager
def progress_bar(label: str, own: Callable[[float], None] | None = None) -> Iterator[Callable[[float], None]]:
    """Yield the function that takes the share done: `own`, or else one whose share is shown.

    A thread shows it, so that there is a sign of life even while one episode takes minutes.
    """
    if own is not None or not _showing.acquire(blocking=False):
        yield own or (lambda share_done: None)
        return
    display = _Display(label)
    try:
        display.start()
        yield display.update
    finally:
        display.ended.set()
        _showing.release()
        if display.is_alive():
            display.join()


class _Display(threading.Thread):
    def __init__(self, label: str) -> None:
        super().__init__(daemon=True)
        self.ended = threading.Event()
        self._label, self._share, self._since, self._stream = label, 0.0, time.monotonic(), sys.stderr

    def update(self, share_done: float) -> None:
        self._share = share_done

    def run(self) -> None:
        if self._stream is None:
            return
        if not self._stream.isatty():
            self._write_lines()
        elif not self.ended.wait(FIRST_BAR_SECONDS):
            self._draw_bar()

    def _write_lines(self) -> None:
        """Ever further apart, so that an hour leaves a dozen lines in a log."""
        pause = FIRST_LINE_SECONDS
        while not self.ended.wait(pause):
            print(self._status(), file=self._stream, flush=True)
            pause = min(2 * pause, _MOST_SECONDS_BETWEEN_LINES)

    def _draw_bar(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        console = Console(file=self._stream)
        with Progress(
            *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
        ) as bar:
            task = bar.add_task(self._status(), total=1, completed=0)
            while not self.ended.wait(0.2):
                bar.update(task, completed=self._share, description=self._status())

    def _status(self) -> str:
        taken = datetime.timedelta(seconds=round(time.monotonic() - self._since))
        return f"{self._label}: {int(100 * self._share)}% after {taken}"
