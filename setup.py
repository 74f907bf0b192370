"""Builds the C core once per instruction set and compute type, and the Cython modules around it."""

import itertools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
# Each set's architecture, as Apple's -arch names it, and its flags.
INSTRUCTION_SETS = {
    "avx512": ("x86_64", AVX512),
    "avx2": ("x86_64", AVX2),
    "neon": ("arm64", []),
    "portable": (None, []),
}
ARCHITECTURE_MACROS = {"x86_64": "__x86_64__", "arm64": "__aarch64__"}
CORE = "fastloss._binding.core"

# These come after the user's CFLAGS: the kernels need IEEE arithmetic exactly as written.
FLAGS = [
    "-std=gnu11",
    "-O3",
    "-fno-fast-math",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-strict-aliasing",
    "-fvisibility=hidden",
]
# GCC then interleaves the vectors of an unrolled loop. Clang has no such flags.
GCC_FLAGS = ["-fschedule-insns", "-fsched-pressure"]
# Linking with any of these turns on flush-to-zero in the whole process.
FAST_MATH = {"-Ofast", "-ffast-math", "-funsafe-math-optimizations"}


def compiler_macros(command: list[str]) -> set[str]:
    """Without the -arch flags, since the preprocessor takes one architecture at most."""
    plain = [b for a, b in itertools.pairwise(["", *command]) if "-arch" not in (a, b)]
    listed = subprocess.check_output([*plain, "-dM", "-E", "-x", "c", os.devnull], text=True)
    return {line.split()[1] for line in listed.splitlines()}


def instruction_sets(command: list[str], macros: set[str]) -> dict[str, list[str]]:
    """The flags of each set that the compiler targets. The platform's name is no guide to that."""
    named = {b for a, b in itertools.pairwise(command) if a == "-arch"}
    targets = named or {name for name, macro in ARCHITECTURE_MACROS.items() if macro in macros}
    sets = {}
    for isa, (architecture, flags) in INSTRUCTION_SETS.items():
        if architecture and len(targets) > 1:
            flags = [word for flag in flags for word in (f"-Xarch_{architecture}", flag)]
            flags.append("-DFL_FOR_X86" if architecture == "x86_64" else "-DFL_FOR_ARM")
        if architecture is None or architecture in targets:
            sets[isa] = flags
    return sets


class BuildVariants(build_ext):
    def build_extensions(self) -> None:
        command = self.compiler.compiler_so
        for words in (command, self.compiler.linker_so):
            words[:] = [word for word in words if word not in FAST_MATH]
        macros = compiler_macros(command)
        self.sets = instruction_sets(command, macros)
        self.tuning = [] if "__clang__" in macros else GCC_FLAGS
        # Debug information for this much inlining is ten times the size of the code.
        self.flags = FLAGS + ([] if "-g" in os.environ.get("CFLAGS", "").split() else ["-g0"])
        for extension in self.extensions:
            extension.extra_compile_args = [*self.flags]
        core = next(each for each in self.extensions if each.name == CORE)
        if self.use_openmp():
            core.extra_compile_args += ["-fopenmp"]
            core.extra_link_args = ["-fopenmp"]
        if only := os.environ.get("FASTLOSS_BUILD_ISA"):
            if only not in self.sets:
                sys.exit(f"FASTLOSS_BUILD_ISA is {only!r}; expected one of {', '.join(self.sets)}")
            self.sets = {only: self.sets[only]}
            core.define_macros += [("FL_ONLY_ISA", only)]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = [
                pool.submit(self.compile_kernels, isa, bits)
                for isa in self.sets
                for bits in (32, 64)
            ]
            others = pool.map(self.build_extension, [e for e in self.extensions if e is not core])
            core.extra_objects = [each.result() for each in objects]
            core.depends += core.extra_objects
            self.build_extension(core)
            list(others)

    def compile_kernels(self, isa: str, bits: int) -> str:
        folder = Path(self.build_temp, f"{isa}_{bits}")
        flags = [*self.flags, *self.sets[isa], *self.tuning]
        (built,) = self.compiler.object_filenames(["src/kernels.c"], output_dir=str(folder))
        record, command = folder / "command.txt", " ".join([*self.compiler.compiler_so, *flags])
        newest = max(path.stat().st_mtime for path in Path("src").rglob("*.[ch]"))
        is_current = record.exists() and record.stat().st_mtime > newest
        if self.force or not (is_current and record.read_text() == command):
            macros = [("FL_ISA", isa), ("FL_BITS", str(bits))]
            self.compiler.compile(["src/kernels.c"], str(folder), macros, extra_postargs=flags)
            record.write_text(command)
        return str(built)

    def use_openmp(self) -> bool:
        """FASTLOSS_OPENMP=0 or 1 decides; otherwise use it where it works."""
        if "FASTLOSS_OPENMP" in os.environ:
            return os.environ["FASTLOSS_OPENMP"] != "0"
        if sys.platform == "darwin":  # a second libomp beside torch's is reported to crash
            return False
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(
                "#include <omp.h>\nint probe(void) { return omp_get_max_threads(); }\n"
            )
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_shared_lib(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except CompileError, LinkError:
                return False
        return True


def extension_of(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    runtime = sorted(map(str, Path("src/runtime").glob("*.c"))) if name == CORE else []
    return Extension(
        name,
        [str(source), *runtime],
        include_dirs=["src", np.get_include()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        depends=[
            "src/fastloss.h",
            "src/tally/numbering.h",
            *map(str, Path("src/runtime").glob("*.h")),
        ],
        libraries=["m", "pthread", "dl"],
    )


if __name__ == "__main__":
    modules = cythonize(
        [extension_of(source) for source in sorted(Path("fastloss/_binding").glob("*.pyx"))],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "binding": False,
            "boundscheck": False,
            "cdivision": True,
            "infer_types": True,
            "wraparound": False,
        },
    )
    setup(ext_modules=modules, cmdclass={"build_ext": BuildVariants})
