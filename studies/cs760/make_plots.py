"""Draw the three plots of CS760 homework 1 beside this file, and print the figures that its page quotes."""

import argparse
import os
from pathlib import Path

from nearwood.analysis.metrics import roc
from nearwood.course import assignment, figures
from nearwood.course.example_files import read_examples

LEARNING_KS = (1, 3, 5, 10, 20)
ROC_KS = (3, 10, 30)


def main() -> None:
    course = os.environ.get("NEARWOOD_COURSE_DATA")
    parser = argparse.ArgumentParser(description=__doc__)
    default = course and Path(course) / "cs760" / "datasets"
    parser.add_argument("--data", type=Path, default=default, required=not course, help="the folder of the JSON files")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent, help="the folder for the plots")
    arguments = parser.parse_args()

    train, validation, test = read_examples(
        *(f"{arguments.data}/digits_{part}.json" for part in ("train", "val", "test"))
    )
    tuning = assignment.tuned(train, validation, test, 20)
    figures.save_tuning(tuning, arguments.out / "tune_k.pdf")
    print(f"digits: best k {tuning.best_k}, test accuracy {tuning.test_accuracy:.4f}")

    sizes, curves = assignment.prefix_sizes(len(train.table)), assignment.prefix_accuracies(train, test, LEARNING_KS)
    figures.save_learning_curves(sizes, curves, arguments.out / "learning_curve.pdf")
    print("rows", *sizes)
    for k, scores in curves.items():
        print(f"k = {k}:", *(f"{score:.4f}" for score in scores))

    train, test = read_examples(*(f"{arguments.data}/votes_{part}.json" for part in ("train", "test")))
    is_positive, confidences = test.target.values == 0, {k: assignment.confidences(train, test, k) for k in ROC_KS}
    figures.save_roc_curves(is_positive, confidences, train.target.classes[0], arguments.out / "roc_curve.pdf")
    for k, confidence in confidences.items():
        curve = roc(is_positive, confidence)
        best = [curve.true_positive_rates[curve.false_positive_rates <= limit].max() for limit in (0, 0.05, 0.1, 0.35)]
        print(
            f"votes, k = {k}: AUC {curve.auc:.3f}; TPR at FPR up to 0, 0.05, 0.1, 0.35:",
            *(f"{tpr:.3f}" for tpr in best),
        )


if __name__ == "__main__":
    main()
