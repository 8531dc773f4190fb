#!/bin/sh
# Cargo runs the compiler through this, so that a module holds no path of its author's machine.
# As RUSTFLAGS, these would hide the flags in the author's own configuration. The last match wins.
if [ -n "$CARGO_MANIFEST_DIR" ]; then
    package=$CARGO_PKG_NAME-$CARGO_PKG_VERSION
    set -- "$@" --remap-path-scope=object \
        --remap-path-prefix="$(pwd -P)=." \
        --remap-path-prefix="$SALTERN_SYSROOT=rust" \
        --remap-path-prefix="$CARGO_MANIFEST_DIR=$package" \
        ${OUT_DIR:+"--remap-path-prefix=$OUT_DIR=$package/out"}
fi
exec ${SALTERN_NEXT_WRAPPER:+"$SALTERN_NEXT_WRAPPER"} "$@"
