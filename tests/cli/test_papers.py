"""What a reviewer, a buyer and an operator need of reports and comparisons."""

import csv
import glob
import re
import unittest

from product import FIXTURE, SOURCE, ProductTest, server


def triangle(size, latency):
    return "".join(",".join(str(latency(a, b)) if b < a else "" for b in range(size)) + "\n" for a in range(size))


def far_home(near_half):
    return triangle(12, lambda a, b: 21 if a // 2 == b // 2 else 204 if a // 6 != b // 6
                    else 101 if a // 6 == near_half else 197)


def part(document, kind):
    return next(result for result in document["results"] if result["kind"] == kind)


class Uncertainty(ProductTest):
    def with_a_known_cell(self, **changes):
        document = self.fixture()
        cell = next(cell for cell in part(document, "table")["cells"]
                    if cell["event"] == "LOAD_FROM_MODIFIED" and cell["distance"] == "same_l3")
        cell.update({"latency_ns": 25.3, "latency_spread_ns": 0.62, "interval_ns": [25.1, 25.5], **changes})
        return self.write("known.json", document)

    def test_each_format_shows_the_spread_and_says_once_what_it_is(self):
        for form, figure in [("text", "25.3 ±0.7"), ("html", "25.3 ±0.7"), ("markdown", "25.3 ±0.7"),
                             ("latex", r"25.3{\scriptsize \ensuremath{\pm}0.7}")]:
            text = self.ccbench("report", self.with_a_known_cell(), "--format", form, "--select", "table").stdout
            self.assertIn(figure, text)
            self.assertEqual(text.count("standard deviation between runs"), 1)

    def test_one_run_shows_half_its_interval(self):
        self.assertIn("25.3 ±0.2", self.ccbench("report", self.with_a_known_cell(latency_spread_ns=None)).stdout)

    def test_one_run_of_throughput_has_an_interval(self):
        name = self.simulated("one.json", server(1, 1, 2, 1), "contend --operations fai --threads 2")
        document = self.document("report", name)
        point, = part(document, "contend")["points"]
        self.assertAlmostEqual(sum(point["ops_interval_per_s"]) / 2 / point["ops_per_s"], 1, delta=1e-4)
        point.update(ops_per_s=31.4e6, ops_interval_per_s=[31.1e6, 31.7e6])
        self.assertIn("31.4 ±0.3", self.ccbench("report", self.write("one.json", document)).stdout)

    def test_one_run_of_memory_has_intervals(self):
        memory = self.result("report", self.simulated("one.json", server(1, 1, 2, 1), "memory --max 4M"))
        for record in memory["points"] + memory["levels"] + memory["nodes"]:
            self.assertAlmostEqual(sum(record["interval_ns"]) / 2 / record["latency_ns"], 1, delta=1e-4)
        self.assertEqual(len(memory["nodes"][0]["read_interval_gb_per_s"]), 2)

    def test_a_macro_is_still_a_bare_number(self):
        text = self.ccbench("report", self.with_a_known_cell(), "--format", "latex").stdout
        self.assertIn(r"\ccbenchLoadModifiedSameLThree}{25.3}", text)
        self.assertIn(r"\ccbenchLoadModifiedSameLThreeUncertainty}{0.7}", text)

    def test_plots_have_error_bars_and_names_are_not_joined(self):
        chart = self.ccbench("report", FIXTURE, "--format", "svg", "--select", "table-chart").stdout
        self.assertEqual(chart.count('class="error"'), 8)
        self.assertNotIn("stroke-linejoin", chart)
        self.assertRegex(self.ccbench("report", self.with_a_known_cell(), "--format", "latex").stdout,
                         r",25\.3\) \+- \(0,0\.62\)")

    def test_a_doubtful_cell_leads_to_its_reason(self):
        known = self.with_a_known_cell(doubts=["busy_cpu"])
        text = self.ccbench("report", known, "--select", "table").stdout
        self.assertIn("?25.3", text)
        self.assertRegex(text, r"LOAD_FROM_MODIFIED, same L3 +busy_cpu")
        rows = csv.DictReader(self.ccbench("report", known, "--format", "csv", "--select", "table").stdout.splitlines())
        self.assertEqual([row["event"] for row in rows if row["warnings"]], ["LOAD_FROM_MODIFIED"])


class Choices(ProductTest):
    def grid(self, *words):
        name = self.simulated("two.json", server(2, 2, 2, 2), "table")
        text = self.ccbench("report", name, "--select", "table-grid", "--format", "markdown", *words).stdout
        return [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines()
                if line.startswith("|") and "--" not in line]

    def test_rows_and_columns_are_chosen_and_turned(self):
        chosen = "--operations", "load,cas", "--states", "modified", "--distances", "same-l3,other_socket"
        plain = self.grid(*chosen)
        self.assertEqual([row[:2] for row in plain[1:]], [["load", "Modified"], ["CAS", "Modified"]])
        self.assertEqual(plain[0][2:], ["same L3", "other socket"])
        turned = self.grid(*chosen, "--transpose")
        self.assertEqual(turned[-2:], [list(column) for column in zip(*plain)][2:])

    def test_memory_is_no_distance_between_cores(self):
        self.assertEqual(self.grid()[0][-2:], ["other socket", "local memory"])

    def test_a_wrong_name_is_refused_before_measuring(self):
        self.refuses(2, "modified", "table", "--states", "modifed")

    def test_the_reader_is_told_what_was_done(self):
        text = self.ccbench("report", FIXTURE, "--select", "all").stdout
        for words in ("CAS succeeds half the time on", "TAS fails on", "usable of 32 MiB", "each store was drained"):
            self.assertIn(words, text)
        quoted = part(self.fixture(), "memory")["nodes"][0]["latency_ns"]
        self.assertIn(f"memory {quoted:.0f} ", text)

    def test_each_pair_has_its_distance_in_csv(self):
        name = self.simulated("map.json", server(2, 1, 2, 1), "matrix")
        rows = list(csv.DictReader(self.ccbench("report", name, "--format", "csv").stdout.splitlines()))
        self.assertEqual(len(rows), 12)
        for row in rows:
            is_near = int(row["holder"]) // 2 == int(row["requester"]) // 2
            self.assertEqual(row["distance_label"], "same L3" if is_near else "other socket")


class Gate(ProductTest):
    def gate(self, change, status=4):
        document = self.fixture()
        change(document)
        return self.ccbench("compare", FIXTURE, self.write("b.json", document), "--fail-above", "10%", status=status)

    def test_the_same_file_passes_and_lists_what_it_leaves_out(self):
        self.assertIn("Left out: each size of the memory curve", self.gate(lambda _: None, 0).stdout)

    def test_missing_figures_fail(self):
        self.assertIn("could not be compared", self.gate(lambda b: b["results"].remove(part(b, "table"))).stderr)

    def test_a_small_cache_fails(self):
        def shrink(document):
            part(document, "memory")["levels"][1]["bytes"] //= 8
            document["machine"]["topology"]["l2_bytes"] //= 8
        self.assertRegex(self.gate(shrink).stdout, r"(?s)usable size of L2.* 8.00  smaller.*l2_bytes")

    def test_slow_false_sharing_fails(self):
        def slow(document):
            part(document, "contend")["false_sharing"][0]["ops_per_s"] /= 10
        self.assertIn("two counters 8 bytes apart", self.gate(slow).stderr)

    def test_contention_on_other_cpus_is_another_quantity(self):
        self.assertIn("cpus is 0,64", self.gate(lambda b: part(b, "contend").update(cpus=[0, 64])).stdout)

    def test_pairs_that_trade_places_are_seen(self):
        files = self.write("a.csv", far_home(0)), self.write("b.csv", far_home(1))
        text = self.ccbench("compare", *files, "--fail-above", "10%", status=4).stdout
        self.assertRegex(text, r"24 of 132 ordered pairs +101 ns +197 ns +1.95 +slower")
        self.assertIn("<title>ccbench: b against a", self.ccbench("compare", *files, "--format", "html").stdout)


class Imports(ProductTest):
    def matrices(self, text):
        return self.document("report", self.write("in.txt", text))["results"]

    def test_other_layouts_give_the_same_matrix(self):
        cells = [[None if a == b else 11 if a // 2 == b // 2 else 70 for b in range(4)] for a in range(4)]
        spaces = " CPU    0    1    2    3\n" + "".join(
            f"{a:4}" + "".join(f"{cell or 0:5}" for cell in row) + "\n" for a, row in enumerate(cells))
        pairs = [f"{a},{b},{cells[a][b]}\n" for a in range(4) for b in range(4) if a != b]
        square = "".join(",".join(str(cell or "x") for cell in row) + "\n" for row in cells)
        for text in (spaces, spaces.replace("\n", " \r\n"), f'set title "1, 2"\n$data << EOD\n{spaces}EOD\nplot 2:1, 3',
                     "".join(pairs), "from,to,ns\n" + "".join(pair for pair in pairs if pair[0] < pair[2])):
            self.assertEqual([matrix["latency_ns"] for matrix in self.matrices(text)], [cells], text)
        self.assertEqual([one["latency_ns"] for one in self.matrices(f"First\n{square}Second\n{square}")], [cells] * 2)
        self.assertEqual(self.matrices("".join(pairs).replace(",", ".0,").replace("\n", ",\n"))[0]["latency_ns"], cells)
        self.refuses(2, "line 13: the other lines", "report", self.write("odd.csv", "".join(pairs) + "0,4,#N/A\n"))
        self.refuses(2, "listed twice", "report", self.write("twice.csv", "".join(pairs + pairs[:1])))

    def test_rows_are_not_taken_for_cpus(self):
        self.assertNotIn("taskset", self.ccbench("report", self.write("a.csv", far_home(0))).stdout)

    def test_a_far_half_is_a_half(self):
        matrix, = self.matrices(far_home(0))
        self.assertEqual(matrix["groups"][-1]["members"], [list(range(6)), list(range(6, 12))])
        self.assertEqual((matrix["groups"][-1]["latency_ns"], matrix["far_half"]), (101, True))

    def test_a_stepped_clock_makes_no_groups(self):
        odd = {(1, 0): 4, (3, 2): 8, (5, 4): 4, (6, 2): 8, (6, 3): 8, (7, 6): 8}
        matrix, = self.matrices(triangle(8, lambda a, b: odd.get((a, b), 12)))
        self.assertEqual((matrix["groups"], matrix["slow_cpus"], matrix["step_ns"]), ([], [], 4))

    def test_a_small_clean_jump_makes_groups(self):
        matrix, = self.matrices(triangle(8, lambda a, b: 42 if a // 2 == b // 2 else 50))
        self.assertEqual([(len(level["members"]), level["latency_ns"]) for level in matrix["groups"]], [(4, 42)])

    def test_a_newer_topology_is_named(self):
        name = self.write("new.xml", '<?xml version="1.0"?>\n<topology version="3.0">\n</topology>\n')
        self.refuses(2, "hwloc 3", "table", "--dry-run", "--topology", name)


@unittest.skipUnless(glob.glob(f"{SOURCE}/src/*/*.c"), "the sources are not here")
class Keys(ProductTest):
    def test_every_key_that_is_read_is_written(self):
        """A misspelt key would read as unknown, and nothing would say so."""
        def keys(functions, leave_out=""):
            text = "".join(self.read(path) for path in glob.glob(f"{SOURCE}/src/*/*.c")
                           if not leave_out or not path.endswith(leave_out))
            return set(re.findall(rf'\b(?:{functions})\((?:[^",()]|\([^()]*\))+,\s*"(\w+)"', text))

        def keys_in(value):
            if isinstance(value, dict):
                return set(value).union(*map(keys_in, value.values()))
            return set().union(*map(keys_in, value)) if isinstance(value, list) else set()
        written = keys(r"put_\w+|json_object_set\w*")
        for command in ("survey", "locks", "-t 7,52"):
            self.simulated("any.json", server(2, 2, 2, 2), command)
            written |= keys_in(self.document("report", "any.json"))
        # The vendors' event lists have keys of their own.
        read = keys(r"get_number|get_number_at|get_text|get_flag|has_text|json_object_get", "event_file.c")
        self.assertGreater(len(read), 150)
        self.assertEqual(read - written, {"true"})  # a value that records are grouped by
