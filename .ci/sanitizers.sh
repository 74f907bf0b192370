# The suite under AddressSanitizer and UBSan.
source .ci/common.sh
enter_copy sanitized
# Checks of pointers to locals keep the inlined loops from folding, and each variant then takes over
# ten minutes to compile. AddressSanitizer still sees every access to an array or a tile.
LEFT_OUT="-fno-sanitize=null,alignment,pointer-overflow,object-size -fno-sanitize-address-use-after-scope"
CFLAGS="-fsanitize=address,undefined $LEFT_OUT -fno-sanitize-recover=all -fno-wrapv" build_here

# Python itself is not instrumented, and keeps memory until it exits.
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export ASAN_OPTIONS=detect_leaks=0
"$PYTHON" -c "import fastloss; assert fastloss.info()['openmp']"
# Those tests count threads and time signals, which the sanitizer's runtime changes.
"$PYTHON" -m pytest -q --capture=sys --ignore tests/test_processes.py
