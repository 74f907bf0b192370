# GCC and Clang without warnings, a build without OpenMP, and hostile CFLAGS.
source .ci/common.sh
install_debian clang libomp-dev
STRICT="-Wall -Wextra -Werror"

enter_copy clang
CC=clang LDSHARED="clang -shared" CFLAGS=$STRICT build_here
"$PYTHON" -c "import fastloss; assert fastloss.info()['openmp']"
"$PYTHON" -m pytest -q "${CORE_TESTS[@]}" tests/test_{accuracy,paths,special_values,same_bits}.py

# This copy also follows the manual's recipe for a new loss.
enter_copy gcc
recipe() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/\`\`\`/!p}" docs/architecture.md; }
recipe c >>src/kernels/regression.h
recipe python >>fastloss/_regression.py
sed -i 's/&huber_kernel,/& \&log_cosh_kernel,/' src/kernels.c
CFLAGS="$STRICT -O0 -ffast-math" FASTLOSS_OPENMP=0 build_here
"$PYTHON" -c "
import sys, fastloss
assert not fastloss.info()['openmp'] and fastloss.get_num_threads() == 1
assert sys.float_info.min / 2 > 0, 'importing turned on flush-to-zero'"
"$PYTHON" -c "
import numpy as np
from fastloss._regression import log_cosh_loss
x = np.linspace(-9, 9, 100)
np.testing.assert_allclose(log_cosh_loss(x, 0 * x, reduction='none'), np.log(np.cosh(x)), 1e-12)"
"$PYTHON" -m pytest -q "${CORE_TESTS[@]}" tests/test_special_values.py
gcc $STRICT -fopenmp -fsyntax-only src/parallel.c
