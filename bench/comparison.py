"""One measured figure of graven's beside a peer's, and the table that prints them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    what: str
    unit: str
    ours: float
    peer: str
    theirs: float
    higher_is_better: bool
    target: float | None = None
    """The least ratio that meets the goal, if the row has one."""

    @property
    def ratio(self) -> float:
        """Above 1, graven is ahead."""
        ahead, behind = (self.ours, self.theirs) if self.higher_is_better else (self.theirs, self.ours)
        if behind == 0:
            return 1.0 if ahead == 0 else float("inf")
        return ahead / behind

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.ratio >= self.target


def table(comparisons: list[Comparison]) -> str:
    """Markdown, so that the output can go into the docs as it is."""
    rows = [["What", "Unit", "graven", "Peer", "Theirs", "Ratio", "Target"], ["---"] * 7]
    for row in comparisons:
        target = "" if row.target is None else f"{row.target:g}{' (missed)' if row.missed else ''}"
        rows.append([row.what, row.unit, figure(row.ours), row.peer, figure(row.theirs), f"{row.ratio:.2f}", target])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
