"""The main job on the real machine: its layout, its errors and its outputs."""

import csv
import resource
import signal
import sys
import time

from product import *

X, Y = CPUS[0], CPUS[-1]
NUMBER = r"(-?\d+\.\d|-)"
BLOCK = (r"\n ---- statistics:\n"
         rf"\[0T\]     avg : {NUMBER} +abs dev : {NUMBER} +std dev : {NUMBER} +num     : 300\n"
         rf"\[0T\]     min : {NUMBER} +\(element: +\d+\)    max     : {NUMBER} +\(element: +\d+\)\n"
         + "".join(rf"\[0T\] {band:>7} : \d+ +\( +\d+\.\d%  \|  avg: +{NUMBER}  \|  abs dev: +{NUMBER}  \|  std dev: +{NUMBER} = +(\d+\.\d%|-) \)\n"
                   for band in ("0-10%", "10-25%", "25-50%", "50-75%", "75-100%")) + r"\n")


def thread(number, blocks=1):
    heading = rf"\* set pfd correction: \d+ \(std deviation: \d+\.\d%\)\n\[0T\]  \*\*\* Core  {number} \*+\n"
    return (heading + (r"\[  0: +-?\d+\] \[  1: +-?\d+\] " + BLOCK) * blocks).replace("[0T", f"[0{number}")


class Layout(ProductTest):
    def test_the_classic_layout_comes_first_and_the_answer_last(self):
        text = self.ccbench("-t7", f"-x{X}", f"-y{Y}", "-r300", "-s", 60, "-e8", "-p2", "-m", "2mb").stdout
        header = (r"Data size : 2048 KiB\ntest:   LOAD_FROM_MODIFIED  / #cores: 2 / #repetitions: 300 / stride: 64 \(\d+ kiB\)  / fence:  load/full\n"
                  rf"core1: +{X} / core2: +{Y} \n")
        ending = r"(\[00\]  \*\* Results from Core [01] : .+\n){2}(\[0[01]\]  value of cl is \d+ +/ sum is \d+\n){2}\n"
        found = re.match(header + thread(0) + thread(1) + ending, text)
        self.assertTrue(found, text)
        summary = text[found.end():]
        self.assertRegex(summary, r"LOAD_FROM_MODIFIED: \S+ ns \(95% interval .* core cycles(.|\n)*With -e auto")
        self.assertNotRegex(summary, r"avg :|%  \|")

    def test_a_thread_with_two_steps_has_two_blocks(self):
        text = self.ccbench("--steps", "x:store y:swap y:fai", "-x", X, "-y", Y, "-r300", "-p2").stdout
        self.assertRegex(text, thread(1, blocks=2))
        self.assertIn("Results 2 from Core 1 : FAI", text)

    def test_every_event_runs_or_says_why_not(self):
        results = self.document("-t", "all", "-r", 100, "-m", "256K")["results"]
        self.assertEqual(len(results), 53)
        listed = re.split(r"\n(?= ?\d)", self.ccbench("--list").stdout)
        for result, line in zip(results, listed):
            self.assertEqual("skipped" in result, "not here" in line, line)
            if "skipped" not in result:
                self.assertEqual([step["count"] for step in result["steps"] if step["headline"]], [100], line)
                self.assertEqual(sum(band["count"] for band in result["steps"][0]["bands"]), 100)

    def test_help_numbers_the_classic_events(self):
        text = self.ccbench("-h").stdout
        for line in (" 0 - STORE_ON_MODIFIED", " 7 - LOAD_FROM_MODIFIED", "24 - CAS_CONCURRENT", "27 - LOAD_FROM_MEM_SIZE", "33 - NOP"):
            self.assertIn(line + "\n", text)

    def test_each_fence_is_named(self):
        names = ["none", "load & store", "full", "load", "store", "full/none", "none/full", "full/store", "load/full", "double write"]
        for number, name in enumerate(names):
            self.assertIn(f"/ fence:  {name}\n", self.ccbench("-e", number, "-x", X, "-y", Y, "-r", 20).stdout)

    def test_one_line_and_one_operation(self):
        result = self.result("-t", "FAI", "-s", 1, "-x", X, "-y", Y, "-r", 5000)
        self.assertEqual((result["batch"], result["classic"]["stride"]), (1, 1))

    def test_csv_has_a_row_for_each_event(self):
        rows = list(csv.DictReader(self.ccbench("-t", "7,13", "-x", X, "-y", Y, "-r", 50, "--runs", 3, "--format", "csv").stdout.splitlines()))
        self.assertEqual([(row["event"], row["runs"]) for row in rows], [("LOAD_FROM_MODIFIED", "3"), ("FAI", "3")])
        self.assertLessEqual({row["samples"] for row in rows}, {"50", "100", "150"})
        self.assertGreaterEqual(float(rows[0]["latency_spread_ns"]), 0)


class BadInput(ProductTest):
    def test_each_mistake_is_named(self):
        for status, message, *words in [
            (3, "CPU 9999 does not exist. The usable CPUs are", "-y", 9999), (2, "Did you mean LOAD_FROM_MODIFIED?", "-t", "LOAD_FROM_MODIFYED"),
            (2, "out of range", "-t", 53), (2, "-r: -5 is out of range", "-r", -5), (2, "-r: 0 is", "-r", 0), (2, "out of range", "-r", "1" * 30),
            (2, "'10x' is not a whole number", "-r", "10x"), (2, "-e: 10", "-e", 10), (2, "is not a size", "-m", "lots"), (2, "out of range", "-m", "999T"),
            (2, "Did you mean --precision?", "--precison", "1%"), (2, "-t needs a value", "-t"), (2, "Did you mean matrix?", "matrx"),
            (2, "unknown operation 'lod'", "--steps", "x:lod"), (2, "is not a list", "--cpus", "0,,1"), (2, "Add --dry-run", "--topology", "x.xml"),
            (2, "is not a topology", "--dry-run", "--topology", FIXTURE), (3, "node 999 does not exist", "-t", 26, "--home", 999),
            (2, "No such file", "--output", "absent/x.json"), (2, "names no format", "--output", "x.doc"), (2, "rsvg-convert", "--output", "x.pdf"),
            (2, "Did you mean matrix?", "survey", "--select", "matirx"), (2, "unknown result or figure", "table", "--select", "memory-curve"),
            (2, "comes before its options", "--force", "survey"), (2, "use --output", "survey", "a.json"), (2, "is not an event between two CPUs", "matrix", "-t", 9),
        ]:
            with self.subTest(words):
                self.refuses(status, message, *words)

    def test_a_size_beyond_memory_is_refused(self):
        if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 128 << 30:
            self.skipTest("this machine could hold the largest size")
        self.refuses(3, "more memory than", "-t", 27, "-m", "128G")

    def test_one_cpu_runs_what_it_can(self):
        alone = {"preexec_fn": lambda: os.sched_setaffinity(0, [Y])}
        self.refuses(3, f"needs 2 CPUs, and this process may use 1 ({Y})", "-t", 7, **alone)
        self.assertEqual(self.result("-t", "LOAD_FROM_L1", "-r", 50, **alone)["cpus"], [Y])
        summary = self.ccbench("survey", "--budget", 2, "--output", "alone.json", **alone).stdout
        self.assertEqual("covers only the 1 of" in summary, os.cpu_count() > 1)
        kinds = [result["kind"] for result in json.loads(self.read("alone.json"))["results"]]
        self.assertTrue("table" in kinds and "matrix" not in kinds, kinds)

    def test_a_foreign_topology_in_the_environment_is_ignored(self):
        foreign = {**os.environ, "HWLOC_SYNTHETIC": "pack:8 core:64 pu:8", "HWLOC_THISSYSTEM": "1"}
        ours = [self.document("-t", 26, "-r", 20, env=env)["machine"]["topology"] for env in (foreign, os.environ)]
        self.assertEqual(*ours)


class Outputs(ProductTest):
    def test_files_are_written_whole_and_kept(self):
        run = ("-t", 26, "-r", 20, "--output", "%h.json", "--output", "a.csv")
        self.assertIn("LOAD_FROM_L1", self.ccbench(*run).stdout)
        name = f"{os.uname().nodename}.json"
        first = self.read(name)
        self.refuses(2, "Add --force", *run)
        self.assertEqual(self.read(name), first)
        self.ccbench(*run, "--force", "--anonymous")
        self.assertIsNone(json.loads(self.read(name))["machine"]["host"])
        self.assertEqual(sorted(os.listdir(self.folder)), sorted([name, "a.csv"]))

    def test_a_full_disk_is_an_error_and_loses_nothing_else(self):
        with open("/dev/full", "w") as full:
            self.refuses(1, "No space left", "-t", 26, "-r", 20, "--output", "kept.json", stdout=full)
        self.assertTrue(json.loads(self.read("kept.json"))["complete"])
        self.assertEqual(os.listdir(self.folder), ["kept.json"])
        done = self.ccbench("-t", 26, "-r", 20, "--output", "/dev/full", status=1)
        self.assertIn("LOAD_FROM_L1", done.stdout)
        rescued = re.search(r"the results are kept in (.*)", done.stderr)[1]
        self.assertEqual(self.result("report", rescued)["event"], "LOAD_FROM_L1")

    def test_results_go_to_stderr_when_no_file_can_hold_them(self):
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        done = self.ccbench("-t", 26, "-r", 20, "--output", "a.json", status=1, preexec_fn=limit, env={**os.environ, "HOME": self.folder})
        self.assertEqual(json.loads(re.search(r'^\{"format".*', done.stderr, re.M)[0])["results"][0]["samples"], 20)
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_log_on_stdout_is_added_to_and_never_replaced(self):
        self.write("log", "before\n")
        with open(self.path("log"), "a") as log:
            for force in ([], ["--force"]):
                self.ccbench("-t", 26, "-r", 20, "--format", "json", "--output", "/dev/stdout", *force, stdout=log)
            log.write("after\n")
        self.assertRegex(self.read("log"), r'(?s)\Abefore\n(\{"format".*){2}after\n\Z')

    def test_a_report_shows_what_the_run_showed(self):
        live = self.ccbench("-t", "7,26", "-x", X, "-y", Y, "-r", 50, "--output", "run.json").stdout
        self.assertEqual(self.ccbench("report", "run.json").stdout, live)

    def test_a_signal_keeps_what_has_finished(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            child = subprocess.Popen([CCBENCH, "-t", "7", "-x", str(X), "-y", str(Y), "--runs", "10000", "--output", f"{number}.json"], stdout=subprocess.DEVNULL, cwd=self.folder,
                                     preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
            while int(self.read(f"/proc/{child.pid}/stat").split()[13]) < 100:
                time.sleep(0.05)
            # As from `timeout`, which signals twice.
            while child.poll() is None:
                child.send_signal(number)
            document = json.loads(self.read(f"{number}.json"))
            self.assertEqual((child.returncode, document["complete"]), (-number, False))
            self.assertTrue(0 < document["results"][0]["runs"] < 10000)

    @needs_two_cpus
    def test_a_busy_machine_never_hangs(self):
        loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"], preexec_fn=lambda cpu=cpu: os.sched_setaffinity(0, [cpu])) for cpu in (X, Y)]
        for loop in loops:
            self.addCleanup(loop.wait)
            self.addCleanup(loop.kill)
        words = [CCBENCH, "-t", "7,CAS_CONCURRENT,PINGPONG_CAS", "-x", str(X), "-y", str(Y), "--time-limit", "2", "--format", "json"]
        for copy in [subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]:
            out, err = copy.communicate(timeout=200)
            if copy.returncode:
                self.assertIn("too busy", err)
            for result in json.loads(out)["results"] if out else ():
                self.assertTrue(result["samples"] == 10000 or result["warnings"], result)
