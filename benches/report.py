"""Turns saved races into the tables and the plot of docs/benchmarks.md."""

import collections
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

Race = dict[str, Any]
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
    return race["results"]["limit"]["seconds"] / race["results"]["fastloss"]["seconds"]


def is_out_of_cache(race: Race) -> bool:
    """Below this, the limit's own call is most of its time."""
    return race["results"]["limit"]["seconds"] > 2e-5


def verdict(race: Race) -> str:
    if ratio(race) >= 2 or (is_out_of_cache(race) and share_of_limit(race) >= 0.85):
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
    overall = statistics.geometric_mean(map(ratio, races))
    met = sum(verdict(race) == "met" for race in races)
    slower = sum(ratio(race) < 1 for race in races)
    return (
        f"Geometric mean: {overall:.1f} times the fastest peer. Of {len(races)} cases, {met} meet "
        f"the goal. A peer is faster in {slower}, counting any that meet it at the memory limit."
    )


def table(races: list[Race]) -> str:
    return "\n".join([summary(races), "", HEADER, *map(row, races)])


def side_by_side_tables(saved: dict[str, Any]) -> dict[str, str]:
    """From pytest-benchmark's JSON: the drop-ins by size, and everything else by name."""
    drop_ins: dict[str, list[str]] = collections.defaultdict(list)
    others = ["| Benchmark | fastloss ms | Others, as multiples of that |", "|---|--:|---|"]
    for each in saved["benchmarks"]:
        info = each["extra_info"]
        ratios = info.pop("ratios")
        if each["name"].startswith("test_drop_in"):
            near_limit = ratios.get("limit", 0) > 0.5
            limit = f" ({ratios['limit']:.0%})" if near_limit else ""
            drop_ins[each["params"]["case"]].append(f"{ratios['original']:.3g}{limit}")
        elif not each["name"].startswith("test_against_numpy"):
            name = each["name"].removeprefix("test_").replace("\\xd7", "×")
            milliseconds = info.pop("ms")
            notes = ", ".join(f"{key} {value}" for key, value in (ratios | info).items())
            others.append(f"| {name} | {milliseconds:.3g} | {notes} |")
    header = ["| Elements | 10 | 1,000 | 30,000 | 10⁶ | 10⁷ |", "|---|--:|--:|--:|--:|--:|"]
    rows = [f"| {case} | {' | '.join(cells)} |" for case, cells in drop_ins.items()]
    return {"drop-ins": "\n".join(header + rows), "others": "\n".join(others)}


def draw_widths(races: list[Race], path: Path) -> None:
    figure = Figure((8, 4.5), dpi=110, layout="constrained")
    axes, shapes = figure.subplots(), [race["work"]["shape"] for race in races]
    for name in ("limit", "fastloss", "torch.compile", "JAX", "torch", "NumPy"):
        seconds = (
            min(r["seconds"] for n, r in race["results"].items() if n.split()[0] == name)
            for race in races
        )
        speeds = [
            4e-9 * rows * width / time for (rows, width), time in zip(shapes, seconds, strict=True)
        ]
        style = {"color": "gray", "linestyle": "--"} if name == "limit" else {"marker": "o"}
        axes.loglog([width for _, width in shapes], speeds, label=name, **style)
    axes.set(
        title="Cross-entropy of 2²⁴ float32 logits",
        xlabel="classes per row",
        ylabel="GB/s of logits",
    )
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    figure.savefig(path)


def main(results: Path, page: Path) -> None:
    """Replaces what stands between <!-- NAME --> and <!-- end --> with the table of NAME.json."""
    saved = {path.stem: json.loads(path.read_text()) for path in results.glob("*.json")}
    tables = side_by_side_tables(saved.pop("pytest")) if "pytest" in saved else {}
    tables |= {name: table(each["races"]) for name, each in saved.items()}
    text = page.read_text("utf-8")
    for name, content in tables.items():
        before, marker, rest = text.partition(f"<!-- {name} -->")
        if marker:
            text = f"{before}{marker}\n{content}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, "utf-8")
    if "widths" in saved:
        draw_widths(saved["widths"]["races"], page.with_name("widths.png"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
