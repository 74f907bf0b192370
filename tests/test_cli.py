import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_evaluation import batch

import fastloss as fl
from fastloss.cli import main
from fastloss.cli._bench.workloads import Workload


@pytest.fixture
def files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    x, y, labels = batch(rng, (300, 100, 5))
    for name, array in {"x": x, "y": y, "labels": labels}.items():
        np.save(name, array)
    np.savez("all.npz", **{"x": x, "a:b": labels})
    return x, y, labels


def printed(capsys, line):
    assert main(line.split()) == 0
    output = capsys.readouterr()
    assert not output.err
    return json.loads(output.out) if "--json" in line else output.out


def test_evaluate(files, capsys):
    x, _, labels = files
    expected = fl.evaluate(x, labels, top_k=[2], temperature=2)
    for names in ("x.npy labels.npy", "all.npz:x all.npz:a:b"):
        assert (
            printed(capsys, f"evaluate {names} --top-k 2 --temperature 2 --json")
            == expected.to_dict()
        )
    for line in ("--top-k 2 x.npy labels.npy", "x.npy --top-k 2 labels.npy"):
        assert printed(capsys, f"evaluate {line} --temperature 2 --json") == expected.to_dict()
    assert printed(capsys, "evaluate x.npy labels.npy") == f"{fl.evaluate(x, labels)}\n"


def test_the_commands_of_the_manual(files, capsys, monkeypatch, rng):
    x, y, labels = files
    save_file = pytest.importorskip("safetensors.numpy").save_file
    pd = pytest.importorskip("pandas")
    pytest.importorskip("matplotlib"), pytest.importorskip("duckdb")
    save_file({"logits": x}, "a.safetensors"), save_file({"logits": y}, "b.safetensors")
    save_file({"logits": rng.standard_normal((1, 9, 50304), np.float32)}, "logits.safetensors")
    np.save("logits", x), np.save("probs", fl.softmax(x)), np.savez("data", labels=labels)
    np.save("ids", np.arange(9)[None]), np.save("attention", np.ones((1, 9), int))
    p, bits = rng.random(50), rng.integers(0, 2, 50)
    clicks = {"new": p, "old": 0.5, "clicked": bits, "country": "NO", "device": "desk"}
    pd.DataFrame(clicks | {"user": range(50)}).to_parquet("clicks.parquet")
    outcomes = np.array(["Good", "Poor"])[bits]
    pd.DataFrame({"marker": 90 * p, "outcome": outcomes}).to_csv("clinic.csv")
    guesses = pd.DataFrame({"predicted": outcomes, "label": outcomes[::-1]})
    guesses.to_json("run.jsonl", orient="records", lines=True)
    pd.DataFrame({"p_cat": p, "p_dog": 1 - p, "animal": np.array(["cat", "dog"])[bits]}).to_csv(
        "run.csv"
    )
    pd.DataFrame({"predicted": p, "actual": bits, "old": 0.5}).to_csv("prices.csv")
    for folder, logits in {"fp32": x, "int8": y, "int4": 2 * y - x}.items():
        with fl.LogitsWriter(folder) as writer:
            writer.add(logits, labels)
    monkeypatch.setattr("fastloss.cli._bench.STANDARD", [Workload("cross_entropy", (32, 10))])
    root = Path(__file__).parent.parent
    text = "".join(
        page.read_text("utf-8") for page in (root / "README.md", *root.glob("docs/*.md"))
    )
    lines = re.findall(r"(?m)^fastloss ((?:evaluate|compare|bench|info)[^#\n]*)", text)
    assert len(lines) >= 10
    assert all(printed(capsys, line) for line in lines)


def test_compare(files, capsys):
    assert (
        printed(capsys, "compare x.npy y.npy --labels labels.npy --json")
        == fl.compare(*files).to_dict()
    )
    assert "top1_agreement" in printed(capsys, "compare x.npy y.npy")


def test_safetensors(files, capsys, tmp_path):
    save = pytest.importorskip("safetensors.numpy").save_file
    x, labels = files[0].astype(pytest.importorskip("ml_dtypes").bfloat16), files[2]
    save({"x": x, "labels": labels}, "t.safetensors")
    found = printed(capsys, "evaluate t.safetensors:x t.safetensors:labels --json")
    assert found == fl.evaluate(x.astype("f4"), labels).to_dict()
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "t.safetensors").read_bytes()[:-9])
    assert main(["evaluate", "cut.safetensors:x", "labels.npy"]) == 1
    assert "cannot read cut.safetensors" in capsys.readouterr().err
    header = b'{"x":{"dtype":"F8_E4M3","shape":[2,2],"data_offsets":[0,4]}}'
    (tmp_path / "f8.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(4))
    assert main(["evaluate", "f8.safetensors", "labels.npy"]) == 1
    assert "'x' has dtype F8_E4M3" in capsys.readouterr().err


def test_probabilities_shift_mask_and_vocabulary(files, capsys):
    x, _, labels = files
    mask, probs = (labels != 3) | (np.arange(100) == 0), fl.softmax(x)
    np.save("mask", mask.astype(int)), np.save("padded", np.concatenate([probs, probs], -1))
    line = "evaluate padded.npy labels.npy --probs --shift 1 --mask mask.npy --vocab-size 5 --json"
    assert (
        printed(capsys, line)
        == fl.evaluate(probs, labels, kind="probs", shift=1, mask=mask).to_dict()
    )


def test_a_bad_instruction_set_takes_one_line():
    command, environment = (
        [sys.executable, "-m", "fastloss", "info"],
        os.environ | {"FASTLOSS_ISA": "mmx"},
    )
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "FASTLOSS_ISA is 'mmx'" in done.stderr


@pytest.mark.parametrize(
    "line", ["evaluate x.npy labels.npy", "compare x.npy y.npy", "compare x.npy x.npy"]
)
def test_plot(line, files, capsys, tmp_path):
    pytest.importorskip("matplotlib")
    printed(capsys, f"{line} --plot out.png")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate cut.npy labels.npy", "cannot read cut.npy: it is truncated"),
        ("evaluate empty.npy labels.npy", "cannot read empty.npy"),
        ("evaluate cut.npz:x labels.npy", "cannot read cut.npz"),
        ("evaluate pickled.npy labels.npy", "cannot read pickled.npy"),
        ("evaluate pickled.npz labels.npy", "cannot read pickled.npz"),
        ("evaluate missing.npy labels.npy", "missing.npy: no such file"),
        ("evaluate all.npz labels.npy", "it holds 'x', 'a:b'; pick one"),
        ("evaluate x.npy y.npy", "target[0, 0] is not a one-hot row"),
        ("evaluate x.npy bad.npy", "target[290, 7] is 5"),
        ("compare x.npy labels.npy", "candidate has shape (300, 100)"),
        ("bench --only nothing", "no case"),
        ("evaluate x.npy labels.npy --plot p.pgf", "such as .png"),
        ("evaluate x.npy labels.npy --bins few", "invalid int value: 'few'"),
        (
            "evaluate x.npy labels.npy --threshold 0.3",
            "--threshold does not apply to --task classes",
        ),
        ("evaluate x.npy", "x.npy brings no labels"),
        ("evaluate void.npy labels.npy", "as when NumPy saves bfloat16"),
        ("evaluate probs.npy labels.npy", "Pass --probs if so, or --logits"),
        ("evaluate column.npy labels.npy", "use fastloss evaluate --task binary"),
        ("evaluate x.npy labels.npy --mask labels.npy", "expected 0 or 1"),
    ],
)
def test_mistakes_take_one_line(line, message, files, capsys, tmp_path):
    files[2][290, 7] = 5
    np.save("bad", files[2])
    np.save("void", np.zeros(3, "V2")), np.save("column", files[0][..., :1])
    np.save("probs", fl.softmax(files[0]))
    np.save("pickled", np.array([{}]))
    np.savez("pickled", np.array([{}]))
    (tmp_path / "empty.npy").touch()
    for cut, whole in [("cut.npy", "x.npy"), ("cut.npz", "all.npz")]:
        (tmp_path / cut).write_bytes((tmp_path / whole).read_bytes()[:5000])
    assert main(line.split()) == 1
    output = capsys.readouterr()
    assert message in output.err
    assert (output.out, output.err.count("\n")) == ("", 1)


def test_a_missing_library_is_named(files, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert main(["evaluate", "x.npy", "labels.npy", "--plot", "out.png"]) == 1
    assert "pip install 'fastloss[plot]'" in capsys.readouterr().err


def test_progress_shows_on_a_terminal(files, capsys, monkeypatch):
    pytest.importorskip("tqdm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["evaluate", "x.npy", "labels.npy"]) == 0
    assert "/30.0k" in capsys.readouterr().err


def test_bench_and_info(capsys):
    (case,) = printed(capsys, "bench --only 32×10 --json")["cases"]
    assert case["fastloss_error"] < 1e-6
    assert "32×10" in printed(capsys, "bench --only 32×10")
    output = subprocess.run(
        [sys.executable, "-m", "fastloss", "info", "--json"], capture_output=True, check=True
    )
    assert json.loads(output.stdout) == fl.info()
