#!/usr/bin/env bash
# check.sh [OPTION]...: lists the corpus's kernels that the engine cannot run, and checks its
# manifests with these options. Builds the corpus if it is absent. WARPCHECK names the command.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
most_unsupported=2

if [ -z "${WARPCHECK:-}" ]; then
  (cd "$here/../.." && cargo build --release --quiet --package warpcheck-cli)
  WARPCHECK=${CARGO_TARGET_DIR:-$here/../../target}/release/warpcheck
fi
# make.sh writes this file last.
[ -f "$here/ptx/warp_kernels.ptx" ] || "$here/make.sh" "$here/ptx"

kernels=$(for file in "$here"/ptx/*.ptx; do "$WARPCHECK" inspect --format json "$file" || exit; done)
python3 -c '
import json, sys
kernels = [json.loads(line) for line in sys.stdin]
refused = [kernel for kernel in kernels if kernel["unsupported"]]
for kernel in refused:
    print(kernel["kernel"] + ":", ", ".join(kernel["unsupported"]))
print(f"{len(kernels) - len(refused)} of {len(kernels)} kernels have nothing unsupported")
sys.exit(len(refused) > int(sys.argv[1]))
' "$most_unsupported" <<<"$kernels"

"$WARPCHECK" check "$here/cases" "$@"
