"""Timing and tables."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def race(
    jobs: Mapping[str, Callable[[], object]], rounds: int = 15, batch: float = 0.02
) -> dict[str, float]:
    """Return each job's best CPU seconds a call, all threads counted. The jobs take turns."""

    def cost(job: Callable[[], object], calls: int) -> float:
        began = time.process_time()
        for _ in range(calls):
            job()
        return (time.process_time() - began) / calls

    for job in jobs.values():
        cost(job, 3)  # first calls are slow, and would make every batch too short
    calls = {name: max(1, int(batch / max(cost(job, 3), 1e-6))) for name, job in jobs.items()}
    runs = [{name: cost(job, calls[name]) for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min(run[name] for run in runs) for name in jobs}


def document(body: str, *subtrees: str) -> str:
    """Wrap one node's XML into a tree file."""
    return (
        '<root BTCPP_format="4" main_tree_to_execute="Main">'
        f'<BehaviorTree ID="Main">{body}</BehaviorTree>{"".join(subtrees)}</root>'
    )


def percentile(values: Iterable[float], share: float) -> float:
    """Return the value that this share of the values does not exceed."""
    ordered = sorted(values)
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, with numbers to three figures."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"
        return "" if value is None else str(value)

    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
