"""Adds the loss of docs/architecture.md to this copy of the sources."""

import re
from pathlib import Path

page = Path("docs/architecture.md").read_text("utf-8")
steps = re.findall(r"in `([\w/.]+)`:\n\n```(?:c|python)\n(.*?)```", page, re.DOTALL)
assert len(steps) == 4
for name, code in steps:
    with open(name, "a", encoding="utf-8") as file:
        file.write(f"\n\n{code}")
for package, module in [("fastloss", "_losses.kl"), ("fastloss/reference", "_kl")]:
    with open(f"{package}/__init__.py", "a", encoding="utf-8") as file:
        file.write(f'from .{module} import total_variation\n__all__ += ["total_variation"]\n')
with open("fastloss/torch/__init__.py", "a", encoding="utf-8") as file:
    file.write("total_variation = loss_for_autograd(fl.total_variation)\n")
