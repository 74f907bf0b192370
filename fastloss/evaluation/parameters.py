"""What the parameters mean that several reports have."""

from .._losses import parameters

MEANINGS = parameters.MEANINGS | frozendict(
    target="The true class of each sample, as an index, a label of `classes` or a one-hot row.",
    top_k="The ranks k for which `top_k_accuracy` is kept.",
    bins="The number of bins in `reliability` and `ece`.",
    binning=""""uniform" gives the bins equal widths. "quantile" gives them equal weights, which
    suits rare events.""",
    threshold="""A sample above it is predicted positive. It is a probability, by default 0.5;
    with kind="scores" it is on their scale, and has no default.""",
    confusion="Whether to keep the confusion matrix, for up to 4,096 classes.",
    auc="Whether to rank each class against the rest, for its AUC and average precision.",
    intervals="Whether to keep what `interval` and `difference` need.",
    ignore_index="""A label whose samples do not count. If it is one of the classes, that class
    is left out of the means over classes.""",
    kind=""""logits", or "probs" for probabilities; a binary report also takes "scores", which
    only rank. Without it they are logits, and input that looks otherwise raises.""",
    eps="""A floor under probabilities, for models that predict exactly 0. It needs
    kind="probs".""",
    shift="""1 if position t predicts the target at t + 1, as in a causal language model, or 0
    if they line up as given. Without it, input that looks shifted raises.""",
    attention_mask="""0 for padding, and a positive number for each document in a packed row. It
    lines up with the target. No prediction is scored across a boundary.""",
    mask="""0 for the samples to leave out, and 1 for the others. It lines up with the leading
    axes of the target.""",
    classes="""The labels of the classes in their order, such as scikit-learn's `classes_`. In a
    binary report they are (negative, positive).""",
    baseline="Another model's predictions for the same samples, to compare with.",
    sample_weight="How much each sample matters. It lines up as `mask` does.",
    groups="""Integers, strings or categories, or a frame of several columns, which line up as
    `mask` does. Each group gets a result of its own in `by_group`.""",
    cluster="""Ids, such as users, which line up as `mask` does. Samples with one id are one
    draw in every interval and standard error.""",
    progress="Whether to show a progress bar, which needs the extra `progress`.",
    reference="The rows of logits or probabilities that count as the truth, or `LinearLogits`.",
    candidate="The rows to compare with those, in the same shape.",
    name="""The name of a figure, such as "auc".""",
    level="The share of such intervals that should hold the true value.",
    logits="A row of logits or probabilities for each sample, or `LinearLogits`.",
)
