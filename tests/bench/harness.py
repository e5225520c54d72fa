"""What the benchmarks share: running programs side by side, and printing the table."""

import json
import os
import statistics
import subprocess
import time

CCBENCH = os.path.abspath(os.environ.get("CCBENCH", "ccbench"))
BUILD = os.path.abspath(os.environ.get("BUILD", "build"))
TRIALS = int(os.environ.get("TRIALS", "7"))
X, Y = (str(cpu) for cpu in (sorted(os.sched_getaffinity(0)) * 2)[:2])
median = statistics.median


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def result(*arguments):
    return json.loads(output(CCBENCH, *arguments, "--format", "json"))["results"][0]


def event_ns(name, *arguments):
    return result("-t", name, "-x", X, "-y", Y, *arguments)["latency_ns"]


def reference_ns(operation, state):
    return float(output(f"{BUILD}/tests/tools/reference", operation, str(state), X, Y))


def cost(*command, limit_s=120):
    """Seconds that a whole process takes; None if it fails or hangs."""
    start = time.perf_counter()
    try:
        subprocess.run(command, check=True, timeout=limit_s, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)
    except subprocess.SubprocessError:
        return None
    return time.perf_counter() - start


def peak_mib(*command):
    return int(subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr.split()[-1]) / 1024


def seconds(*command, trials=TRIALS):
    return median(cost(*command) for _ in range(trials))


def bracketed(subject, standard, trials=TRIALS):
    """Medians of subject, standard and their ratio, and the trials discarded because the
    standard, taken before and after, moved by over 10%."""
    kept, discarded = [], 0
    before = standard()
    while len(kept) < trials and discarded < 4 * trials:
        value, after = subject(), standard()
        if abs(after / before - 1) > 0.1:
            discarded += 1
        else:
            kept.append((value, (before + after) / 2, 2 * value / (before + after)))
        before = after
    return (*map(median, zip(*kept)), discarded) if kept else None


def row(name, figure, target, met):
    verdict = "skipped" if met is None else "met" if met else "MISSED"
    print(f"{name:<46} {figure:<50} {target:<22} {verdict}", flush=True)


def ratio_row(name, subject, standard, low, high, trials=TRIALS):
    found = bracketed(subject, standard, trials)
    if not found:
        return row(name, "the machine never held still", f"{low} to {high}", None)
    value, base, ratio, discarded = found
    row(name, f"{ratio:.3f} ({value:.3g} / {base:.3g} ns, {discarded} discarded)", f"{low} to {high}", low <= ratio <= high)


def peer(variable, name, target):
    """The path of a peer's binary, or None after saying how to give it."""
    path = os.environ.get(variable)
    if not path:
        row(name, f"set {variable} to its binary", target, None)
    return path
