# Under qemu-user: the x86 build on CPUs without AVX-512 or AVX2, and a cross-compiled Arm build.
source .ci/common.sh
PACKAGES=(qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
if ! dpkg -s "${PACKAGES[@]}" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${PACKAGES[@]}" >/dev/null
fi

for pair in Haswell,-avx2:portable Haswell:avx2; do
    emulated=(qemu-x86_64 -cpu "${pair%:*}" "$PYTHON")
    test "$("${emulated[@]}" -c "import fastloss; print(fastloss.info()['isa'])" 2>/dev/null)" = "${pair#*:}"
    "${emulated[@]}" -m pytest -q tests/test_hard_cases.py 2>/dev/null
done

# conda-forge has no Python 3.15 for Arm. This stage tests the C core, so 3.14 will do, on a copy of
# the sources without the newer syntax.
ARM=$SCRATCH/arm
conda_environment arm --platform linux-aarch64 --no-pyc python=3.14
# A CPU with NEON alone. On qemu's default one, NumPy's matrix product returns garbage.
emulated=(env PYTHONPATH="$ARM/site" qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu "$ARM/bin/python3")
"$PYTHON" -m pip install -q --target "$ARM/site" --only-binary :all: --python-version 3.14 \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 numpy Cython setuptools pytest mpmath ml_dtypes

enter_copy aarch64
find fastloss -name '*.py' | xargs sed -i -E 's/^lazy (import|from) /\1 /; s/\bfrozendict\b/dict/g'
CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" FASTLOSS_BUILD_ISA=neon \
    CFLAGS=$STRICT "${emulated[@]}" setup.py -q build_ext --inplace
"${emulated[@]}" -c "import fastloss; assert fastloss.info()['available_isas'] == ['neon']"
"${emulated[@]}" -m pytest -q "${CORE_TESTS[@]}" tests/test_lazy_logits.py -k "not lazy_logits or test_the_product" &
"${emulated[@]}" -m pytest -q -p no:cacheprovider tests/test_{special_values,inputs,cdist,small_losses}.py \
    -k "infinities or zeros or every_float16 or half_precision or sure_class or tied_tops or close or tiny"
wait $!
