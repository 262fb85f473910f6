"""Build the zip that the CS760 assignment asks for: `make_submission.py NETID FOLDER`."""

import re
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = ("knn_classifier", "hyperparam_tune", "learning_curve", "roc_curve")
PLOTS = ("tune_k.pdf", "learning_curve.pdf", "roc_curve.pdf")


def main(netid: str, folder: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", netid):
        sys.exit("give your NetID, in letters and digits: make submission NETID=name")
    sources = [*(ROOT / name for name in (*SCRIPTS, "LICENSE")), *sorted((ROOT / "src" / "nearwood").rglob("*.py"))]
    target = Path(folder) / f"{netid}.zip"
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sources:
            archive.write(path, Path(netid) / path.relative_to(ROOT))
        for name in PLOTS:
            archive.write(ROOT / "studies" / "cs760" / name, Path(netid) / name)
    print(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
