# The tests that reach C, under AddressSanitizer and UBSan, on the best instruction set.
source .ci/common.sh

# The team of POSIX threads, under ThreadSanitizer, which needs fixed addresses.
gcc -O1 -g -fsanitize=thread -Isrc tests/team_stress.c src/runtime/{threads,team_posix,process}.c \
    -o "$SCRATCH/team_stress"
setarch -R "$SCRATCH/team_stress"

isa=$(best_isa)
enter_copy sanitized
# Checks of pointers to locals keep the inlined loops from folding, and each variant then takes over
# ten minutes to compile. AddressSanitizer still sees every access to an array or a tile.
LEFT_OUT="-fno-sanitize=null,alignment,pointer-overflow,object-size -fno-sanitize-address-use-after-scope"
FASTLOSS_BUILD_ISA=$isa CFLAGS="-fsanitize=address,undefined $LEFT_OUT -fno-sanitize-recover=all -fno-wrapv" build_here

# Python itself is not instrumented, and keeps memory until it exits.
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export ASAN_OPTIONS=detect_leaks=0
"$PYTHON" -c "import fastloss; assert fastloss.info()['openmp']"
run_tests --capture=sys "${CORE_TESTS[@]}" \
    tests/test_{paths,inputs,cdist,compat,evaluation,reports,report_inputs,language_models,lazy_logits,small_losses}.py
