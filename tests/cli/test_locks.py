"""ccbench locks, with real threads and users' own locks."""

import csv
import json
import os
import xml.etree.ElementTree as ElementTree

from product import CPUS, SOURCE, ProductTest, needs_two_cpus, server

BUILT_IN = ["tas", "ttas", "backoff", "ticket", "anderson", "mcs", "clh", "cohort", "mutex"]
QUICK = ("--cpus", ",".join(map(str, CPUS[:2])), "--duration", "4ms")


class Locks(ProductTest):
    def build(self, name, *flags, source="tests/fixtures/faulty_lock.c"):
        self.shell(*os.environ.get("CC", "cc").split(), "-O2", "-shared", "-fPIC", f"-I{SOURCE}/include", *flags,
                   f"{SOURCE}/{source}", "-o", f"{name}.so")
        return f"./{name}.so"

    def test_every_built_in_lock_and_the_example_get_their_figures(self):
        own = self.build("split", source="examples/lock/split.c")
        result = self.result("locks", "--locks", f"all,{own}", "--think", "0,100", "--critical-lines", 2, *QUICK)
        threads = len(CPUS[:2])
        self.assertEqual([(point["lock"], point["think_ns"], point["threads"]) for point in result["points"]],
                         [(lock, think, count + 1) for lock in BUILT_IN + ["split"] for think in (0, 100)
                          for count in range(threads)])
        self.assertEqual([record["lock"] for record in result["handovers"]], (BUILT_IN + ["split"]) * (threads - 1))
        self.assertEqual(result["failures"], [])
        for point in result["points"]:
            if point["threads"] == 1 and point["ops_per_s"]:
                self.assertEqual((point["handover_share"], point["fairness"]), (0, 1))

    def check_fault(self, fault, words):
        done = self.ccbench("locks", "--locks", f"ticket,{self.build('bad', f'-DFAULT={fault}')},mcs", *QUICK,
                            "--format", "json", status=4)
        self.assertIn(f"the lock 'bad' {words}", done.stderr)
        (result,) = json.loads(done.stdout)["results"]
        self.assertEqual({point["lock"] for point in result["points"]}, {"ticket", "mcs"})
        self.assertEqual([failure["lock"] for failure in result["failures"]], ["bad"])

    @needs_two_cpus
    def test_a_lock_that_does_not_exclude_is_named(self):
        self.check_fault("NO_EXCLUSION", "let two threads in")

    def test_a_lock_that_hangs_or_crashes_is_named_and_the_rest_are_kept(self):
        for fault, words in [("NEVER_RELEASES", "hung"), ("CRASHES", "crashed"), ("EXITS", "ended the program"),
                             ("TOO_LARGE", "asks for")]:
            with self.subTest(fault):
                self.check_fault(fault, words)

    def test_what_a_lock_prints_stays_out_of_the_results(self):
        done = self.ccbench("locks", "--locks", self.build("talks", "-DFAULT=TALKS"), *QUICK, "--format", "json")
        self.assertIn("hello from the lock", done.stderr)
        self.assertTrue(json.loads(done.stdout)["complete"])

    def test_bad_locks_are_refused_before_measuring(self):
        self.refuses(2, "mcs", "locks", "--locks", "mcss")
        self.refuses(2, "absent.so", "locks", "--locks", "absent.so")
        self.refuses(2, "no function ccbench_lock_init", "locks", "--locks",
                     self.build("part", "-Dccbench_lock_init=other"))
        self.refuses(2, "two locks are called 'mcs'", "locks", "--locks", "mcs,./mcs.so")

    def test_the_figures_come_in_every_format_and_are_compared(self):
        name = self.simulated("locks.json", server(2, 2, 2, 2), "locks --locks ticket,mcs --runs 3")
        result = json.loads(self.read(name))["results"][0]
        far = {record["lock"]: record for record in result["handovers"] if record["distance"] == "other_package"}
        self.assertAlmostEqual(far["ticket"]["latency_ns"], 385, delta=2)
        self.assertAlmostEqual(far["mcs"]["transfers"], 575 / 190, delta=0.05)
        self.assertEqual([record["distance"] for record in result["uncontended"][:5]],
                         ["same_cpu", "same_core", "same_l3", "other_l3", "other_package"])
        self.assertAlmostEqual(result["points"][1]["handover_share"], 0.25, delta=0.01)
        for form in ("text", "markdown", "html", "latex"):
            self.assertIn("385", self.ccbench("report", name, "--format", form).stdout)
        self.assertIn("mcs", "".join(ElementTree.fromstring(self.ccbench("report", name, "--format", "svg").stdout)
                                     .itertext()))
        rows = list(csv.DictReader(self.ccbench("report", name, "--format", "csv").stdout.splitlines()))
        self.assertEqual(len(rows), sum(len(result[key]) for key in ("points", "handovers", "uncontended")))
        self.assertEqual(self.result("compare", name, name)["compared"], len(rows))
