"""The main job: right against a plain chase, and fast against the 2013 tool."""

import glob
import os
import signal
import subprocess

from harness import *


def accuracy():
    cells = [("load", state, 0.02) for state in ("modified", "exclusive")]
    cells += [(op, state, 0.05) for state in ("modified", "exclusive", "shared") for op in ("cas", "fai", "tas", "swap")]
    cells += [(op, "invalid", 0.1 if op in ("load", "store") else 0.05) for op in ("load", "store", "cas", "fai", "tas", "swap")]
    for operation, state, within in cells:
        name = f"{operation}_{'from' if operation == 'load' else 'on'}_{state}".upper()
        if subprocess.run([f"{BUILD}/tests/tools/reference", operation, state, X, Y], capture_output=True).returncode == 3:
            row(f"{name} / reference", "the reference cannot flush here", "", None)
            continue
        ratio_row(f"{name} / reference", lambda: event_ns(name), lambda: reference_ns(operation, state), 1 - within, 1 + within)
    for state in ("MODIFIED", "EXCLUSIVE", "SHARED"):
        ratio_row(f"STORE / FAI on {state}", lambda: event_ns(f"STORE_ON_{state}"), lambda: event_ns(f"FAI_ON_{state}"), 0.8, 1.3)
    for name in ("LOAD_FROM_MODIFIED", "STORE_ON_MODIFIED", "FAI_ON_SHARED"):
        ratio_row(f"--batch 1 / default, {name}", lambda: event_ns(name, "--batch", "1"), lambda: event_ns(name), 0.95, 1.05)
    cycles = median(result("-t", "LOAD_FROM_L1")["latency_cycles"] for _ in range(TRIALS))
    row("LOAD_FROM_L1", f"{cycles:.2f} cycles", "3.5 to 5.5 on x86", 3.5 <= cycles <= 5.5)


def repeatability():
    measures = (lambda: event_ns("LOAD_FROM_MODIFIED"), lambda: reference_ns("load", "modified"))
    pairs = [[abs(measure() / measure() - 1) for measure in measures] for _ in range(4 * TRIALS)]
    ours, plain = map(median, zip(*pairs))
    row("two runs back to back", f"{ours:.1%} apart; the reference {plain:.1%}", "2% or the reference's", ours <= max(0.02, plain))


def steadiness():
    """The range of many runs, each beside the plain chain."""
    ours, plain = zip(*((event_ns("FAI_ON_INVALID"), reference_ns("fai", "invalid")) for _ in range(6 * TRIALS)))
    span = lambda values: max(values) / min(values) - 1
    row("FAI_ON_INVALID, range of the runs", f"{min(ours):.0f} to {max(ours):.0f} ns; the chain {min(plain):.0f} to {max(plain):.0f}", "the chain's, and 5%", span(ours) <= span(plain) + 0.05)


def classic_seconds(path, number):
    """The 2013 tool forks, may hang, and leaves files that hang its next run."""
    before = set(glob.glob("/dev/shm/*"))
    start = time.perf_counter()
    child = subprocess.Popen([path, "-t", str(number), "-x", X, "-y", Y], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        child.communicate(timeout=10)
        elapsed = time.perf_counter() - start if child.returncode == 0 else None
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGKILL)
        child.communicate()
        elapsed = None
    for leftover in set(glob.glob("/dev/shm/*")) - before:
        if "cache_line" in leftover or "barrier" in leftover:
            os.unlink(leftover)
    return elapsed


def speed():
    ours = lambda number, *more: (CCBENCH, "-t", str(number), "-x", X, "-y", Y, *more)
    path = peer("CLASSIC", "whole process against the 2013 tool", "30 or 10 times")
    names = [each["event"] for each in json.loads(output(CCBENCH, "--list", "--format", "json"))["results"]]
    for number in range(34) if path else ():
        name = names[number]
        if number == 27 or cost(*ours(number)) is None:
            continue
        trials = [(classic_seconds(path, number), seconds(*ours(number), trials=5), seconds(*ours(7), trials=5))]
        if trials[0][0] is None:
            row(f"time, {name}", f"{trials[0][1] * 1e3:.1f} ms; the 2013 tool fails", "", None)
            continue
        trials += [(classic_seconds(path, number) or trials[0][0], seconds(*ours(number), trials=5), seconds(*ours(7), trials=5)) for _ in range(2)]
        theirs, mine, load = map(median, zip(*trials))
        if number == 24 or number >= 26:
            row(f"time, {name}", f"{mine * 1e3:.1f} ms; load {load * 1e3:.1f}; the 2013 tool {theirs * 1e3:.0f}", "25 ms, or as load", mine <= max(0.025, load))
            continue
        strict = number == 7 or 12 <= number <= 25
        row(f"time, {name}", f"{theirs / mine:.1f} times ({mine * 1e3:.1f} / {theirs * 1e3:.0f} ms; load {load * 1e3:.1f})",
            "30 times" if strict else "10 times, or as load", theirs / mine >= 30 or (not strict and (theirs / mine >= 10 or mine <= load)))
    chase = seconds(*ours(27), trials=3)
    row("time, LOAD_FROM_MEM_SIZE", f"{chase:.2f} s", "2 s", chase < 2)
    peak = max(peak_mib(*ours(number)) for number in (3, 5, 7, 11, 24))
    row("peak memory", f"{peak:.1f} MiB", "16 MiB", peak < 16)
    growth = median(cost(*ours(7, "-r", "1000000")) / cost(*ours(7, "-r", "100000")) for _ in range(3))
    row("-r times ten", f"{growth:.1f} times", "11 times", growth <= 11)


SECTIONS = (accuracy, repeatability, steadiness, speed)
