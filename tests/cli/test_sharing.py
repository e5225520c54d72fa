"""ccbench sharing, on real programs through the real kernel."""

import json
import os
import subprocess
import unittest
import xml.etree.ElementTree as ElementTree

from product import CCBENCH, SOURCE, ProductTest, needs, needs_two_cpus

PROBE = subprocess.run([CCBENCH, "sharing", "--", "true"], capture_output=True, text=True)
COMPILER = os.environ.get("CC", "cc").split()
FALSE = {"counters": "stats", "plain_counters": "stats", "counters_amid_work": "stats", "heap": "heap",
         "stack": "stack of thread 0", "processes": "shared memory", "head_and_tail": "queue",
         "lock_beside_data": "config", "store_beside_load": "job"}
TRUE = {"one_counter": "total", "one_mutex": "account"}
CLEAN = ["read_only", "rare_look", "handed_over", "private_forks"]


@unittest.skipIf(PROBE.returncode, PROBE.stderr.strip())
class SharingTest(ProductTest):
    def build(self, *flags, name="sharers"):
        self.shell(*COMPILER, "-D_GNU_SOURCE", "-pthread", *flags, f"{SOURCE}/tests/subjects/sharers.c", "-o", name)
        return f"./{name}"

    def sharing(self, *command, options=(), **more):
        self.ccbench("sharing", *options, "--output", "out.json", "--force", "--", *command, **more)
        return json.loads(self.read("out.json"))["results"][0]

    def found(self, *command, **more):
        return [(line["verdict"], line["object"]) for line in self.sharing(*command, **more)["lines"]]


@needs_two_cpus
class Findings(SharingTest):
    def test_each_fault_is_found_first(self):
        program = self.build("-O2", "-g")
        for verdict, cases in (("false", FALSE), ("true", TRUE)):
            for name, where in cases.items():
                with self.subTest(name):
                    self.assertEqual(self.found(program, name, 400)[:1], [(verdict, where)])

    def test_no_clean_program_is_accused(self):
        plain, padded = self.build("-O2"), self.build("-O2", "-DPADDED", name="padded")
        for program, name in [(plain, name) for name in CLEAN] + [(padded, name) for name in FALSE]:
            with self.subTest(name):
                self.assertEqual(self.found(program, name, 250), [])

    def test_fields_and_lines_are_named_at_any_level_of_optimisation(self):
        for flags in (["-O0"], ["-O2", "-no-pie"]):
            (line,) = self.sharing(self.build("-g", *flags), "plain_counters", 400)["lines"]
            written = {(use["thread"], use["offset"], use["bytes"], use["field"], use["function"])
                       for use in line["accesses"] if use["writes"]}
            self.assertEqual(written, {(1, 8, 8, "stats[0].bytes", "plain_counters"),
                                       (2, 24, 8, "stats[1].bytes", "plain_counters")})
            self.assertIn("stats[rank].bytes += 3", line["accesses"][0]["source"])

    def test_a_load_that_overwrites_its_base_is_followed(self):
        self.assertEqual(self.found(self.build("-O0"), "heap", 400), [("false", "heap")])

    def test_a_stripped_program_started_late_by_a_shell_gets_addresses(self):
        (line,) = self.sharing("sh", "-c", f"sleep 0.1; {self.build('-O2', '-s')} counters 400; :")["lines"]
        self.assertEqual((line["verdict"], line["object"]), ("false", "data of sharers"))
        self.assertRegex(line["accesses"][0]["code"], r"^sharers\+0x")

    def test_a_shared_library_is_looked_into(self):
        self.build("-O2", "-g", "-shared", "-fPIC", name="libsharers.so")
        self.shell(*COMPILER, "-o", "thin", "-L.", "-lsharers", f"-Wl,-rpath,{self.folder}")
        (line,) = self.sharing("./thin", "counters", 400)["lines"]
        self.assertEqual({use["field"] for use in line["accesses"]}, {"stats[0].hits", "stats[1].hits"})

    @needs("g++")
    def test_cplusplus_under_openmp(self):
        self.shell("g++", "-O2", "-g", "-fopenmp", f"{SOURCE}/tests/subjects/workers.cc", "-o", "workers")
        (line,) = self.sharing("./workers", env={**os.environ, "OMP_PROC_BIND": "spread"})["lines"]
        self.assertEqual((line["object"], line["accesses"][0]["field"]), ("shop::workers", "workers[0].sold"))
        self.assertIn("worker.sold +=", line["accesses"][0]["source"])
        self.ccbench("profile", "-e", "cpu-clock", "--output", "long.txt", "--", "./workers")
        self.assertIn("shop::sell<>()", self.read("long.txt"))

    def test_samples_alone_find_it_and_say_what_they_miss(self):
        result = self.sharing(self.build("-O2"), "counters", 300, options=["--no-watchpoints"])
        self.assertEqual([(line["verdict"], line["watched"]) for line in result["lines"]], [("false", False)])
        self.assertIn("no_watchpoints", [warning["code"] for warning in result["warnings"]])

    def test_the_gate_and_every_format(self):
        self.sharing(self.build("-O2", "-g"), "counters", 300, options=["--fail-above", "5%"], status=4)
        self.assertRegex(self.ccbench("report", "out.json").stdout, r" 1  W{8}\.{56}\n +2  \.{16}W{8}\.{40}\n")
        for form in ("csv", "markdown", "latex", "html"):
            self.assertIn("stats", self.ccbench("report", "out.json", "--format", form).stdout)
        self.assertIn("thread 2", "".join(ElementTree.fromstring(
            self.ccbench("report", "out.json", "--format", "svg").stdout).itertext()))


class Commands(SharingTest):
    def test_the_command_keeps_its_output_and_status(self):
        done = self.ccbench("sharing", "--fail-above", "5%", "--", "sh", "-c", "echo mine; exit 7", status=7)
        self.assertEqual(done.stdout, "mine\n")
        self.assertRegex(done.stderr, r"(?s)None found.*too_short|too_short.*None found")
        self.ccbench("sharing", "--output", "a.svg", "--", "true")
        self.assertIn("None found", self.read("a.svg"))

    def test_a_run_that_was_not_whole_says_so(self):
        for command in ("sharing", "stat", "profile"):
            for script, code, status in (("kill -9 $$", "command_killed", 137),
                                         ("sleep 1 >/dev/null 2>&1 &", "processes_left", 0)):
                self.ccbench(command, *(("-e", "cpu-clock") if command != "sharing" else ()), "--output", "a.json",
                             "--force", "--", "sh", "-c", script, status=status)
                document = json.loads(self.read("a.json"))
                self.assertFalse(document["complete"])
                self.assertIn(code, [warning["code"] for warning in document["results"][0]["warnings"]])
