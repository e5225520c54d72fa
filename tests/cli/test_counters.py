"""stat, profile and validate, through the real kernel."""

import functools

from product import *

PROBE = subprocess.run([CCBENCH, "stat", "-e", "page-faults", "--", "true"], capture_output=True, text=True)
HAS_PMU = subprocess.run([CCBENCH, "stat", "-e", "instructions", "--", "true"], capture_output=True).returncode == 0
IS_BUILT_IN = "COUNTERS=no" not in PROBE.stderr
COMPILER = os.environ.get("CC", "cc").split()


class CounterTest(ProductTest):
    def build(self, *flags, compiler=COMPILER, name="subject"):
        folder = f"{SOURCE}/tests/subjects"
        self.shell(*compiler, "-O1", "-g", "-fno-omit-frame-pointer", "-fPIC", "-shared", f"{folder}/library.c", "-o", "libsubject.so")
        self.shell(*compiler, "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE", *flags, f"{folder}/subject.c", "-o", name, "-L.", "-lsubject", f"-Wl,-rpath,{self.folder}")
        return f"./{name}"

    def counted(self, command, *words, **options):
        self.ccbench(command, "--output", "out.json", "--force", *words, **options)
        return json.loads(self.read("out.json"))["results"][0]

    def watchpoint(self):
        event = "mem:0x20000000/4:w:u"
        if subprocess.run([CCBENCH, "stat", "-e", event, "--", "true"], capture_output=True).returncode:
            self.skipTest("this machine has no watchpoints")
        return event


@unittest.skipIf(PROBE.returncode, PROBE.stderr.strip())
class Stat(CounterTest):
    def test_page_faults_are_counted_exactly(self):
        subject = self.build()
        fewest = lambda pages: min(self.counted("stat", "-e", "page-faults:u", "--", subject, "pages", pages)["counts"][0]["value"] for _ in range(8))
        self.assertAlmostEqual(fewest(6000) - fewest(1000), 5000, delta=5)

    def test_threads_and_children_are_counted(self):
        result = self.counted("stat", "-e", self.watchpoint(), "--", self.build(), "stores", 1)
        self.assertEqual([(count["value"], count["running"]) for count in result["counts"]], [(1000, 1)])

    def test_the_command_keeps_its_output_and_status(self):
        done = self.ccbench("stat", "-e", "task-clock", "sh", "-c", "echo mine; exit 7", status=7)
        self.assertEqual(done.stdout, "mine\n")
        self.assertRegex(done.stderr, r"task-clock +[\d.]+ ms +100%")
        self.ccbench("stat", "-e", "task-clock", "--", "sh", "-c", "kill -9 $$", status=137)
        self.refuses(2, "cannot run ./absent", "stat", "--", "./absent")

    def test_intervals_add_up_and_tell_not_counted_from_zero(self):
        result = self.counted("stat", "-I", 50, "-e", "page-faults", "--", "sh", "-c", "sleep 1; env true")
        values = [interval["value"] for interval in result["intervals"]]
        self.assertIn(None, values)
        self.assertAlmostEqual(sum(filter(None, values)), result["counts"][0]["value"], delta=2)

    def test_what_the_kernel_would_miscount_is_refused(self):
        self.refuses(2, "both modes", "stat", "-e", "task-clock:u", "--", "true")
        self.refuses(2, "only in the kernel", "stat", "-e", "cs:u", "--", "true")
        self.refuses(2, "only in the kernel", "profile", "-e", "cs", "--", "true")
        self.refuses(2, "at least 10000", "profile", "-e", "cpu-clock", "--period", 1000, "--", "true")

    def test_an_event_from_sysfs(self):
        done = subprocess.run([CCBENCH, "stat", "-e", "msr/tsc/", "--", "true"], capture_output=True, text=True)
        if done.returncode == 3:
            self.skipTest(done.stderr.strip())
        named, raw, clock = self.counted("stat", "-e", "msr/tsc/,msr/event=0x00/,task-clock", "--", self.build(), "spin", 1)["counts"]
        self.assertAlmostEqual(named["value"] / raw["value"], 1, delta=0.02)
        self.assertTrue(0.5 < named["value"] / clock["value"] < 6)

    @unittest.skipIf(HAS_PMU, "this machine has a PMU")
    def test_a_missing_counter_stops_before_the_command_runs(self):
        for words in (("stat", "-e", "task-clock,cycles"), ("stat", "--cache"), ("profile",)):
            self.refuses(3, "no PMU in this VM", *words, "--", "touch", "ran")
        self.assertFalse(os.listdir(self.folder))
        self.ccbench("-t", 26, "--verify", status=3)
        self.ccbench("l3", status=3)

    @unittest.skipUnless(HAS_PMU, "it needs a hardware PMU")
    def test_instructions_are_counted_right(self):
        self.assertEqual(self.result("validate", "-e", "instructions,branches")["checks"][0]["verdict"], "pass")

    def test_validate_passes_or_skips_but_never_both(self):
        done = subprocess.run([CCBENCH, "validate", "--format", "json"], capture_output=True, text=True)
        checks = {check["name"] + (check.get("distance") or ""): check for check in json.loads(done.stdout)["results"][0]["checks"]}
        self.assertEqual((checks["page-faults"]["verdict"], checks["page-faults"]["mean"]), ("pass", 256))
        self.assertEqual(done.returncode, 4 * any(check["verdict"] == "wrong" for check in checks.values()))
        for check in checks.values():
            self.assertEqual(check["verdict"] == "skipped", "mean" not in check)


@unittest.skipIf(PROBE.returncode, PROBE.stderr.strip())
class Profile(CounterTest):
    def test_a_watchpoint_gives_exact_shares(self):
        result = self.counted("profile", "-e", self.watchpoint(), "--period", 1, "--", self.build(), "stores", 1)
        self.assertEqual([(function["name"], function["events"]) for function in result["functions"]], [("store_in_thread", 600), ("library_store", 300), ("store_in_child", 100)])

    def test_every_kind_of_binary_gets_its_lines(self):
        kinds = [(COMPILER, ["-pie", "-fPIE"]), (COMPILER, ["-no-pie", "-fno-PIE"])] + [(["clang"], ["-fuse-ld=lld"])] * bool(shutil.which("clang") and shutil.which("ld.lld"))
        for compiler, flags in kinds:
            with self.subTest(compiler + flags):
                result = self.counted("profile", "-e", "cpu-clock", "--", "env", self.build(*flags, compiler=compiler), "spin", 30)
                self.assertEqual(result["functions"][0]["name"], "spin")
                self.assertGreater(result["functions"][0]["share"], 0.7)
                self.assertIn("the hot line", result["lines"][0]["source"])
                self.assertRegex(self.ccbench("report", "out.json", "--format", "folded").stdout, r"(?m);main;(run_spin;)?spin \d+$")
                self.assertRegex(self.ccbench("report", "out.json").stdout, r"% +main\n.*%   +\w*spin\n")

    def test_a_stripped_binary_is_named_by_its_file(self):
        result = self.counted("profile", "-e", "cpu-clock", "--", self.build("-s"), "spin", 30)
        self.assertEqual(result["functions"][0]["name"], "[unnamed in subject]")


@unittest.skipUnless(IS_BUILT_IN, "this build has no counters")
class WithoutCounting(CounterTest):
    def test_a_dry_run_shows_another_processors_encodings(self):
        text = self.ccbench("stat", "--dry-run", "--cpu-model", "haswell", "-e", "cycles,uops_executed_port.port_0").stdout
        self.assertRegex(text, r"uops_executed_port.port_0 +4  0x1a1\n")
        self.assertIn("0xff0f00000000ff04", self.ccbench("l3", "--dry-run", "--cpu-model", "zen2").stdout)
        self.refuses(3, "other processors", "stat", "--dry-run", "--cpu-model", "zen5", "-e", "uops_executed_port.port_0")
        self.refuses(2, "goes with --dry-run", "stat", "--cpu-model", "zen5", "--", "true")

    def test_ports_and_caches_are_drawn_from_their_counts(self):
        document = self.document("stat", "--dry-run", "--cpu-model", "icelake", "--ports", "--cache")
        document["dry_run"] = False
        for count, value in zip(document["results"][0]["counts"], [50, 60, 100, 20, 70, 10, 20, 1000, 100, 100, 50, 50, 10]):
            count.update(value=value, running=0.5)
        text = self.ccbench("report", self.write("made.json", document)).stdout
        for expected in (r"2\+3 +50  #{21} +load", "The busiest port is 5", r"L3 +50 +10 +20.0%", "is an estimate"):
            self.assertRegex(text, expected)

    @needs("valgrind")
    def test_the_lab_finds_the_column_walk(self):
        self.shell(*COMPILER, "-O1", "-g", f"{SOURCE}/examples/matmul/matmul.c", "-o", "matmul")
        result = self.counted("profile", "--simulate", "-e", "l1-miss", "--", "./matmul", "-n", 1024, "-r", 2, env={**os.environ, "TMPDIR": self.folder})
        misses = {function["name"]: function["events"] for function in result["functions"]}
        self.assertAlmostEqual(misses["multiply_ijk"] / (2 * 1024 * 1024), 1, delta=0.05)
        self.assertGreater(misses["multiply_ijk"] / misses["multiply_ikj"], 7)
        self.assertTrue(result["simulated"] and "sum +=" in result["lines"][0]["source"])
        self.assertEqual(sorted(os.listdir(self.folder)), ["matmul", "out.json"])

    @needs("valgrind")
    @unittest.skipIf("sanitized" in BUILD, "Valgrind cannot run a sanitized program")
    def test_cachegrind_agrees_with_the_workloads(self):
        @functools.cache
        def simulate(name, switch):
            expected = self.shell("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", "--D1=32768,8,64", "--LL=262144,16,64",
                                  "--cachegrind-out-file=counts", f"{BUILD}/tests/tools/workload", name, switch).stdout
            names, totals = (re.search(rf"^{key}: (.*)", self.read("counts"), re.M)[1].split() for key in ("events", "summary"))
            return float(expected), dict(zip(names, map(int, totals)))

        for name, column, share in (("instructions", "Ir", 1), ("branches", "Bc", 1), ("write", "D1mw", 1), ("read", "D1mr", 1), ("read", "D1mw", 0), ("l1", "D1mr", 1), ("l2", "DLmr", 1)):
            (expected, work), (_, control) = simulate(name, "on"), simulate(name, "off")
            self.assertAlmostEqual((work[column] - control[column]) / expected, share, delta=0.01, msg=name)


@unittest.skipIf(IS_BUILT_IN, "this build has counters")
class BuiltWithout(ProductTest):
    def test_the_commands_say_so(self):
        self.refuses(3, "COUNTERS=no", "validate", "-e", "page-faults")
