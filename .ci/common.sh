# Shared by the stages, which run from the repository's root.
set -euo pipefail
ROOT=$PWD
PYTHON=$ROOT/.venv/bin/python
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

# Every kernel's values, in the least time.
CORE_TESTS=(tests/test_hard_cases.py tests/test_fuzz.py tests/test_bounds.py)

# Cython leaves the newest field of a type object to its default.
STRICT="-Wall -Wextra -Werror -Wno-missing-field-initializers"

best_isa() { "$PYTHON" -c "import fastloss; print(fastloss.info()['isa'])"; }

# Changes to a copy of the sources, so that a special build leaves the checkout alone.
enter_copy() {
    mkdir "$SCRATCH/$1"
    (cd "$ROOT" && git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$SCRATCH/$1")
    cd "$SCRATCH/$1"
}

conda_environment() { micromamba create -q -y -p "$SCRATCH/$1" -c conda-forge "${@:2}" >/dev/null; }

run_tests() { "$PYTHON" -m pytest -q -n auto --maxprocesses 4 "$@"; }

build_here() { "$PYTHON" setup.py -q build_ext --inplace; }
