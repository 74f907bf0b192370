"""Checks the error budget on every instruction set that runs here. Takes minutes.

Run: make check-math
"""

import runpy
import subprocess
import tempfile
from pathlib import Path

import fastloss as fl

TOOLS = Path(__file__).parent

if __name__ == "__main__":
    build = runpy.run_path(str(TOOLS.parent / "setup.py"))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "check_math")
        for isa in fl.info()["available_isas"]:
            for bits in (32, 64):
                flags = [
                    *build["FLAGS"],
                    *build["INSTRUCTION_SETS"][isa][1],
                    f"-DFL_ISA={isa}",
                    f"-DFL_BITS={bits}",
                ]
                subprocess.run(
                    ["cc", *flags, "-fopenmp", TOOLS / "check_math.c", "-o", program, "-lm"],
                    check=True,
                )
                print(f"{isa} float{bits}: ", end="", flush=True)
                subprocess.run([program], check=True)
