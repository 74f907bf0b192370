# The sdist's wheel and a git URL. Each builds one instruction set, since packaging is what these test.
source .ci/common.sh
FASTLOSS_BUILD_ISA=$(best_isa)
export FASTLOSS_BUILD_ISA

enter_copy sources
"$PYTHON" -m build --sdist --outdir "$SCRATCH" >/dev/null
export PYTHONSAFEPATH=1 # so that the tests import what was installed
cd "$SCRATCH"

is_installed() {
    "$1/bin/python" -c "
import sys, numpy, fastloss
assert fastloss.__file__.startswith(sys.prefix)
print(sys.version.split()[0], numpy.__version__, fastloss.info())"
    "$1/bin/fastloss" info >/dev/null
}

"$PYTHON" -m venv from_sdist
from_sdist/bin/python -m pip install -q --no-cache-dir ./*.tar.gz pytest pytest-xdist mpmath
is_installed from_sdist
(cd sources && PYTHON=../from_sdist/bin/python run_tests "${CORE_TESTS[@]}" tests/test_{inputs,evaluation}.py)

"$PYTHON" -m venv from_git
from_git/bin/python -m pip install -q "git+file://$ROOT"
is_installed from_git
