"""The whole-machine commands, reports and counters, beside their peers."""

import re
import shutil
import sys
import tempfile

from events import classic_seconds
from harness import *

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "support"))
from product import SOURCE, matrix_csv, server

PAIR = ("--cpus", f"{X},{Y}")
ON_TWO = ("taskset", "-c", f"{X},{Y}")


def matrix():
    one_more = lambda: (cost(CCBENCH, "matrix", *PAIR, "--passes", "101") - cost(CCBENCH, "matrix", *PAIR, "--passes", "1")) / 100
    if path := peer("C2CLAT", "matrix, one more pass over a pair", "75 times less"):
        ours, theirs = map(median, zip(*((one_more(), cost(*ON_TWO, path) - cost(*ON_TWO, path, "-s", "1")) for _ in range(TRIALS))))
        row("matrix, one more pass over a pair", f"{theirs / ours:.0f} times ({ours * 1e3:.2f} / {theirs * 1e3:.1f} ms)", "75 times less", theirs / ours >= 75)
    cell = lambda *more: result("matrix", *PAIR, *more)["latency_ns"][0][1]
    ratio_row("matrix / single event", cell, lambda: event_ns("LOAD_FROM_MODIFIED"), 0.95, 1.05)
    ratio_row("matrix PINGPONG_CAS / plain ping-pong", lambda: cell("-t", "PINGPONG_CAS"), lambda: reference_ns("pingpong", "-"), 0.9, 1.1)


def memory():
    curve = lambda: result("memory", "--max", "256M", "-x", X)
    if path := peer("MULTICHASE", "memory, time for each size", "15 times less"):
        ours = seconds(CCBENCH, "memory", "--max", "256M", trials=3) / len(curve()["points"])
        theirs = median(cost(path, "-m", size, "-n", "1") for size in ("256k", "4m", "64m"))
        row("memory, time for each size", f"{theirs / ours:.0f} times ({ours * 1e3:.0f} / {theirs * 1e3:.0f} ms)", "15 times less", theirs / ours >= 15)
    for name, size in (("L1", 16 << 10), ("L2", 192 << 10), ("memory", 256 << 20)):
        point = lambda: next(point["latency_ns"] for point in result("memory", "--max", str(size), "-x", X)["points"] if point["bytes"] == size)
        ratio_row(f"memory curve / plain chase, {name}", point, lambda: reference_ns("chase", size), 0.9, 1.1, trials=3)


def survey():
    ours = seconds(*ON_TWO, CCBENCH, "table")
    if path := peer("CLASSIC", "table on two CPUs", "50 times less"):
        theirs = sum(filter(None, (classic_seconds(path, number) for number in (0, 2, 3, 5, 6, 7, 8, 11, 16, 17, 18, 19, 20, 21, 22, 23, 25))))
        row("table on two CPUs", f"{theirs / ours:.0f} times ({ours:.2f} / {theirs:.1f} s for fewer cells)", "50 times less", theirs / ours >= 50)
    # One drift of the machine moves every remote figure of a pair at once, so a share needs many pairs.
    pair_count = 4 * TRIALS
    with tempfile.TemporaryDirectory() as folder:
        elapsed = median(cost(*ON_TWO, CCBENCH, "survey", "--output", f"{folder}/{number}.json") for number in range(pair_count + 1))
        row("survey on two CPUs", f"{elapsed:.1f} s", "10 s", elapsed < 10)
        shares, moved = [], 0
        for number in range(pair_count):
            figures = result("compare", f"{folder}/{number}.json", f"{folder}/{number + 1}.json")["figures"]
            # A twofold change in the pair's latency is the host moving the vCPUs: a changed machine.
            if any("LOAD_FROM_MODIFIED" in figure["figure"] and not 0.5 < figure["ratio"] < 2 for figure in figures):
                moved += 1
            else:
                shares.append(sum(figure["verdict"] in ("slower", "faster") for figure in figures) / len(figures))
        share = statistics.mean(shares or [1])
        row("figures called different, same machine", f"{share:.1%} ({moved} of {pair_count} pairs discarded)", "5%", share <= 0.05 if shares else None)


def validate():
    elapsed = seconds(*ON_TWO, CCBENCH, "validate", "-e", "timing")
    row("timing checks on two CPUs", f"{elapsed:.1f} s", "3 s", elapsed < 3)


def governors():
    """On the simulated machine, whose clock is virtual. These are not measurements."""
    truth = {"same_l3": 25, "other_l3": 80, "other_package": 190}
    distance = lambda a, b: "same_l3" if a // 16 == b // 16 else "other_l3" if a // 192 == b // 192 else "other_package"
    for governor in ("performance", "schedutil", "ondemand", "conservative"):
        for command, limit_s in (("matrix", 40), ("survey", 60), ("validate", 10)):
            document = json.loads(output(f"{BUILD}/tests/tools/simulate", server(2, 12, 8, 2), command, governor))
            errors = [abs((cell or 0) / truth[distance(a, b)] - 1) for matrix in document["results"] if matrix["kind"] == "matrix"
                      for a, cells in zip(matrix["cpus"], matrix["latency_ns"]) for b, cell in zip(matrix["cpus"], cells) if a != b]
            cells = f"; {len(errors)} cells within {max(errors):.1%}" if errors else ""
            row(f"simulated {command}, 384 CPUs, {governor}", f"{document['simulated_s']:.1f} s{cells}", f"{limit_s} s" + ("; all, within 3%" if errors else ""),
                document["simulated_s"] <= limit_s and (command == "validate" or (len(errors) == 192 * 191 and max(errors) <= 0.03)))


def large_inputs():
    with tempfile.TemporaryDirectory() as folder:
        def saved(name, text):
            with open(f"{folder}/{name}", "w") as file:
                file.write(text)
            return file.name

        output("lstopo-no-graphics", "-i", server(4, 16, 8, 2), f"{folder}/1024.xml")
        plan = ("--dry-run", "--topology", f"{folder}/1024.xml")
        commands = [(CCBENCH, "survey", *plan), (CCBENCH, "matrix", "--cpus", "all", *plan), (CCBENCH, "report", saved("1024.csv", matrix_csv(1024)))]
        elapsed, peak = sum(seconds(*command, trials=3) for command in commands), max(peak_mib(*command) for command in commands)
        row("plan, group and print 1,024 CPUs", f"{elapsed:.2f} s, {peak:.0f} MiB", "2 s, 256 MiB", elapsed < 2 and peak < 256)

        page = lambda size: (CCBENCH, "report", saved(f"{size}.csv", matrix_csv(size)), "--format", "html")
        large = page(512)
        elapsed, html, svg = seconds(*large), len(output(*large)) / 1e6, len(output(*large[:-1], "svg")) / 1e6
        row("512 CPUs: import, groups and page", f"{elapsed:.2f} s; page {html:.2f} MB; SVG {svg:.2f} MB", "1 s, 3 MB, 1 MB", elapsed < 1 and html < 3 and svg < 1)
        larger = page(1620)
        time_growth, memory_growth = seconds(*larger, trials=3) / elapsed, peak_mib(*larger) / peak_mib(*large)
        row("ten times the cells", f"{time_growth:.1f} times the time, {memory_growth:.1f} the memory", "about 10", max(time_growth, memory_growth) < 11)

        for name, shape in (("two CPUs", server(1, 1, 2, 1)), ("384 CPUs", server(2, 12, 8, 2))):
            text = output(f"{BUILD}/tests/tools/simulate", shape, "survey")
            files = [saved(f"host{number}.json", text.replace('"host":"simulated"', f'"host":"host{number}"')) for number in range(500)]
            elapsed, tenth = seconds(CCBENCH, "compare", *files, trials=3), seconds(CCBENCH, "compare", *files[:50], trials=3)
            row(f"compare 500 surveys of {name}", f"{elapsed:.1f} s ({len(text) // 1000} kB each; {elapsed / tenth:.1f} times that of 50)", "15 s", elapsed < 15)


def counters():
    if not shutil.which("perf") or cost(CCBENCH, "stat", "-e", "page-faults", "--", "true") is None:
        return row("stat and profile beside perf", "it needs perf, and access to software events", "", None)
    with tempfile.TemporaryDirectory() as folder:
        subject = f"{folder}/subject"
        output("cc", "-O1", "-g", "-D_GNU_SOURCE", "-pthread", f"{SOURCE}/tests/subjects/subject.c", f"{SOURCE}/tests/subjects/library.c", "-o", subject)

        def counted(*words):
            return json.loads(output(CCBENCH, *words[:-1], "--format", "json", "--output", "-", "--", *words[-1]))["results"][0]

        faulting, spinning = (subject, "pages", "20000"), (subject, "spin", "40")
        theirs = int(output("perf", "stat", "-x,", "--log-fd", "1", "-e", "page-faults", *faulting).split(",")[0])
        ours = counted("stat", "-e", "page-faults", faulting)["counts"][0]["value"]
        row("stat / perf stat, page faults", f"{ours} / {theirs}", "within 1%", abs(ours / theirs - 1) < 0.01)

        perf_profile = lambda *command: ("sh", "-c", f'perf record -q -N -g -e cpu-clock:u -o {folder}/data "$@" && perf report -i {folder}/data --stdio --no-children -g none', "-", *command)
        share, name = re.search(r"([\d.]+)%.*\[\.\] (\w+)", output(*perf_profile(*spinning))).groups()
        top = counted("profile", "-e", "cpu-clock", spinning)["functions"][0]
        row("profile / perf report, top function", f"{top['name']} {top['share']:.1%} / {name} {share}%", "same, within 5 points", top["name"] == name and abs(100 * top["share"] - float(share)) < 5)

        for what, command, mine, perfs in (("stat", ("true",), (CCBENCH, "stat", "-e", "page-faults", "--", "true"), ("perf", "stat", "-e", "page-faults", "true")),
                                           ("profile", spinning, (CCBENCH, "profile", "-e", "cpu-clock", "--", *spinning), perf_profile(*spinning))):
            bare, ours, theirs = map(median, zip(*([cost(*each) for each in (command, mine, perfs)] for _ in range(2 * TRIALS))))
            row(f"{what}, added time / perf's", f"{(ours - bare) / (theirs - bare):.2f} ({(ours - bare) * 1e3:.1f} / {(theirs - bare) * 1e3:.1f} ms)", "0.5", ours - bare <= (theirs - bare) / 2)
    feed = lambda count: (f"{BUILD}/tests/tools/feed_samples", str(count))
    elapsed, growth = seconds(*feed(10**6), trials=3), peak_mib(*feed(10**6)) / peak_mib(*feed(10**5))
    row("a million made-up samples, after the rings", f"{elapsed:.2f} s; {growth:.2f} times the memory of a tenth", "2 s, flat", elapsed < 2 and growth < 1.2)


SECTIONS = (matrix, memory, survey, validate, governors, large_inputs, counters)
