"""Turns saved races into the tables of docs/benchmarks.md."""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

Race = dict[str, Any]
JOB_FILES = tuple(
    f"benches/test_{name}" for name in ("evaluation", "training", "language", "sklearn", "thread")
)
HEADER = (
    "| Case | fastloss ms | Fastest peer | ms | Ratio | Of limit | Goal | NumPy ms "
    "| MB: ours, peer | Error: ours, peer |\n"
    "|---|--:|---|--:|--:|--:|---|--:|--:|--:|"
)


def fastest_peer(race: Race) -> tuple[str, dict[str, float]]:
    """However wrong its answer is."""
    peers = {name: r for name, r in race["results"].items() if name not in ("fastloss", "limit")}
    return min(peers.items(), key=lambda each: each[1]["seconds"])


def ratio(race: Race) -> float:
    return fastest_peer(race)[1]["seconds"] / race["results"]["fastloss"]["seconds"]


def share_of_limit(race: Race) -> float:
    """A peer that beats the bare loop shows that the limit is lower."""
    limit = min(race["results"]["limit"]["seconds"], fastest_peer(race)[1]["seconds"])
    return limit / race["results"]["fastloss"]["seconds"]


def is_out_of_cache(race: Race) -> bool:
    """Below this, the limit's own call is most of its time."""
    return race["results"]["limit"]["seconds"] > 2e-5


def is_a_large_batch(race: Race) -> bool:
    return race["results"]["fastloss"]["seconds"] >= 1e-4


def verdict(race: Race) -> str:
    if ratio(race) >= 3 or (is_out_of_cache(race) and share_of_limit(race) >= 0.85):
        return "met"
    return "short" if ratio(race) >= 1 else "**lost**"


def row(race: Race) -> str:
    results, (name, peer) = race["results"], fastest_peer(race)
    ours = results["fastloss"]
    cells = [
        race["case"],
        f"{ours['seconds'] * 1e3:.3g}",
        name,
        f"{peer['seconds'] * 1e3:.3g}",
        f"{ratio(race):.1f}",
        f"{share_of_limit(race):.0%}" if is_out_of_cache(race) else "",
        verdict(race),
        f"{results['NumPy']['seconds'] * 1e3:.3g}" if "NumPy" in results else "",
        f"{ours['memory'] / 1e6:.0f}, {peer['memory'] / 1e6:.0f}",
        f"{ours['error']:.0e}, {peer['error']:.0e}",
    ]
    return f"| {' | '.join(cells)} |"


def summary(races: list[Race]) -> str:
    parts = []
    for name, is_large in [("large batches", True), ("small calls", False)]:
        ratios = [ratio(race) for race in races if is_a_large_batch(race) == is_large]
        if ratios:
            parts.append(f"{statistics.geometric_mean(ratios):.1f} over {len(ratios)} {name}")
    met = sum(verdict(race) == "met" for race in races)
    return (
        f"Times the fastest peer: {' and '.join(parts)}; "
        f"{statistics.geometric_mean(map(ratio, races)):.1f} over all. {met} meet the goal."
    )


def brief_cells(race: Race) -> str:
    limit = f"{share_of_limit(race):.0%}" if is_out_of_cache(race) else ""
    times = f"{ratio(race):.1f} {fastest_peer(race)[0].removesuffix(' (THP)')}"
    return f"{race['results']['fastloss']['seconds'] * 1e3:.3g} | {times} | {limit}"


def brief_table(runs: dict[str, list[Race]], only_lost: bool = False) -> str:
    """The same cases on each instruction set."""
    lines = [f"- {name}. {summary(races)}" for name, races in runs.items()]
    rows = [
        f"| {same[0]['case']} | {' | '.join(map(brief_cells, same))} |"
        for same in zip(*runs.values(), strict=True)
        if not only_lost or min(map(ratio, same)) < 1
    ]
    header = "".join(f" {name} ms | Times the fastest peer | Of limit |" for name in runs)
    table = ["", f"| Case |{header}", "|---|" + "--:|---|--:|" * len(runs), *rows]
    return "\n".join(lines + (table if rows else []))


def jobs_table(saved: dict[str, Any]) -> str:
    """From pytest-benchmark's JSON, without what the races cover."""
    lines = ["| Job | ms | Others, as multiples of that |", "|---|--:|---|"]
    for each in saved["benchmarks"]:
        info = each["extra_info"]
        if each["fullname"].startswith(JOB_FILES):
            ratios, milliseconds = info.pop("ratios"), info.pop("ms")
            notes = ", ".join(f"{key} {value}" for key, value in (ratios | info).items())
            name = each["name"].removeprefix("test_").replace("[", ", ").removesuffix("]")
            time = f"{milliseconds:.3g}" if milliseconds < 999 else f"{milliseconds:,.0f}"
            lines.append(f"| {name} | {time} | {notes} |".replace("_", " "))
    return "\n".join(lines)


def main(results: Path, page: Path) -> None:
    """Replaces what stands between <!-- NAME --> and <!-- end -->."""
    saved = {path.stem: json.loads(path.read_text()) for path in results.glob("*.json")}
    tables = {"jobs": jobs_table(saved.pop("pytest"))} if "pytest" in saved else {}
    for suite in {name.removesuffix("-avx2") for name in saved}:
        names = {"Best set": suite, "AVX2": f"{suite}-avx2"}
        runs = {label: saved[name]["races"] for label, name in names.items() if name in saved}
        tables[suite] = brief_table(runs, only_lost=suite == "sweep")
    text = page.read_text("utf-8")
    for name, content in tables.items():
        before, marker, rest = text.partition(f"<!-- {name} -->")
        if marker:
            text = f"{before}{marker}\n{content}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
