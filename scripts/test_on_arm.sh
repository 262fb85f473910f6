#!/usr/bin/env bash
# Run the search's and the trees' oracle tests on an emulated ARM processor, with and without dot products.
# Usage: test_on_arm.sh PYTHON FOLDER. Debian's Python for arm64 and the packages' ARM wheels are unpacked in FOLDER.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
folder=$(realpath -m "$2")

for program in qemu-aarch64 mmdebstrap; do
  command -v $program >/dev/null || { echo "this needs Debian's qemu-user and mmdebstrap" >&2; exit 1; }
done

if [ ! "$folder/ready" -nt constraints.txt ]; then
  rm -rf "$folder/root" "$folder/packages"
  mkdir -p "$folder/root"
  # It writes an archive, since making a folder with its owners would need root.
  mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,libstdc++6,tzdata bookworm |
    tar --extract --directory "$folder/root" --exclude ./dev
  "$python" -m pip install --quiet --target "$folder/packages" --constraint constraints.txt --only-binary :all: \
    --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    . hypothesis pandas pytest
  rm -r "$folder/packages/nearwood"
  touch "$folder/ready"
fi

# Numba would read the host's features, so each emulated processor's are named.
run_on() {
  NUMBA_CPU_NAME=$1 NUMBA_CPU_FEATURES=$2 NUMBA_CACHE_DIR="$folder/kernels" PYTHONPATH="src:$folder/packages" \
    qemu-aarch64 -L "$folder/root" -cpu "$1" "$folder/root/usr/bin/python3" -m pytest -q -p no:cacheprovider \
    --basetemp "$folder/$1" tests/neighbors/test_search.py tests/table/test_moments.py \
    tests/tree/test_small_trees.py tests/api/test_tree.py tests/tree/test_runs.py
}
run_on cortex-a72 +neon &
without_dot_products=$!
run_on neoverse-n1 +neon,+dotprod || status=$?
wait $without_dot_products
exit "${status:-0}"
