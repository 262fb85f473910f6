"""Peak memory, the first run's compiling, and the wait after Ctrl-C, each in a process of its own. Linux only."""

import os
import subprocess
import sys
import tempfile

PRELUDE = """
import os, resource, signal, threading, time
import numpy as np
from nearwood import KNNClassifier
from nearwood import TreeClassifier, TreeRegressor

def table(rows):
    X = np.random.default_rng(0).random((rows, 20))
    return X, X[:, 0] + X[:, 1] > 1 + 0.3 * X[::-1, 2]
"""
MEMORY = """
model = {model}
model.fit(*table(5000)).predict(table(500)[0])
X, y = table({rows})
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model.fit(X, y).predict(X[:1000])
print(f"{{(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / X.nbytes:.2f}} times the table")
"""
FROM_A_FILE = """
import subprocess, sys, tempfile
with tempfile.TemporaryDirectory() as folder:
    write = f"from benchmarks.reading import numbers; numbers().write_csv('{folder}/table.csv')"
    subprocess.run([sys.executable, "-c", write], check=True)
    fit = ["fit", f"{folder}/table.csv", "--target=y", "-k5", "-o", f"{folder}/model.nw"]
    process = subprocess.Popen([sys.executable, "-m", "nearwood", *fit], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
assert not status
print(f"{usage.ru_maxrss * 1024 / (2_000_000 * 20 * 8):.2f} times the table")
"""
COMPILING = """
X, y = table(5000)
started = time.perf_counter()
{model}.fit(X, y).predict(X)
print(f"{{time.perf_counter() - started:.1f}} s")
"""
FIRST_COMMAND = """
import subprocess, sys, tempfile
from benchmarks.tables import flights
with tempfile.TemporaryDirectory() as folder:
    flights()[:20_000].to_csv(f"{{folder}}/table.csv", index=False)
    command = [sys.executable, "-m", "nearwood", "{command}", "table.csv", "--target=late", "-o", "{output}"]
    times = []
    for _ in range(2):
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
print(f"{{times[0] - times[1]:.1f}} s")
"""
INTERRUPTING = """
X, y = table(10_000_000)
model, waits = KNNClassifier().fit(X, y), []
for delay in (0.5, 1.5, 2.5, 5, 8):
    started = time.perf_counter()
    threading.Timer(delay, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
    try:
        model.predict(X)
    except KeyboardInterrupt:
        waits.append(time.perf_counter() - started - delay)
print(f"{max(waits):.2f} s")
"""


def markdown() -> str:
    jobs = [
        ("kNN memory, 10,000,000 by 20", MEMORY.format(model="KNNClassifier()", rows=10**7), "1.5 times"),
        (
            "tree memory, 5,000,000 by 20, depth 12",
            MEMORY.format(model="TreeClassifier(12)", rows=5 * 10**6),
            "2 times",
        ),
        ("`nearwood fit -k 5` from CSV, 2,000,000 by 20, whole process", FROM_A_FILE, "3 times"),
        ("first kNN run, compiling", COMPILING.format(model="KNNClassifier()"), "10 s"),
        ("first tree run, compiling", COMPILING.format(model="TreeClassifier()"), "10 s"),
        ("first run of a tree on numbers, compiling", COMPILING.format(model="TreeRegressor()"), "10 s"),
        *(
            (f"first `nearwood {command}`, compiling", FIRST_COMMAND.format(command=command, output=output), "10 s")
            for command, output in (("fit", "model.nw"), ("report", "report.html"))
        ),
        ("Ctrl-C in a search of 10,000,000 by 20, worst of 5", INTERRUPTING, "1 s"),
    ]
    lines = ["| what | measured | limit |", "| --- | ---: | ---: |"]
    for name, program, limit in jobs:
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if "compiling" in name else {})
            measured = subprocess.check_output([sys.executable, "-c", PRELUDE + program], env=environment, text=True)
        lines.append(f"| {name} | {measured.strip()} | {limit} |")
    return "\n".join(lines)
