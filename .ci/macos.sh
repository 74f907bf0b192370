# Compiles and links for Apple's chips, without warnings. Nothing here can run the result.
source .ci/common.sh
"$PYTHON" -m pip install -q --target "$SCRATCH/zig" ziglang
"$PYTHON" -m pip install -q --target "$SCRATCH/mac" --only-binary :all: --platform macosx_14_0_arm64 numpy
export ZIG_GLOBAL_CACHE_DIR=$SCRATCH/cache
ZIG="$SCRATCH/zig/ziglang/zig cc -target aarch64-macos"

enter_copy macos
CC=$ZIG LDSHARED="$ZIG -shared -undefined dynamic_lookup" \
    CFLAGS="$STRICT -I$SCRATCH/mac/numpy/_core/include" FASTLOSS_OPENMP=0 FASTLOSS_BUILD_ISA=neon build_here
for module in fastloss/_binding/*.so; do
    test "$(od -An -N8 -tx1 "$module" | tr -d ' ')" = cffaedfe0c000001 # Mach-O, arm64
done
