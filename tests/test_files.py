"""Tables that tempt a reader to guess, the other formats, and every option's flag."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_cli import printed
from test_evaluation import assert_same_json

import fastloss as fl
from fastloss.cli import main

pytest.importorskip("duckdb")
pd = pytest.importorskip("pandas")
arrow = pytest.importorskip("pyarrow")
REGRESSION = "--task regression --json"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(capsys, line):
    assert main(line.split() if isinstance(line, str) else line) == 1
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    return output.err


@pytest.mark.parametrize(
    ("name", "rows", "texts"),
    [
        ("t.csv", 1000, {5: "'tis the season", 16: "the dogs'"}),
        ("t.csv", 60_000, {59_000: 'a, "b"\nc'}),
        ("t.tsv", 30, dict.fromkeys(range(30), "a,b,c,d")),
    ],
)
def test_text_beside_the_numbers(name, rows, texts, capsys):
    text = [texts.get(row, "plain") for row in range(rows)]
    frame = pd.DataFrame({"a,b,c,d" if "tsv" in name else "text": text, "p": range(rows), "y": 0})
    frame.to_csv(name, sep="\t" if "tsv" in name else ",", index=False)
    found = printed(capsys, f"evaluate {name}:p :y {REGRESSION}")
    assert (found["count"], found["mae"]) == (rows, (rows - 1) / 2)


@pytest.mark.parametrize(
    ("text", "options", "count", "mae"),
    [
        ("p,y,Y\n1,1,4\n", ":Y", 1, 3),
        ("p,y,Y\n1,1,4\n", ":y", 1, 0),
        ("p,y\r\n1,2\n3,5\r4,7\r\n", ":y", 3, 2),
        ("p,y\n1,2\n   \n3,5\n", ":y", 2, 1.5),
        ("p,y,w,m\n1,2,3,1\nNA,NULL,,0\n2,5,1,1\n", ":y --weight :w --mask :m", 2, 1.5),
    ],
)
def test_what_is_read(text, options, count, mae, capsys):
    Path("t.csv").write_bytes(text.encode())
    found = printed(capsys, f"evaluate t.csv:p {options} {REGRESSION}")
    assert (found["count"], found["mae"]) == (count, mae)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("p,y\n1,2\n3,4\np,y,z\n5,6,7\n", f"t.csv:p :y {REGRESSION}", "row 3 has 3 fields"),
        ("p,y\n1,2\np,y\n5,6\n", f"t.csv:p :y {REGRESSION}", "row 2 repeats the header"),
        ('p,y,t\n1,2,"a\n3,4,b\n5,6,c"d\n', f"t.csv:p :y {REGRESSION}", "line 2 opens a quote"),
        ("p,Label,LABEL\n1,2,3\n", f"t.csv:p :label {REGRESSION}", "several columns"),
        ("", f"t.csv:p :y {REGRESSION}", "it is empty"),
        ("p,y\n", f"t.csv:p :y {REGRESSION}", "has no rows"),
        ("1.0e+00\n2.0e+00\n", f"t.csv t.csv {REGRESSION}", "add a header row"),
        (
            "a,b,c,y\n4,2,3,0\n4,,3,0\n",
            "t.csv:a,b,c :y --vocab-size 2",
            "row 2 of the column 'b' is null",
        ),
        ("p,y\n1,no\n", "t.csv:p :y --task binary", "labels need --classes"),
        ("p,y\n1,0\n", "t.csv:p :y --mask :y --mask :p", "--mask is given twice"),
        ("p,y\n1,0\n", f"t.csv:p :y --auc {REGRESSION}", "--auc does not apply"),
        ("p,y\n1,0\n", "t.csv:p :y --task binary --min-recall 0.5", "need --best-threshold"),
        ("p,y\n1,0\n", "t.csv:p :y --task binary --html t.csv", "ends in .html"),
        ("shift=1,y\nx,0\n", f"t.csv:shift=1 :y {REGRESSION}", "the column 'shift=1'"),
        ("p,y\n1,0\n", "\x1b[2J.csv:p :y", r"\x1b[2J.csv:p: no such file"),
    ],
)
def test_what_is_refused(text, arguments, message, capsys):
    Path("t.csv").write_text(text)
    assert message in refusal(capsys, f"evaluate {arguments}")


def test_missing_values_do_not_shift_two_files_against_each_other(capsys):
    pd.DataFrame({"p": [1, np.nan, 3, 4]}).to_csv("p.csv", index=False)
    pd.DataFrame({"y": [1, 2, np.nan, 4]}).to_csv("y.csv", index=False)
    assert "p.csv: row 2" in refusal(capsys, f"evaluate p.csv y.csv {REGRESSION}")


def test_columns_of_scores_are_not_rows_to_compare(capsys):
    pd.DataFrame({"a": [0.1, 0.7], "b": [0.2, 0.6]}).to_parquet("f.parquet")
    assert "--task binary" in refusal(capsys, "compare f.parquet:a f.parquet:b --probs")


def test_groups_that_look_alike_are_kept_apart(capsys):
    pd.DataFrame({"p": [1, 2], "g": ["a", "a "]}).to_parquet("t.parquet")
    Path("t.jsonl").write_text('{"p": 1, "g": 1}\n{"p": 2, "g": "1"}\n')
    for name in ("t.parquet", "t.jsonl"):
        assert len(printed(capsys, f"evaluate {name}:p :p --by :g {REGRESSION}")["by_group"]) == 2


def test_an_empty_cell_is_the_null_group_and_a_fixed_space_is_a_space(capsys):
    Path("t.csv").write_text("p,g\n1,\n2,a b\n3,a\N{NO-BREAK SPACE}b\n4, \n", "utf-8")
    groups = printed(capsys, f"evaluate t.csv:p :p --by :g {REGRESSION}")["by_group"]
    assert {name: group["count"] for name, group in groups.items()} == {"a b": 2, "None": 2}
    assert "row 1 of the column 'g' is null" in refusal(
        capsys, f"evaluate t.csv:p :p --cluster :g {REGRESSION}"
    )


def test_a_reader_that_stops_early_is_no_error():
    np.save("x.npy", np.arange(5000))
    line = f"-m fastloss evaluate x.npy x.npy --by x.npy {REGRESSION}"
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, *line.split()], stdout=pipe, stderr=pipe) as command:
        command.stdout.read(10)
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 0)


@pytest.fixture
def clicks(rng):
    rows = 600
    new = rng.integers(1, 64, rows) / 64
    frame = pd.DataFrame({"new": new, "old": (new + rng.integers(0, 64, rows) / 64) / 2})
    frame["clicked"] = np.where(rng.random(rows) < new, "yes", "no")
    frame["user"] = [f"user {i}" for i in rng.integers(0, 90, rows)]
    frame["country"] = np.sort(rng.choice(["DE", "NA", "NO"], rows))
    frame["device"] = rng.choice(["phone", "desk"], rows)
    return frame


def save_as_spark_does(frame, name):
    frame.to_parquet(name, partition_cols=["country"], index=False)
    Path(name, "_SUCCESS").touch()
    Path(name, "country=DE", ".part-0.parquet.crc").write_bytes(b"crc")


def save_as_a_stream(frame, name):
    table = arrow.Table.from_pandas(frame)
    with arrow.ipc.new_stream(name, table.schema) as writer:
        writer.write_table(table, 70)


WRITERS = {
    "t.parquet": pd.DataFrame.to_parquet,
    "t.CSV.gz": pd.DataFrame.to_csv,
    "t[1].jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "t.feather": pd.DataFrame.to_feather,
    "t.arrow": save_as_a_stream,
    "spark": save_as_spark_does,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_review_of_each_format(name, clicks, capsys, monkeypatch):
    monkeypatch.setattr("fastloss.cli._inputs.BATCH_VALUES", 1000)
    WRITERS[name](clicks, name)
    expected = fl.evaluate_binary(
        clicks.new,
        clicks.clicked,
        kind="probs",
        classes=["no", "yes"],
        baseline=clicks.old,
        groups=clicks[["country", "device"]],
        cluster=clicks.user,
        intervals=True,
    )
    line = (
        f"evaluate {name}:new :clicked --task binary --probs --classes no,yes --baseline :old "
        "--by :country --by :device --cluster :user --intervals --json "
        "--best-threshold recall --min-precision 0.8"
    )
    threshold = expected.best_threshold("recall", min_precision=0.8)
    assert_same_json(printed(capsys, line), expected.to_dict() | {"best_threshold": threshold})


def test_the_other_tasks_and_flags(clicks, capsys, rng):
    clicks["guess"] = np.where(clicks.new > 0.5, "yes", "no")
    clicks["rest"] = 1 - clicks.new
    clicks.to_parquet("t.parquet")
    words, rows = ["no", "yes"], clicks[["rest", "new"]].to_numpy()
    for line, expected in {
        ":guess :clicked --task labels --confusion --ignore-index no": fl.evaluate_labels(
            clicks.guess, clicks.clicked, confusion=True, ignore_index="no"
        ),
        ":new :clicked --task binary --scores --classes no,yes --threshold 0.3": fl.evaluate_binary(
            clicks.new, clicks.clicked, kind="scores", classes=words, threshold=0.3
        ),
        ":rest,new :clicked --probs --classes no,yes --auc --eps 0.2 --bins 4": fl.evaluate(
            rows, clicks.clicked, kind="probs", classes=words, auc=True, eps=0.2, bins=4
        ),
    }.items():
        assert_same_json(printed(capsys, f"evaluate t.parquet{line} --json"), expected.to_dict())

    logits, tokens, mask = (
        rng.standard_normal((1, 6, 9)),
        [[0, 0, 0, 5, 6, 2]],
        [[0, 0, 0, 1, 1, 1]],
    )
    np.savez("lm.npz", logits=logits, tokens=tokens, mask=mask)
    line = "evaluate lm.npz:logits :tokens --shift 1"
    assert "--attention-mask" in refusal(capsys, f"{line} --mask :mask")
    assert printed(capsys, f"{line} --attention-mask :mask --json")["count"] == 2


def test_json_lines_are_not_typed_by_their_first_rows(capsys):
    rows = [{"p": 1, "y": 1}] * 30_000 + [{"p": 1.5, "y": 1, "late": "x"}]
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert printed(capsys, f"evaluate t.jsonl:p :y {REGRESSION}")["max_error"] == 0.5
    Path("t.jsonl").write_text('{"p": 1, "y": 1}\n{"p": 2}\n')
    assert "row 2 of the column 'y' is null" in refusal(
        capsys, f"evaluate t.jsonl:p :y {REGRESSION}"
    )


def test_a_vocabulary_lists_its_classes_only_on_request(capsys):
    np.savez("lm.npz", logits=np.zeros((2, 5000), np.float32), tokens=[0, 1])
    line = "evaluate lm.npz:logits :tokens --json"
    assert printed(capsys, line)["per_class"] is None
    assert len(printed(capsys, f"{line} --per-class")["per_class"]["f1"]) == 5000
