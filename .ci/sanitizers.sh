# The suite under AddressSanitizer and UBSan.
source .ci/common.sh
enter_copy sanitized
CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-wrapv" build_here

# Python itself is not instrumented, and keeps memory until it exits.
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export ASAN_OPTIONS=detect_leaks=0
"$PYTHON" -c "import fastloss; assert fastloss.info()['openmp']"
# Those tests count threads and time signals, which the sanitizer's runtime changes.
"$PYTHON" -m pytest -q --capture=sys --ignore tests/test_processes.py
