"""Turns saved races into the tables and the plot of docs/benchmarks.md."""

import statistics
from typing import Any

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
    verdicts = [verdict(race) for race in races]
    return (
        f"Geometric mean: {overall:.1f} times the fastest peer. "
        f"Of {len(races)} cases, {verdicts.count('met')} meet the goal, {verdicts.count('short')} "
        f"are ahead but short of it, and {verdicts.count('**lost**')} are behind."
    )
