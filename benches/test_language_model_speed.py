"""Whole jobs on a real bfloat16 model, which this downloads: lazy logits against plain ones."""

import ctypes
import pydoc_data.topics
import time

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch_peer import has_bfloat16
from transformers import AutoModelForCausalLM, AutoTokenizer

import fastloss as fl
import fastloss.torch as flt
from fastloss.cli._bench.measure import peak_bytes

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
LENGTH, ROUNDS = (512, 3) if has_bfloat16() else (128, 1)


@pytest.fixture(scope="module")
def loaded():
    text = " ".join(pydoc_data.topics.topics["specialnames"].split())[:20_000]
    ids = AutoTokenizer.from_pretrained(NAME)(text, return_tensors="pt").input_ids
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.bfloat16)
    return model, ids[0]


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


def measured(job, model, ids, is_lazy):
    """The job's value, its seconds and its peak in MB, all from one call."""
    values = []

    def run():
        value = job(model, ids, is_lazy)
        if value.requires_grad:
            value.backward()
            model.zero_grad()
        values.append(value.item())

    ctypes.CDLL(None).malloc_trim(0)  # or the last job's freed memory would hide this one's
    start = time.perf_counter()
    peak = peak_bytes(run)
    return values[0], time.perf_counter() - start, peak / 1e6


@pytest.mark.parametrize("length", [LENGTH], ids=lambda length: f"2x{length} tokens")
@pytest.mark.parametrize("job", [perplexity, fine_tuning_step, distillation_step, dpo_step])
def test_SmolLM2(job, length, loaded, record):
    model, tokens = loaded
    ids = tokens[: 2 * length].view(2, length)
    for is_lazy in (True, False):  # the first call imports and maps things
        measured(job, model, ids[:, :3], is_lazy)
    rounds = [[measured(job, model, ids, x) for x in (True, False)] for _ in range(ROUNDS)]
    (found, seconds, peak), (expected, plain_seconds, plain_peak) = np.median(rounds, 0).tolist()
    notes = {"MB": round(peak), "plain MB": round(plain_peak)}
    record(seconds, {"plain_torch": round(plain_seconds / seconds, 2)}, notes)
    assert found == pytest.approx(expected, rel=0.02)
