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

# Debian's arm64 Python, unpacked beside the system's.
ARM=$SCRATCH/arm
mkdir -p "$ARM"/{lists/partial,archives/partial,root}
APT=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o Dir::State::lists="$ARM/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$ARM")
"${APT[@]}" update
"${APT[@]}" install -y --download-only --no-install-recommends python3 libpython3-dev libgomp1 libstdc++6
for package in "$ARM"/archives/*.deb; do dpkg -x "$package" "$ARM/root"; done
emulated=(env PYTHONPATH="$ARM/site" qemu-aarch64 -L "$ARM/root" "$ARM/root/usr/bin/python3")
version=$("${emulated[@]}" -c "import sysconfig; print(sysconfig.get_python_version())")
"$PYTHON" -m pip install -q --target "$ARM/site" --only-binary :all: --python-version "$version" \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 numpy Cython setuptools pytest mpmath

enter_copy aarch64
FASTLOSS_BUILD_ISA=neon CFLAGS="-Wall -Wextra -Werror -idirafter $ARM/root/usr/include" "${emulated[@]}" setup.py -q build_ext --inplace
"${emulated[@]}" -c "import fastloss; assert fastloss.info()['available_isas'] == ['neon']"
"${emulated[@]}" -m pytest -q "${CORE_TESTS[@]}" &
"${emulated[@]}" -m pytest -q -p no:cacheprovider tests/test_{accuracy,special_values,inputs,cdist,small_losses}.py \
    -k "weights_and_reductions or infinities or nan_stays or zeros or every_float16 or half_precision or sure_class or tied_tops or close or tiny"
wait $!
