"""Hand-overs and locks, against a plain harness and lockhammer."""

import json

from harness import BUILD, CCBENCH, X, Y, event_ns, output, ratio_row, result, row, seconds
from machine import server

PAIR = ("--cpus", f"{X},{Y}")
LOCKHAMMER_S = 1.3
SCENARIOS = {"ticket": "x:store@lock y:wait@lock", "mcs": "(y:store@next) {x:load@next x:store@node y:wait@node}"}


def plain(*words):
    return float(output(f"{BUILD}/tests/tools/plain_lock", words[0], X, Y, *words[1:]))


def handover_ns(lock):
    return result("locks", "--locks", lock, "--threads", "1", "--duration", "1ms", *PAIR)["handovers"][0]["latency_ns"]


def period_ns(lock):
    point = result("locks", "--locks", lock, "--threads", "2", "--think", "500", *PAIR)["points"][0]
    return 1e9 / point["ops_per_s"]


def locks():
    ratio_row("HANDOVER / plain harness", lambda: event_ns("HANDOVER"), lambda: plain("flag"), 0.9, 1.1)
    for lock, steps in SCENARIOS.items():
        ratio_row(f"{lock} hand-over / plain harness", lambda: handover_ns(lock), lambda: plain(lock), 0.9, 1.1)
        ratio_row(f"{lock} as --steps / the lock", lambda: result("--steps", steps, *PAIR)["latency_ns"],
                  lambda: handover_ns(lock), 0.85, 1.15)
        ratio_row(f"{lock}, think 500, time each / plain loop", lambda: period_ns(lock),
                  lambda: 1e9 / plain(lock, "500"), 0.9, 1.1, trials=3)
    point_s = seconds(CCBENCH, "locks", "--locks", "mcs", "--threads", "2", *PAIR)
    row("locks, one point, whole process", f"{LOCKHAMMER_S / point_s:.0f} times ({point_s * 1e3:.0f} ms)",
        "25 times below 1.3 s", LOCKHAMMER_S / point_s >= 25)
    all_s = seconds(CCBENCH, "locks", *PAIR, trials=3)
    row("locks on two CPUs", f"{all_s:.2f} s", "2 s", all_s < 2)
    large_s = json.loads(output(f"{BUILD}/tests/tools/simulate", server(2, 12, 8, 2), "locks", "schedutil"))
    row("simulated locks, 384 CPUs, schedutil", f"{large_s['simulated_s']:.1f} s", "60 s", large_s["simulated_s"] < 60)


SECTIONS = (locks,)
