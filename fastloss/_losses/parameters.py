"""What the parameters mean that several losses have."""

MEANINGS = frozendict(
    axis="The axis of the classes. Every other axis counts samples.",
    temperature="A positive number by which the logits are divided.",
    logits="""Unnormalised log-probabilities, with a row of classes for each sample, or
    `LinearLogits`. A logit of −inf masks its class.""",
    pred="The predicted numbers. Each element is a sample.",
    target="The true numbers, in the shape of the predictions.",
    class_weight="A weight for each class, by which its terms are multiplied.",
    ignore_index="A label whose samples do not count.",
    label_smoothing="The share ε of each target that is spread evenly over the classes.",
    pos_weight="A factor on the terms of the positives. It lines up with the last axis.",
    gamma="The exponent that discounts easy samples. With 0 there is no discount.",
    margin="The lead that the right answer needs in order to cost nothing.",
    squared="Whether each violation of the margin is squared.",
    log_mean="The logarithm of the predicted mean. Each element is a sample.",
    sample_weight="""Weights of at least 0, or a mask, which line up with the leading axes of
    the samples. A sample of weight 0 is skipped, whatever it holds.""",
    reduction=""""mean" divides the sum of the weighted losses by the total weight, "sum" only
    adds them, and "none" returns one for each sample.""",
    keepdims="Whether the reduced axes stay in the result, with a size of 1.",
    ord="The order of the norm, which may be any real number or ±inf.",
    b="The other vectors.",
    a="Vectors along `axis`.",
    out="An array for the result, of its shape and dtype. It may be the input itself.",
)
