"""ccbench sharing: what it finds in repeated runs, and what it costs."""

import json
import tempfile

from harness import BUILD, CCBENCH, cost, median, output, peak_mib, row, seconds
from machine import SOURCE

FAULTS = ["counters", "plain_counters", "counters_amid_work", "heap", "stack", "processes", "head_and_tail",
          "lock_beside_data", "store_beside_load"]
CLEAN = ["read_only", "rare_look", "handed_over", "private_forks"]
RUNS = 20


def build(folder, name, source, *flags):
    output("cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", *flags, f"{SOURCE}/{source}", "-o", f"{folder}/{name}")
    return f"{folder}/{name}"


def verdicts(folder, *command):
    output(CCBENCH, "sharing", "--output", f"{folder}/out.json", "--force", "--", *command)
    with open(f"{folder}/out.json") as file:
        return [line["verdict"] for line in json.load(file)["results"][0]["lines"]]


def sharing_finds():
    with tempfile.TemporaryDirectory() as folder:
        plain = build(folder, "plain", "tests/subjects/sharers.c")
        padded = build(folder, "padded", "tests/subjects/sharers.c", "-DPADDED")
        for name in FAULTS:
            gain = int(output(padded, name, "200")) / int(output(plain, name, "200"))
            found = sum(verdicts(folder, plain, name, "200")[:1] == ["false"] for _ in range(RUNS))
            row(f"sharing finds {name}", f"{found} of {RUNS}; padded, it is {gain:.2f} times as fast", "19 of 20",
                found >= 0.95 * RUNS if gain >= 1.1 else None)
        clean = [(padded, name) for name in FAULTS] + [(plain, name) for name in CLEAN]
        accused = [name for program, name in clean * 3 if verdicts(folder, program, name, "200")]
        row("sharing accuses a clean program", f"{len(accused)} of {3 * len(clean)} runs {' '.join(accused)}", "never",
            not accused)


def sharing_cost():
    with tempfile.TemporaryDirectory() as folder:
        padded = build(folder, "padded", "tests/subjects/sharers.c", "-DPADDED")
        watched = (CCBENCH, "sharing", "--")
        for name in ("counters", "read_only"):
            kept = median(int(output(*watched, padded, name, "1000")) / int(output(padded, name, "1000"))
                          for _ in range(3))
            added = cost(*watched, padded, name, "1000") - cost(padded, name, "1000")
            row(f"sharing, added time, {name}", f"{1 / kept - 1 + added:.1%} of a second", "10%",
                1 / kept - 1 + added <= 0.1)
    feed = f"{BUILD}/tests/tools/feed_sharing"
    elapsed, growth = seconds(feed, "1000000", trials=3), peak_mib(feed, "1000000") / peak_mib(feed, "100000")
    row("sharing, a million made-up samples", f"{elapsed:.2f} s; {growth:.2f} times the memory of a tenth", "2 s, flat",
        elapsed < 2 and growth < 1.2)


SECTIONS = (sharing_finds, sharing_cost)
