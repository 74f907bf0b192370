# The oldest Clang and GCC, without warnings; LLVM's OpenMP and none; and hostile CFLAGS.
source .ci/common.sh
conda_environment clang clang=14 llvm-openmp=14
conda_environment gcc gcc_linux-64=11
CLANG=$SCRATCH/clang GCC=$SCRATCH/gcc/bin/x86_64-conda-linux-gnu-gcc
isa=$(best_isa)

# Every set is checked for warnings, but there is only time to build one.
AVX2="-mavx2 -mfma -mf16c"
for set in portable: "avx2:$AVX2" "avx512:$AVX2 -mavx512f -mavx512dq -mavx512bw -mavx512vl"; do
    for bits in 32 64; do
        "$CLANG/bin/clang" $STRICT -fsyntax-only -DFL_ISA="${set%:*}" ${set#*:} -DFL_BITS=$bits src/kernels.c
    done
done

enter_copy with_clang
CC=$CLANG/bin/clang LDSHARED="$CLANG/bin/clang -shared -L$CLANG/lib -Wl,-rpath,$CLANG/lib" \
    CFLAGS="$STRICT -isystem $CLANG/include" FASTLOSS_BUILD_ISA=$isa build_here
"$PYTHON" -c "import fastloss; assert fastloss.info()['openmp']"
run_tests "${CORE_TESTS[@]}" tests/test_{special_values,same_bits,small_losses,cdist,lazy_logits}.py

# As in conda, where LLVM's OpenMP serves every library.
conda_environment openmp llvm-openmp
(cd "$ROOT" && LD_PRELOAD=$SCRATCH/openmp/lib/libomp.so run_tests tests/test_processes.py -k sklearn)

# This copy also follows the manual's recipe for a new loss.
enter_copy with_gcc
"$PYTHON" .ci/follow_recipe.py
CC=$GCC LDSHARED="$GCC -shared" CFLAGS="$STRICT -O0 -ffast-math" FASTLOSS_OPENMP=0 \
    FASTLOSS_BUILD_ISA=$isa build_here
"$PYTHON" -c "
import sys, fastloss
assert not fastloss.info()['openmp']
assert sys.float_info.min / 2 > 0, 'importing turned on flush-to-zero'"
run_tests tests/test_{accuracy,gradients,routes,dask}.py -k "total_variation or twin"
run_tests "${CORE_TESTS[@]}" tests/test_{processes,same_bits}.py
gcc $STRICT -fopenmp -fsyntax-only src/runtime/*.c
