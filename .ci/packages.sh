# The sdist's wheel with the oldest Python and libraries, and a git URL with the newest. Each builds
# one instruction set, since packaging is what these test.
source .ci/common.sh
FASTLOSS_BUILD_ISA=$(best_isa)
export FASTLOSS_BUILD_ISA

enter_copy sources
"$PYTHON" -m build --sdist --outdir "$SCRATCH" >/dev/null
oldest=$("$PYTHON" -c "
import tomllib
extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']
bounds = {each for name, listed in extras.items() if name != 'build' for each in listed if '>=' in each}
print(*(each.replace('>=', '==') + '.*' for each in bounds if not each.startswith('torch')))")
export PYTHONSAFEPATH=1 # so that the tests import what was installed
cd "$SCRATCH"

is_installed() {
    "$1/bin/python" -c "
import sys, numpy, fastloss
assert fastloss.__file__.startswith(sys.prefix)
print(sys.version.split()[0], numpy.__version__, fastloss.info())"
    "$1/bin/fastloss" info >/dev/null
}

conda_environment old python=3.11 pip 'pytorch=2.6.*=cpu_generic*' numpy=1.26
old/bin/python -m pip wheel -q --no-cache-dir --no-deps ./*.tar.gz
set -f
old/bin/python -m pip install -q "$(find . -maxdepth 1 -name '*.whl')[test]" 'numpy==1.26.*' $oldest
set +f
is_installed old
# That Dask hangs if its cluster closes while it replaces a worker. The tests of processes
# count threads and instruction sets, which this environment changes.
(cd sources && LD_LIBRARY_PATH=$SCRATCH/old/lib PYTHON=../old/bin/python run_tests \
    --ignore tests/test_types.py --ignore tests/test_build.py --ignore tests/test_processes.py \
    -k "not (test_accuracy or test_paths or test_special_values or test_routes or test_fuzz or test_bounds or test_gradients or killed_mid_run)")

conda_environment new python=3.13 pip
new/bin/python -m pip install -q "git+file://$ROOT"
is_installed new
new/bin/python -m pip install -q pytest pytest-xdist mpmath
(cd sources && PYTHON=../new/bin/python run_tests "${CORE_TESTS[@]}" tests/test_{inputs,evaluation,gradients}.py)
