"""Whole jobs on a real bfloat16 model, which this downloads: lazy logits against plain ones."""

import pydoc_data.topics

import pytest
import torch
import torch.nn.functional as F
from transformers import AutoModelForCausalLM, AutoTokenizer

import fastloss as fl
import fastloss.torch as flt
from fastloss.cli._bench.measure import peak_bytes

NAME, SHAPE = "HuggingFaceTB/SmolLM2-135M-Instruct", (2, 512)


@pytest.fixture(scope="module")
def loaded():
    text = " ".join(pydoc_data.topics.topics["specialnames"].split())[:20_000]
    ids = AutoTokenizer.from_pretrained(NAME)(text, return_tensors="pt").input_ids
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.bfloat16)
    return model, ids[0, : SHAPE[0] * SHAPE[1]].view(SHAPE)


def logits_of(model, ids, is_lazy):
    hidden = model.model(ids, use_cache=False).last_hidden_state[:, :-1]
    if is_lazy:
        return fl.LinearLogits(hidden, model.lm_head.weight)
    return model.lm_head(hidden).float()


def fine_tuning_step(model, ids, is_lazy):
    logits = logits_of(model, ids, is_lazy)
    if is_lazy:
        return flt.cross_entropy(logits, ids[:, 1:])
    return F.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())


def perplexity(model, ids, is_lazy):
    with torch.no_grad():
        return fine_tuning_step(model, ids, is_lazy).exp()


def distillation_step(model, ids, is_lazy):
    with torch.no_grad():  # the same model on other text stands in for a teacher
        teacher = logits_of(model, ids.flip(0), is_lazy)
    student = logits_of(model, ids, is_lazy)
    if is_lazy:
        return flt.kl_divergence_with_logits(teacher, student)
    log_q, log_p = (each.flatten(0, 1).log_softmax(-1) for each in (student, teacher))
    return F.kl_div(log_q, log_p, reduction="batchmean", log_target=True)


def dpo_step(model, ids, is_lazy):
    logits = logits_of(model, ids, is_lazy)
    if is_lazy:
        log_probs = flt.log_probs(logits, ids[:, 1:])
    else:
        log_probs = logits.log_softmax(-1).gather(-1, ids[:, 1:, None])[..., 0]
    chosen, rejected = log_probs.mean(-1)
    return -F.logsigmoid(chosen - rejected)


@pytest.mark.parametrize("job", [perplexity, fine_tuning_step, distillation_step, dpo_step])
def test_SmolLM2_on_2x512_tokens(job, loaded, side_by_side):
    model, ids = loaded

    def run(is_lazy):
        value = job(model, ids, is_lazy)
        if value.requires_grad:
            value.backward()
            model.zero_grad()
        return value.item()

    expected = run(False)
    notes = {
        "MB": round(peak_bytes(lambda: run(True)) / 1e6),
        "plain MB": round(peak_bytes(lambda: run(False)) / 1e6),
    }
    found = side_by_side(lambda: run(True), 2, notes, plain_torch=lambda: run(False))
    assert found == pytest.approx(expected, rel=0.02)
