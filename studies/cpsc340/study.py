"""What every question needs: the course's files, a folder for figures, and a stopwatch."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from cities import Cities, read_cities
from matplotlib.axes import Axes

from nearwood import InputError, save_plot


@dataclass
class Study:
    data: Path
    figures: Path
    timings: dict[str, float] = field(default_factory=dict)  # seconds

    def file(self, name: str) -> Path:
        if not (self.data / name).is_file():
            raise InputError(f"there is no {name} in {self.data}; give the folder of the course's files with --data")
        return self.data / name

    def cities(self, size: str = "Small") -> Cities:
        return read_cities(self.file(f"cities{size}.pkl"))

    def save(self, ax: Axes, name: str, title: str | None = None) -> None:
        if title is not None:
            ax.set_title(title)
        self.figures.mkdir(parents=True, exist_ok=True)
        save_plot(ax, self.figures / f"{name}.png", dpi=72)

    def timed(self, job: str, run: Callable[[], object]) -> None:
        """The best of three runs, since the first may have to load compiled code."""
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - started)
        self.timings[job] = min(seconds)
        print(f"{job}: {min(seconds) * 1000:.2f} ms")


def error(model: Any, X: Any, y: np.ndarray) -> float:
    return float(np.mean(model.predict(X) != y))


def errors(model: Any, cities: Cities) -> str:
    training, test = error(model, cities.X, cities.y), error(model, cities.X_test, cities.y_test)
    return f"training error {training:.4f}, test error {test:.4f}"
