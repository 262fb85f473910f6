#!/usr/bin/env bash
# Install nearwood in a clean environment, and use it from outside the checkout.
# Usage: check_wheel.sh PYTHON [PIP ARGUMENTS]. With no pip arguments, it builds and installs the wheel.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m venv "$scratch/env"
shift
export PATH="$scratch/env/bin:$PATH"
if [ $# = 0 ]; then
  pip wheel --quiet --no-deps --wheel-dir "$scratch" "$root"
  set -- --constraint "$root/constraints.txt" "$scratch"/*.whl
fi
pip install --quiet "$@"

cp -r "$root/samples" "$scratch"
cd "$scratch"
echo '{"metadata": {"features": [["x", "numeric"], ["label", ["a", "b"]]]}, "data": [[1, "a"], [2, "b"]]}' > two.json
knn_classifier 3 samples/digits_{train,test}.json | tail -n 1
hyperparam_tune 3 samples/digits_{train,val,test}.json --plot tune.pdf | tail -n 1
learning_curve 3 samples/digits_{train,test}.json | tail -n 1
roc_curve 1 two.json two.json | tail -n 1
nearwood report samples/penguins.csv --target species -o report.html
nearwood classify samples/penguins.csv samples/penguins.csv --target species -o predictions.xlsx
nearwood describe predictions.xlsx > /dev/null
sed -n '/^```python/,/^```$/{/^```/!p}' "$root/README.md" | python -
python -c 'import importlib.resources as r, sys; sys.exit(not (r.files("nearwood") / "py.typed").is_file())'
echo "the installed package works"
