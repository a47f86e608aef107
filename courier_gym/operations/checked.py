"""What `check` returns, and how it reads."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from courier_gym.formatting import text_table
from courier_gym.operations.drift import CAUSES, SIGNALS, Change

_COLUMNS = {
    "orders": ("orders", "{:,}"),
    "demand_mae": ("demand MAE", "{:.2f}"),
    "mae": ("delivery-time MAE", "{:.2f}"),
    "coverage": ("promise kept", "{:.1%}"),
}


@dataclass(frozen=True)
class Checked:
    orders: int
    skipped: int
    days: int
    changes: list[Change]  # one for each signal that both logs have
    scores: dict[str, list[dict[str, Any]]]  # tables by "all", "zone", "hour" and "weather"
    cancellation: dict[str, float] | None
    fallbacks: int  # orders that got the simple delivery-time model
    lacking: dict[str, int]  # for each input, the orders for which it was missing or stale

    @property
    def drifted(self) -> list[str]:
        """The signals that have moved, causes before effects. Empty if the city still holds."""
        return [change.signal for change in self.changes if change.drifted]

    @property
    def verdict(self) -> str:
        moved = [change for change in self.changes if change.drifted]
        if not moved:
            return "No drift."
        named = [change for change in moved if change.signal in CAUSES] or moved
        parts = ("{} went from {} to {}".format(change.signal, *change.shown()) for change in named)
        return f"Refit: {'; '.join(parts)}."

    def as_json(self) -> dict[str, Any]:
        return {"drifted": self.drifted, "verdict": self.verdict, **dataclasses.asdict(self)}

    def __str__(self) -> str:
        lines = [f"Orders: {self.orders:,}. Skipped: {self.skipped:,}. Days: {self.days:,}."]
        if self.lacking:
            inputs = ", ".join(f"{name} ({count:,})" for name, count in self.lacking.items())
            lines.append(f"Missing or stale: {inputs}. Orders given the simple model: {self.fallbacks:,}.")
        if self.cancellation:
            risk = (
                "Cancellation risk: {expected:.1%} expected, {cancelled:.1%} seen, log loss {log_loss:.4f}."
            )
            lines.append(risk.format(**self.cancellation))
        if unchecked := [name for name in SIGNALS if name not in [change.signal for change in self.changes]]:
            lines.append(f"Not in both logs, so not checked: {', '.join(unchecked)}.")
        tables = [text_table([_shown(key, row) for row in rows]) for key, rows in self.scores.items()]
        changes = [
            dict(zip(("signal", "fitted log", "now"), (change.signal, *change.shown()), strict=True))
            | {"drift": "YES" if change.drifted else "no"}
            for change in self.changes
        ]
        return "\n\n".join(["\n".join(lines), *tables, text_table(changes), self.verdict])


def _shown(key: str, row: dict[str, Any]) -> dict[str, str]:
    cells = {
        title: "-" if row[name] is None else form.format(row[name])
        for name, (title, form) in _COLUMNS.items()
    }
    return {"" if key == "all" else key: str(row[key]), **cells}
