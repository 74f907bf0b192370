# The wheel, which is built from the sdist, where there is no compiler; and a git URL.
source .ci/common.sh

enter_copy sources
make wheel VENV="$ROOT/.venv" >/dev/null
export PYTHONSAFEPATH=1 # so that the tests import what was installed

is_installed() {
    "$1/bin/python" -c "
import sys, numpy, fastloss
assert fastloss.__file__.startswith(sys.prefix)
print(sys.version.split()[0], numpy.__version__, fastloss.info())"
    "$1/bin/fastloss" info >/dev/null
}

WHEEL=$SCRATCH/from_wheel
"$PYTHON" -m venv "$WHEEL"
PATH=$WHEEL/bin python -m pip install -q --only-binary :all: dist/*manylinux*.whl
is_installed "$WHEEL"
PATH=$WHEEL/bin python examples/demo.py

# The wheel brings its own OpenMP. Borrow torch, scikit-learn and pytest to run it beside theirs.
site_of() { "$1" -c "import sysconfig; print(sysconfig.get_path('purelib'))"; }
site_of "$PYTHON" >"$(site_of "$WHEEL/bin/python")/borrowed.pth"
is_installed "$WHEEL"
PYTHON=$WHEEL/bin/python run_tests "${CORE_TESTS[@]}" tests/test_{inputs,evaluation}.py
PYTHON=$WHEEL/bin/python run_tests tests/test_processes.py -k "fork or workers"

# A git URL builds as the sdist does, once pip has found the package in it.
"$PYTHON" -m pip install -q --dry-run --no-deps "git+file://$ROOT"
