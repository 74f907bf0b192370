"""On real models: the manual's recipes, and the two checks on values. These download the models."""

import math
import pydoc_data.topics
import re
from pathlib import Path

import pytest

import fastloss as fl

pytestmark = pytest.mark.models
TEXT = " ".join(pydoc_data.topics.topics["objects"].split())


@pytest.fixture
def hub(torch):
    with torch.no_grad():
        yield pytest.importorskip("transformers")


def load(hub, kind, name):
    return hub.AutoTokenizer.from_pretrained(name), getattr(hub, kind).from_pretrained(name).eval()


def test_the_recipes(hub, torch, tmp_path, monkeypatch):
    page = (Path(__file__).parent.parent / "docs/language-models.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    names = {"text": TEXT}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    model, ids = names["model"], names["ids"]
    assert names["evaluation"].result().count == ids.shape[1] - 1 > 512
    assert 10 < names["evaluation"].result().perplexity < 100
    assert names["choices"][names["best"]] == " Paris"
    alone = [names["tokenizer"](text, return_tensors="pt").input_ids for text in names["texts"]]
    total = sum(float(model(each, labels=each).loss) * (each.shape[1] - 1) for each in alone)
    assert [names[x].total_loss for x in ("padded", "packed")] == pytest.approx([total] * 2, 1e-4)
    batch = names["batch"]
    assert float(names["fine_tuning"]) == pytest.approx(
        float(model(batch, labels=batch).loss), 1e-5
    )
    assert all(weight.grad.any() for weight in model.parameters())
    assert 0 < names["comparison"].result().kl < 0.1
    rows = ids[0, :512].view(-1, 64)
    exact = math.exp(model(rows, labels=rows).loss)
    assert names["metrics"]["eval_perplexity"] == pytest.approx(exact, 1e-4)
    lazy = fl.evaluate(names["lazy_logits"](model, ids[:, :99]), ids[:, :99], shift=1)
    assert lazy.loss == pytest.approx(float(model(ids[:, :99], labels=ids[:, :99]).loss), 1e-5)


@pytest.mark.parametrize(
    "text", [TEXT[:900], "ha " * 150, "one two " * 70, "0 0 0 0 1 " * 30], ids=len
)
def test_a_causal_model(text, hub):
    tokenizer, model = load(hub, "AutoModelForCausalLM", "distilbert/distilgpt2")
    ids = tokenizer(text, return_tensors="pt").input_ids
    logits = model(ids).logits
    assert fl.evaluate(logits[:, :-1], ids[:, 1:]).loss == fl.evaluate(logits, ids, shift=1).loss
    if text == TEXT[:900]:
        with pytest.raises(ValueError, match="shift=1"):
            fl.evaluate(logits, ids)


def test_a_masked_model(hub, torch):
    tokenizer, model = load(hub, "AutoModelForMaskedLM", "distilbert/distilbert-base-uncased")
    ids = tokenizer(TEXT[:1500], return_tensors="pt").input_ids
    hidden = torch.arange(ids.shape[1]) % 6 == 3
    logits = model(ids.masked_fill(hidden, tokenizer.mask_token_id)).logits
    for labels in (ids, ids.masked_fill(~hidden, -100)):
        assert fl.evaluate(logits, labels).accuracy > 0.3


def test_translation(hub):
    tokenizer, model = load(hub, "AutoModelForSeq2SeqLM", "google-t5/t5-small")
    sources = [f"translate English to German: {each}" for each in TEXT.split(". ")[:6]]
    inputs = tokenizer(sources, padding=True, return_tensors="pt")
    made = model.generate(**inputs, max_new_tokens=24)[:, 1:]
    for labels in (made.contiguous(), made.roll(1, 0)):  # its own, and another sentence's
        output = model(**inputs, labels=labels)
        assert fl.evaluate(output.logits, labels).loss == pytest.approx(float(output.loss), 1e-4)
