"""What the language-model examples share: distilgpt2, and a padded batch of English text."""

import pydoc_data.topics
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"


def load() -> tuple[torch.nn.Module, dict[str, torch.Tensor], torch.Tensor]:
    """The model, its inputs, and the next token at each position, which is -100 in the padding.

    The text is the file named on the command line, or else prose from Python's built-in help.
    """
    text = (
        Path(sys.argv[1]).read_text("utf-8")
        if sys.argv[1:]
        else pydoc_data.topics.topics["objects"] + pydoc_data.topics.topics["naming"]
    )
    paragraphs = sorted(
        (" ".join(part.split()) for part in text.split("\n\n") if part.strip()), key=len
    )[-16:]
    tokenizer = AutoTokenizer.from_pretrained(NAME, pad_token="<|endoftext|>")
    inputs = tokenizer(
        paragraphs, padding=True, truncation=True, max_length=160, return_tensors="pt"
    )
    labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)[:, 1:]
    torch.set_grad_enabled(False)
    return AutoModelForCausalLM.from_pretrained(NAME).eval(), inputs, labels
