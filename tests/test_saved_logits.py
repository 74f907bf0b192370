"""The folder of saved logits, and the command line on it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from cases import assert_close, some_ignored
from layouts import LAYOUTS
from test_cli import printed
from test_language_models import layer
from test_tables import assert_same_json

import fastloss as fl
from fastloss._sources.linear import LinearRows
from fastloss.cli import main

pytest.importorskip("safetensors")
SAMPLE = Path(__file__).parent / "data/saved-logits-1"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(folder, *batches, **options):
    with fl.LogitsWriter(folder, **options) as writer:
        for batch in batches:
            writer.add(*batch)


def test_version_1_still_opens():
    """Never write this sample again: it stands for what users have on their disks."""
    (plain, no_target), (linear, target), (compact, _) = fl.open_logits(SAMPLE)
    np.testing.assert_array_equal(plain, np.float32([[1.5, -np.inf, 0.25]]), strict=True)
    assert (no_target, target.tolist(), linear.softcap) == (None, [[2, -100]], 30)
    logits = 30 * np.tanh(np.array([1.5, 2, 2]) / 30)
    assert_close(fl.cross_entropy(linear, target), np.log(np.exp(logits).sum()) - logits[2], 1e-6)
    np.testing.assert_array_equal(compact, np.log([[0.5, 0.5]]).astype(np.float16), strict=True)


@pytest.mark.parametrize("stored", ["f2", "f4", "f8"])
def test_nothing_is_lost(stored, rng):
    x, target = rng.standard_normal((3, 4, 5)).astype(stored), some_ignored(rng, (3, 4, 5))
    save("a/b", *((layout(x), layout(target)) for layout in LAYOUTS), (x[:0],))
    *batches, (empty, no_target) = fl.open_logits("a/b")
    assert (len(batches), empty.shape, no_target) == (len(LAYOUTS), (0, 4, 5), None)
    for logits, labels in batches:
        np.testing.assert_array_equal(logits, x, strict=True)
        np.testing.assert_array_equal(labels, target, strict=True)


def test_a_head_is_saved_once_unless_it_changes(rng, torch):
    features, weight = (
        torch.randn(2, 3, 4).bfloat16(),
        torch.randn(9, 4, requires_grad=True).bfloat16(),
    )
    target, expected = rng.integers(0, 9, (2, 3)), []
    with fl.LogitsWriter("run") as writer:
        for step in range(4):
            weight.data[0] += step == 3
            writer.add(fl.LinearLogits(features + step, weight), target)
            expected.append(fl.evaluate(fl.LinearLogits(features + step, weight), target))
    assert [fl.evaluate(*batch) for batch in fl.open_logits("run")] == expected
    assert len(list(Path("run").glob("head-*"))) == 2


def test_compact_keeps_what_is_possible_possible():
    save("run", (np.float32([[1000, 999, -1e6, -np.inf]]),), compact=True)
    found = fl.open_logits("run")[0][0]
    assert_close(found[0], [-0.31326, -1.31326, -65504, -np.inf], 1e-3)


def test_a_writer_never_overwrites():
    save("run", ([[1.0, 2.0]],))
    Path("notes").mkdir(), Path("notes/mine.txt").write_text("keep")
    for folder in ("run", "notes", "notes/mine.txt"):
        with pytest.raises(FileExistsError):
            fl.LogitsWriter(folder)
    assert (len(fl.open_logits("run")), Path("notes/mine.txt").read_text()) == (1, "keep")


@pytest.mark.parametrize(
    "ending",
    [
        "os.kill(os.getpid(), signal.SIGKILL)",
        "raise KeyboardInterrupt",
        "fill_the_disk()",
        "with contextlib.suppress(OSError): fill_the_disk()",
    ],
)
def test_a_writer_that_does_not_finish(ending):
    code = f"""if True:
        import contextlib, os, resource, signal, numpy as np, fastloss as fl
        def fill_the_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
            writer.add(np.zeros((99, 99)))
        with fl.LogitsWriter("run") as writer:
            writer.add([[1.0, 2.0]])
            {ending}"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode
    with pytest.raises(ValueError, match="run is unfinished"):
        fl.open_logits("run")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("batch-000001.safetensors", None, "is missing"),
        ("head-000001.safetensors", lambda data: data[:-1], "is damaged: it has"),
        ("head-000001.safetensors", lambda data: data[:-1] + b"\1", "is damaged: its checksum"),
        ("manifest.json", lambda data: data[:-9], "is damaged"),
        (
            "manifest.json",
            lambda data: data.replace(b'"version": 1', b'"version": 2'),
            "has version 2",
        ),
        (
            "manifest.json",
            lambda data: data.replace(b'"softcap": 30.0', b'"softcap": 31.0'),
            "is damaged",
        ),
    ],
)
def test_damage_is_named(name, change, message):
    path = Path(shutil.copytree(SAMPLE, "run"), name)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(ValueError, match=f"{name} {message}"):
        list(fl.open_logits("run"))


@pytest.fixture
def models(rng):
    (lazy, whole), (_, other) = layer(rng), layer(rng)
    target = some_ignored(rng, whole.shape)
    found = {
        "fp32": lazy,
        "_$a$": whole + 0.01 * other,
        "int4": fl.LinearLogits(lazy.features, lazy.weight.round(1)),
    }
    for folder, x in found.items():
        save(folder, (x[:2], target[:2]), (x[2:], target[2:]))
    return found, target


def test_several_candidates_and_one_reference(models, capsys, monkeypatch):
    (found, target), formed, form = models, [], LinearRows.form
    expected = [
        fl.compare(found["fp32"], found[x], target, shift=1).to_dict() for x in ("_$a$", "int4")
    ]
    monkeypatch.setattr(
        LinearRows, "form", lambda *given: formed.append(len(given[1][0])) or form(*given)
    )
    for each, own in zip(
        printed(capsys, "compare fp32 _$a$ int4 --shift 1 --json"), expected, strict=True
    ):
        assert_same_json(each, own)
    assert sum(formed) == 2 * (target[:, 1:] >= 0).sum()  # the reference, and one candidate
    assert_same_json(
        printed(capsys, "evaluate fp32 --shift 1 --json"),
        fl.evaluate(found["fp32"], target, shift=1).to_dict(),
    )
    with pytest.importorskip("matplotlib").rc_context({"svg.fonttype": "none"}):
        table = printed(capsys, "compare fp32 _$a$ int4 --plot kl.svg")
    assert table.split()[:3] == ["_$a$", "int4", "count"]
    assert "_$a$, mean" in Path("kl.svg").read_text("utf-8")


def test_what_does_not_match_is_named(models, capsys):
    found, target = models
    x, padded, changed = (
        found["_$a$"],
        np.pad(found["_$a$"], [(0, 0), (0, 0), (0, 3)]),
        target.copy(),
    )
    changed[3, 7] = 100 - changed[3, 7] % 100
    save("once", (x, target))
    save("cut", (x[:3], target[:3]), (x[3:], target[3:]))
    save("text", (x[:2], changed[:2]), (x[2:], changed[2:]))
    save("padded", (padded[:2], target[:2]), (padded[2:], target[2:]))
    for folder, message in {
        "once": "fp32 has 2 batches, and once has 1",
        "cut": "batch 0 of cut has other tokens than fp32: shapes (2, 30) and (3, 30)",
        "text": "batch 1 of text has other tokens than fp32: first at [1, 7]",
        "padded": "fp32 has 101 classes and padded has 104",
    }.items():
        assert main(["compare", "fp32", "int4", folder]) == 1
        assert message in capsys.readouterr().err
    assert main(["compare", "fp32", "padded", "--vocab-size", "101", "--json"]) == 0
    assert_close(
        json.loads(capsys.readouterr().out)["kl"], fl.compare(found["fp32"], x, target).kl, 1e-11
    )


def test_batches_from_several_threads_are_all_kept():
    with fl.LogitsWriter("saved") as writer, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: writer.add([[0.0, i]], [1]), range(40)))
    assert sorted(logits[0, 1] for logits, _ in fl.open_logits("saved")) == list(range(40))


def test_a_writer_without_with():
    writer = fl.LogitsWriter("saved")
    writer.add([[2.0, 0.0]], [1])
    writer.close()
    writer.close()
    assert len(fl.open_logits("saved")) == 1
    with pytest.raises(ValueError, match="closed"):
        writer.add([[2.0, 0.0]], [1])
    with pytest.warns(ResourceWarning, match="never closed"):
        fl.LogitsWriter("forgotten").add([[2.0, 0.0]])


def test_compact_refuses_probabilities():
    with fl.LogitsWriter("saved", compact=True) as writer:
        with pytest.raises(ValueError, match="looks like probabilities"):
            writer.add([[0.25, 0.75], [0.5, 0.5]])
        writer.add(np.log([[0.25, 0.75]]))
    assert len(fl.open_logits("saved")) == 1


def test_umask_open_files_and_a_forked_child():
    code = """
import os, resource, fastloss as fl
os.umask(0o027)
with fl.LogitsWriter("saved") as writer:
    for i in range(100):
        writer.add([[0.0, i]], [1])
    if not (child := os.fork()):
        try:
            writer.add([[0.0, 1.0]])
        except RuntimeError:
            os._exit(0)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
assert {file.stat().st_mode & 0o777 for file in os.scandir("saved")} == {0o640}
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
assert [logits[0, 1] for logits, _ in list(fl.open_logits("saved"))] == list(range(100))
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_classes_apply_to_a_folder(capsys):
    save("saved", (4 * np.eye(2)[[0, 1, 1]], [5, 7, 255]))
    found = printed(capsys, "evaluate saved --classes 5,7 --ignore-index 255 --json")
    assert (found["count"], found["accuracy"]) == (2, 1)
