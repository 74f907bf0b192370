# GCC and Clang without warnings, a build without OpenMP, and hostile CFLAGS.
source .ci/common.sh
install_debian clang libomp-dev
STRICT="-Wall -Wextra -Werror"

enter_copy clang
CC=clang LDSHARED="clang -shared" CFLAGS=$STRICT build_here
"$PYTHON" -c "import fastloss; assert fastloss.info()['openmp']"
"$PYTHON" -m pytest -q "${CORE_TESTS[@]}" tests/test_{accuracy,special_values,same_bits}.py

enter_copy gcc
CFLAGS="$STRICT -O0 -ffast-math" FASTLOSS_OPENMP=0 build_here
"$PYTHON" -c "
import sys, fastloss
assert not fastloss.info()['openmp'] and fastloss.get_num_threads() == 1
assert sys.float_info.min / 2 > 0, 'importing turned on flush-to-zero'"
"$PYTHON" -m pytest -q "${CORE_TESTS[@]}" tests/test_special_values.py
gcc $STRICT -fopenmp -fsyntax-only src/parallel.c
