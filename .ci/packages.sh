# The sdist, the wheel and a git URL, each in a clean environment, on old and new Python and NumPy.
source .ci/common.sh

main_job() {
    "$1" -c "
import sys, numpy as np, fastloss as fl
assert fl.__file__.startswith(sys.prefix)
logits, labels = np.random.default_rng(0).standard_normal((512, 5000), np.float32), np.arange(512)
assert abs(fl.cross_entropy(logits, labels) / fl.reference.cross_entropy(logits.astype(float), labels) - 1) < 1e-6
print(sys.version.split()[0], np.__version__, fl.info())"
    "$(dirname "$1")/fastloss" info >/dev/null
}

enter_copy sources
"$PYTHON" -m build --sdist --outdir "$SCRATCH" >/dev/null
sdist=$(echo "$SCRATCH"/*.tar.gz)
cd "$SCRATCH"
for version in 3.11 3.13; do
    micromamba create -q -y -p "$SCRATCH/python$version" -c conda-forge "python=$version" pip >/dev/null
    base=$SCRATCH/python$version/bin/python
    "$base" -m pip wheel -q --no-cache-dir --no-deps --wheel-dir "wheel$version" "$sdist"
    for source in "$sdist" "git+file://$ROOT" "wheel$version"/*.whl; do
        "$base" -m venv --clear clean
        clean/bin/python -m pip install -q "$source"
        main_job clean/bin/python
        if [ $version = 3.11 ]; then # NumPy 1.26 does not support 3.13
            clean/bin/python -m pip install -q 'numpy==1.26.*'
            main_job clean/bin/python
        fi
    done
    # The whole suite on the installed wheel, with the oldest NumPy and with the newest Python.
    clean/bin/python -m pip install -q 'fastloss[test]' "numpy==$(clean/bin/python -c 'import numpy; print(numpy.__version__)')"
    rm -rf sources/fastloss
    clean/bin/python -m pytest -q sources/tests
done
