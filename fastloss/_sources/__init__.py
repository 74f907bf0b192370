"""What samples come from: arrays, frames, Dask, lazy and saved logits, and files.

Each gives blocks, and knows where a block's sample is in the whole. No layer above asks which kind
it has.
"""
