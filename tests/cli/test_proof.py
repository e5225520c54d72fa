"""What the program does about a disturbed, limited or wrong machine, seen from outside."""

import csv
import json
import resource
import subprocess
import unittest

from product import CCBENCH, FIXTURE, ProductTest, server

IS_SANITIZED = b"__asan_init" in open(CCBENCH, "rb").read()


class Proof(ProductTest):
    def test_the_timing_checks_run_on_any_build(self):
        done = subprocess.run([CCBENCH, "validate", "-e", "timing-flush,timing-l1,timing-load-invalid", "--format",
                               "json"], capture_output=True, text=True)
        checks = json.loads(done.stdout)["results"][0]["checks"]
        self.assertEqual({check["name"] for check in checks}, {"timing-flush", "timing-l1", "timing-load-invalid"})
        self.assertEqual(done.returncode, 4 * any(check["verdict"] == "wrong" for check in checks))

    def test_a_survey_says_how_well_the_two_methods_agreed(self):
        name = self.simulated("survey.json", server(1, 2, 2, 1), "survey")
        for select in ((), ("--select", "machine")):
            text = " ".join(self.ccbench("report", name, *select).stdout.split())
            self.assertRegex(text, r"second method.*differed by 0\.\d% at the median")

    def test_a_disputed_figure_is_marked_in_every_format(self):
        document = json.loads(self.read(self.simulated("table.json", server(1, 1, 2, 1), "table")))
        cell = next(cell for cell in document["results"][0]["cells"]
                    if (cell["event"], cell["distance"]) == ("LOAD_FROM_MODIFIED", "same_l3"))
        cell.update(latency_ns=77.7, doubts=["disputed"])
        self.write("marked.json", document)
        for form in ("text", "markdown", "html", "latex"):
            text = self.ccbench("report", "marked.json", "--format", form).stdout
            self.assertRegex(text, r"(†(</a>)?|\?|DoubtMark{})77\.7", form)
        rows = csv.DictReader(self.ccbench("report", "marked.json", "--format", "csv").stdout.splitlines())
        self.assertEqual([row["latency_ns"] for row in rows if "disputed" in row["doubts"]], ["77.7"])

    def test_a_matrix_in_cycles_uses_each_requesters_clock(self):
        document = json.loads(self.read(self.simulated("matrix.json", server(1, 1, 2, 1), "matrix")))
        document["results"][0].update(latency_ns=[[None, 20], [20, None]], requester_ghz=[5, 2])
        text = self.ccbench("report", self.write("hybrid.json", document), "--unit", "cycles").stdout
        self.assertRegex(text, r"(?m)^ *0 +- +40\.0\n *1 +100 ")

    @unittest.skipIf(IS_SANITIZED, "the sanitizer's own mappings exceed any limit")
    def test_a_survey_under_a_memory_limit_runs_every_part(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
        document = self.document("survey", "--budget", "4s", preexec_fn=limit)
        self.assertTrue(document["complete"])
        self.assertLessEqual({"table", "memory", "contend"}, {result["kind"] for result in document["results"]})

    def test_an_older_result_has_no_word_of_a_second_method(self):
        self.assertNotIn("second method", self.ccbench("report", FIXTURE, "--select", "all").stdout)
