"""The command line on Parquet and CSV files, as people save them."""

from pathlib import Path

import numpy as np
import pytest
from test_cli import printed
from test_evaluation import assert_same_json

import fastloss as fl
from fastloss.cli import main

pytest.importorskip("duckdb")
pd = pytest.importorskip("pandas")
CLEAN = "score,clicked,country\n0.25,0,NO\n0.5,1,NA\n0.75,1,NO\n0.125,0,007\n0.625,0,NA\n"
LINE = "evaluate t.csv:score t.csv:clicked --task binary --probs --by t.csv:country --json"


@pytest.fixture(autouse=True)
def _in_small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastloss.cli._inputs.BATCH_VALUES", 12)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
        CLEAN.replace("score,clicked", "Score,CLICKED"),
        CLEAN.replace("NO\n", "NO\n\n") + ",,\n,,\n",
        CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",false,"),
        CLEAN.replace("0.125", "1.25E-01").rstrip(),
    ],
)
def test_spellings_of_a_table(text, capsys):
    Path("t.csv").write_bytes(text.encode())
    expected = fl.evaluate_binary(
        [0.25, 0.5, 0.75, 0.125, 0.625],
        [0, 1, 1, 0, 0],
        kind="probs",
        groups=["NO", "NA", "NO", "007", "NA"],
    )
    assert_same_json(printed(capsys, LINE), expected.to_dict())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("0.125", "NA"),
            "t.csv: row 4 of the column 'score' is null",
        ),
        (
            CLEAN.replace(",", ";").replace(".", ","),
            "row 1 of the column 'score' is '0,25'; expected a number, with a decimal point",
        ),
        (CLEAN.replace("0.625", ""), "row 5 of the column 'score' is null"),
        (CLEAN.replace("0.625", "1.5"), "row 5 of the column 'score' is 1.5"),
        (CLEAN.replace(",1,NO", ",2,NO"), "row 3 of the column 'clicked' is 2"),
        ("Clicks in May,,\n" + CLEAN, "is its first row the header"),
        (CLEAN.replace("score", "p"), "has no column 'score', only 'p', 'clicked', 'country'"),
        (CLEAN.replace("NO", "Ø").encode("cp1252"), "cannot read t.csv"),
    ],
)
def test_a_table_that_cannot_be_read_takes_one_line(text, message, capsys):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert main(LINE.split()) == 1
    output = capsys.readouterr()
    assert message in output.err
    assert (output.out, output.err.count("\n")) == ("", 1)


def test_late_rows_are_not_rounded_to_the_type_of_early_ones(capsys, monkeypatch):
    monkeypatch.setattr("fastloss.cli._inputs.BATCH_VALUES", 1 << 16)
    Path("t.csv").write_text("a,b\n" + "1,1\n" * 30_000 + "1.25,1\n")
    assert printed(capsys, "evaluate t.csv:a t.csv:b --task regression --json")["max_error"] == 0.25


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_names_stay_text(suffix, capsys):
    names, file = ['a"); DROP TABLE x; --', "b.c, 'd' * $1"], f"run[1] *.{suffix}"
    for name, first in [(file, 1.0), (f"run1 other.{suffix}", 99.0)]:
        table = pd.DataFrame({names[0]: [first, 2], names[1]: [1.0, 4]})
        table.to_csv(name, index=False) if suffix == "csv" else table.to_parquet(name)
    assert main(["evaluate", *(f"{file}:{name}" for name in names), "--task", "regression"]) == 0
    assert capsys.readouterr().out == f"{fl.evaluate_regression([1, 2], [1, 4])}\n"
    assert main(["evaluate", "https://localhost/t.csv:a", f"{file}:a"]) == 1
    assert "no such file" in capsys.readouterr().err


def test_classes_and_weights_from_several_files(capsys, rng):
    probs, y, w = rng.dirichlet(np.ones(3), 20), rng.integers(0, 3, 20), rng.random(20)
    pd.DataFrame(probs, columns=list("abc")).assign(rows=probs.tolist()).to_parquet("p.parquet")
    pd.DataFrame({"name": np.array(["cat", "dog", "emu"])[y], "id": y}).to_csv("y.csv")
    np.save("w", w)
    expected = fl.evaluate(probs, y, kind="probs", sample_weight=w, confusion=True).to_dict()
    for inputs in ("p.parquet:a,b,c y.csv:name --classes cat,dog,emu", "p.parquet:rows y.csv:id"):
        found = printed(capsys, f"evaluate {inputs} --probs --weight w.npy --confusion --json")
        assert found["per_class"].pop("names") in (["cat", "dog", "emu"], [0, 1, 2])
        expected["per_class"].pop("names", None)
        assert_same_json(found, expected)
    np.save("w", w[:-1]), pd.DataFrame({"id": y[:-3]}).to_csv("short.csv")
    for inputs, message in [
        ("y.csv:id --weight w.npy", "w.npy has 19 rows"),
        ("short.csv:id", "short.csv has fewer rows"),
    ]:
        assert main(f"evaluate p.parquet:a,b,c {inputs} --probs".split()) == 1
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "task", ["binary --probs", "binary --probs --binning quantile", "regression"]
)
def test_plots_say_what_they_leave_out(task, capsys):
    matplotlib = pytest.importorskip("matplotlib")
    for text, title in [
        (CLEAN, ">5 samples<"),
        (CLEAN.replace("0.125", "nan"), "not drawn: 1 NaN"),
    ]:
        Path("t.csv").write_text(text)
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            printed(capsys, f"evaluate t.csv:score t.csv:clicked --task {task} --plot out.svg")
        assert title in Path("out.svg").read_text("utf-8")


def test_both_spellings_of_an_accent_are_one_group(capsys):
    text = CLEAN.replace("NO", "\u00c9ire", 1).replace("NO", "E\u0301ire")
    Path("t.csv").write_text(text, "utf-8")
    assert printed(capsys, LINE)["by_group"]["\u00c9ire"]["count"] == 2
