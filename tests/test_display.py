"""What is printed, drawn and put on the page."""

import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest

import fastloss as fl
from fastloss.cli import main

pytest.importorskip("matplotlib")
HOSTILE = ["<script>alert(1)</script>", r"$\frac{$", "_hidden", "a\x1b[2Jb"]


def clicks(rng, rate=0.3, count=4000):
    logits = rng.standard_normal(count) + np.log(rate)
    return logits, rng.random(count) < fl.sigmoid(logits)


def drawn(result):
    """The axes by their titles, once Matplotlib has really drawn them."""
    figure = result.plot()
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return {axes.get_title(): axes for axes in figure.axes}


def test_a_binary_plot_shows_the_baseline_the_threshold_and_the_groups(rng):
    logits, clicked = clicks(rng)
    result = fl.evaluate_binary(
        logits, clicked, baseline=logits / 2, groups=np.arange(len(logits)) % 3, intervals=True
    )
    panels = drawn(result)
    assert list(panels) == [
        "ROC",
        "Precision and recall",
        "Reliability",
        "Model − baseline",
        "loss by group",
        "auc by group",
    ]
    curve, point = panels["ROC"].lines[:2]
    assert np.trapezoid(*curve.get_data()[::-1]) == pytest.approx(result.auc, abs=1e-3)
    assert point.get_xydata().tolist() == [[1 - result.specificity, result.recall]]
    steps = panels["Precision and recall"].lines[0]
    area = np.diff(steps.get_xdata()) @ steps.get_ydata()[1:]
    assert (steps.get_drawstyle(), area) == (
        "steps-pre",
        pytest.approx(result.average_precision, abs=5e-3),
    )
    bars = panels["loss by group"].collections[0].get_segments()
    assert tuple(bars[2][:, 0]) == result.by_group[1].difference("loss")[1:3]
    for axes in list(panels.values())[:3]:
        assert "baseline" in " ".join(axes.get_legend_handles_labels()[1])
        assert not axes.get_legend().get_window_extent().overlaps(axes.get_window_extent())


def test_rare_events_get_logarithmic_axes(rng):
    panels = drawn(fl.evaluate_binary(*clicks(rng, 0.003, 30_000)))
    assert panels["ROC"].get_xscale() == panels["Reliability"].get_yscale() == "log"


def test_the_confusion_matrix_has_names_and_the_true_class_in_rows():
    panels = drawn(fl.evaluate_labels(["cat", "dog", "dog", "dog"], ["cat", "cat", "dog", "dog"]))
    assert panels["Confusion"].images[0].get_array().tolist() == [[0.5, 0.5], [0, 1]]
    weakest = panels["Classes, weakest first"].get_yticklabels()
    assert [label.get_text() for label in weakest] == ["cat (2)", "dog (2)"]


ODD_RESULTS = {
    "one class": lambda: fl.evaluate_binary([1.0, 2.0], [1, 1]),
    "no positives": lambda: fl.evaluate_binary([-1.0, 2.0], [0, 0]),
    "only NaN": lambda: fl.evaluate_binary([np.nan, np.nan], [0, 1]),
    "raw scores": lambda: fl.evaluate_binary([10, 70, 30], [0, 1, 0], kind="scores"),
    "sure and wrong": lambda: fl.evaluate_binary(
        [0.0, 1.0], [1, 1], kind="probs", baseline=[0.5, 0.5]
    ),
    "equal errors": lambda: fl.evaluate_regression([1.5, 2.5], [1, 2], groups=["a", "b"]),
    "huge errors": lambda: fl.evaluate_regression([1e300, np.inf], [0, 0]),
    "equal models": lambda: fl.compare(4 * np.eye(3), 4 * np.eye(3), [0, 1, 2]),
    "1,000 of each": lambda: fl.evaluate_labels(
        np.arange(1000) // 2, np.arange(1000), groups=np.arange(1000), confusion=True
    ),
}


@pytest.mark.parametrize("name", ODD_RESULTS)
def test_odd_results_can_be_shown(name):
    result = ODD_RESULTS[name]()
    assert all(len(axes.get_yticks()) <= 21 for axes in drawn(result).values())
    assert "<h2>Figures</h2>" in result.to_html()


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_on_the_page_and_in_a_notebook():
    result = fl.evaluate_labels(HOSTILE, HOSTILE, groups=HOSTILE, confusion=True)
    page = Tags(result.to_html(HOSTILE[0], [("file", HOSTILE[0])]))
    for shown in (page, Tags(result._repr_html_())):
        assert "script" not in shown.tags
        assert all(name in shown.text for name in HOSTILE[:3])
        assert "\x1b" not in shown.text + str(result)
    assert page.sources
    for source in page.sources:
        kind, _, data = source.partition(",")
        picture = Tags(base64.b64decode(data).decode())
        assert kind == "data:image/svg+xml;base64"
        assert "script" not in picture.tags
        assert all(name in picture.text for name in HOSTILE[:3])


def test_the_words_claim_no_more_than_the_intervals(rng):
    logits, clicked = clicks(rng)
    noise, other_noise = rng.standard_normal((2, len(logits)))

    def sentences(model, baseline, **options):
        page = fl.evaluate_binary(model, clicked, baseline=baseline, **options).to_html()
        return re.findall(r"<li>(.*?)</li>", page)[:2]

    for model, baseline, words in [
        (logits, logits + noise, "is better"),
        (logits + noise, logits, "is worse"),
        (logits + noise, logits + other_noise, "do not show a difference"),
    ]:
        assert [words in each for each in sentences(model, baseline, intervals=True)] == [
            True,
            True,
        ]
    assert all("may be chance" in each for each in sentences(logits, logits + noise))


def test_what_is_printed_suits_the_job(rng):
    small = str(fl.evaluate(4 * np.eye(3), [0, 1, 1], classes=[0, 1, 2]))
    assert ("macro_f1" in small, "precision" in small, "perplexity" in small) == (True, True, False)
    large = fl.evaluate(np.zeros((4, 5000), np.float32), [0, 1, 2, 3], groups=[0, 0, 1, 1])
    assert [table.title for table in large.tables()] == ["Figures", "Groups"]
    assert "perplexity" in large.tables()[1].header
    assert "loss" not in str(fl.evaluate_binary([10, 70], [0, 1], kind="scores"))
    assert "pooled" in str(fl.evaluate_binary(rng.standard_normal((4, 4)), np.eye(4)))


def test_the_command_line_shows_what_python_does(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logits, clicked = clicks(rng)
    np.savez("run.npz", new=logits, old=logits / 2, y=clicked)
    line = "evaluate run.npz:new :y --task binary --baseline :old --html page.html --plot plot.png"
    assert main(line.split()) == 0
    result = fl.evaluate_binary(logits, clicked, baseline=logits / 2)
    page = Tags((tmp_path / "page.html").read_text("utf-8"))
    assert "run.npz:new" in page.text
    assert page.sources == Tags(result.to_html()).sources
    assert (tmp_path / "plot.png").read_bytes() == result.plot()._repr_png_()
