"""report and compare, on saved, simulated and imported results."""

import csv
import fcntl
import pty
import struct
import termios
import xml.etree.ElementTree as ElementTree
from collections import Counter

from product import *


class Reports(ProductTest):
    def test_format_1_opens_whole(self):
        self.assertEqual(self.document("report", FIXTURE), self.fixture())
        for format in ("text", "csv", "markdown", "latex", "svg", "html"):
            for unit in ("ns", "cycles", "ticks"):
                self.assertGreater(len(self.ccbench("report", FIXTURE, "--format", format, "--unit", unit).stdout), 1000)

    def test_unknown_keys_and_kinds_are_kept(self):
        document = self.fixture()
        document["later"] = document["results"][2]["later"] = [1]
        document["results"].append({"kind": "later"})
        self.assertEqual(self.document("report", self.write("later.json", document)), document)
        self.assertIn("unknown_kind", self.ccbench("report", "later.json").stderr)

    def test_names_stay_text(self):
        other = self.simulated("other.json", server(1, 1, 2, 1), "table")
        report = lambda format: self.ccbench("report", self.hostile_file(), other, "--format", format, "--select", "all").stdout
        for format in ("text", "csv", "markdown", "latex", "svg", "html"):
            self.assertNotIn("\x1b", report(format))
        self.assertNotIn("<script>alert", report("html"))
        self.assertIn("<script>alert", "".join(ElementTree.fromstring(report("svg")).itertext()))
        self.assertNotIn("\\input{x}", report("latex"))
        self.assertNotRegex(report("markdown"), r"(?<!\\)(<script|\[a\])")
        self.assertTrue(next(csv.DictReader(report("csv").splitlines()))["source"].startswith("'=cmd"))

    def test_anonymous_leaves_out_hosts_and_file_names(self):
        document = self.fixture()
        document["machine"]["host"] = "rack7.example"
        document["tool"]["command_line"] = "ccbench survey --output rack7.json"
        document["results"] += [{"kind": "stat", "command": "./job --on RACK7", "counts": []},
                                {"kind": "profile", "functions": [{"name": "f", "object": "job.rack7"}], "lines": [{"file": "/rack7/a.c", "line": 1}]}]
        self.write("rack7.json", document)
        for words in (("report", "rack7.json", "--format", "json"), ("report", "rack7.json", "--format", "html"), ("compare", "rack7.json", FIXTURE, "--format", "json")):
            self.assertNotIn("rack7", self.ccbench(*words, "--anonymous").stdout.lower())

    def test_select_picks_a_figure(self):
        svg = self.ccbench("report", FIXTURE, "--format", "svg", "--select", "memory-curve").stdout
        self.assertTrue("working set" in svg and "requester" not in svg)
        self.refuses(2, "memory-curve", "report", FIXTURE, "--select", "curve")

    def test_every_name_on_a_page_passes_the_check_made_before_measuring(self):
        choices = re.search(r"The choices are (.*)\.", self.ccbench("report", FIXTURE, "--select", "none", status=2).stderr)[1]
        self.assertIn("memory-curve", choices)
        self.ccbench("survey", "--dry-run", "--format", "json", "--select", choices.replace(", ", ","))

    def test_a_selected_figure_keeps_its_own_warnings(self):
        document = self.fixture()
        for result in document["results"]:
            result["warnings"] = [{"code": f"about_{result['kind']}", "message": "Mind this."}]
        warned = self.ccbench("report", self.write("warned.json", document), "--select", "memory-curve", "--format", "svg").stderr
        self.assertEqual(re.findall(r"about_\w+", warned), ["about_memory"])

    def test_bad_files_are_named(self):
        whole = self.read(FIXTURE)
        for content, message in [("", "empty"), (whole[:5000], "cut off"), ("\x7fELF\0", "NUL"), ('{"format": 9}', "newer"), ("[1, 2]", "neither"), ("1," * 9000, "limit of 8192")]:
            self.refuses(2, message, "report", self.write("bad.json", content))
            self.refuses(2, "bad.json", "compare", FIXTURE, "bad.json")

    def test_compare_finds_damage_in_and_after_a_matrix(self):
        whole = self.read(FIXTURE)
        self.refuses(2, "latency_ns[0] has 3 values", "compare", FIXTURE, self.write("wide.json", whole.replace('"latency_ns":[[', '"latency_ns":[[1,')))
        self.refuses(2, "line 1, column", "compare", FIXTURE, self.write("torn.json", whole.replace('"latency_ns":[[null', '"latency_ns":[[..nul..9')))
        self.refuses(2, f"column {len(whole) - 20}:", "compare", FIXTURE, self.write("cut.json", whole[:-20]))

    def on_terminal(self, rows, columns, *words):
        controller, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        child = subprocess.Popen([CCBENCH, *words], stdout=terminal, stderr=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm", "NO_COLOR": ""})
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(controller, 65536):
                shown += chunk
        except OSError:
            os.close(controller)
        self.assertEqual(child.wait(), 0)
        lines = re.sub(r"\x1b\[[0-9;]*m", "", shown.decode()).splitlines()
        self.assertLessEqual(max(map(len, lines)), columns)
        return shown, lines

    def test_the_heat_map_fits_any_terminal(self):
        self.write("large.csv", matrix_csv(192))
        for rows, columns in ((24, 80), (60, 200), (16, 40)):
            shown, lines = self.on_terminal(rows, columns, "report", self.path("large.csv"), "--select", "matrix-map")
            self.assertIn(b"\x1b[48;5;", shown)
            self.assertLessEqual(len(lines), rows + 2 * (columns < 80))

    def test_tables_fit_80_columns_and_lose_no_word(self):
        self.on_terminal(24, 80, "report", FIXTURE, "--select", "all")
        _, lines = self.on_terminal(24, 60, "compare", FIXTURE, FIXTURE)
        self.assertEqual(*(Counter("".join(text.split())) for text in ("".join(lines), self.ccbench("compare", FIXTURE, FIXTURE).stdout)))

    def groups(self, path):
        matrix = self.result("report", path)
        self.assertTrue(matrix["imported"])
        return [dict(Counter(map(len, level["members"]))) for level in matrix["groups"]]

    def test_an_imported_matrix_shows_its_groups(self):
        self.assertEqual(self.groups(self.write("made.csv", matrix_csv(64))), [{2: 32}, {16: 4}])

    @needs_data("matrices")
    def test_real_matrices_show_their_groups(self):
        folder = os.environ["CCBENCH_DATA"] + "/matrices/"
        named = lambda part: folder + next(name for name in os.listdir(folder) if part in name)
        for part, wanted in {"5950X": [{2: 16}, {16: 2}], "7950X": [{16: 2}], "7R13": [{2: 96}, {16: 12}], "7742": [{2: 128}, {8: 32}], "6242": [{2: 32}, {32: 2}],
                             "6700K": [{2: 4}], "12900K": [{2: 8, 1: 8}], "T4": [{8: 2}]}.items():
            self.assertEqual([level for level in self.groups(named(part)) if level in wanted], wanted, part)
        self.assertEqual(self.groups(named("Graviton3")), [])
        self.refuses(2, "console text", "report", named("PPC970"))


class Comparisons(ProductTest):
    def variant(self, name, scale=1, **changes):
        document = self.fixture()
        document["machine"].update(host=name, **changes.pop("machine", {}))
        cell = next(cell for result in document["results"] for cell in result.get("cells", ()) if (cell["event"], cell["distance"]) == ("FAI_ON_MODIFIED", "same_cpu"))
        cell.update(latency_ns=cell["latency_ns"] * scale, **changes)
        return self.write(f"{name}.json", document)

    def changed(self, *files):
        return [(figure["figure"], figure["verdict"]) for figure in self.result("compare", *files)["figures"] if figure["verdict"] != "same"]

    def test_a_change_is_judged_against_the_noise(self):
        name = "FAI_ON_MODIFIED, same CPU"
        self.assertEqual(self.changed(FIXTURE, self.variant("b", 1.04)), [])
        self.assertEqual(self.changed(FIXTURE, self.variant("b", 2)), [(name, "slower")])
        self.assertEqual(self.changed(FIXTURE, self.variant("b", 2, latency_spread_ns=9)), [(name, "within noise")])
        self.assertEqual(self.changed(FIXTURE, self.variant("b", 2, latency_spread_ns=None)), [(name, "noise unknown")])

    def test_fail_above_minds_only_slowdowns(self):
        slow = self.variant("slow", 2, machine={"microcode": "0xBEEF"})
        self.assertIn("0xBEEF", self.ccbench("compare", FIXTURE, slow, "--fail-above", "10%", status=4).stdout)
        self.ccbench("compare", slow, FIXTURE, "--fail-above", "10%")
        self.ccbench("compare", FIXTURE, slow, "--fail-above", "150%")

    def test_unlike_quantities_are_not_compared(self):
        (unmatched,) = self.result("compare", FIXTURE, self.variant("b", 2, level="l3"))["unmatched"]
        self.assertEqual(unmatched["reason"], "level is l3, not l1")
        self.refuses(2, "no like figure", "compare", FIXTURE, self.write("other.csv", matrix_csv(8)))

    def test_unlike_machines_meet_by_distance(self):
        files = [self.simulated(f"{cores}.json", server(packages, 2, cores, 2), "table --pairs 1") for packages, cores in ((1, 3), (2, 4))]
        comparison = self.result("compare", *files)
        self.assertEqual({figure["verdict"] for figure in comparison["figures"] if "L3" in figure["figure"]}, {"same"})
        self.assertTrue(any("other socket" in item["figure"] for item in comparison["unmatched"]))

    def test_a_fleet_names_the_odd_machine_and_the_bad_file(self):
        files = [self.variant(f"n{number}", 2 if number == 4 else 1 + number / 500) for number in range(9)]
        done = self.ccbench("compare", *files, self.write("torn.json", "{"), "--format", "json", status=2)
        self.assertIn("torn.json: line 1", done.stderr)
        self.assertEqual([(odd["machine"], odd["figure"]) for odd in json.loads(done.stdout)["results"][0]["outliers"]], [("n4", "FAI_ON_MODIFIED, same CPU")])


class Generated(ProductTest):
    def test_manual_and_completions_have_every_option_of_the_help(self):
        generated = [self.ccbench("generate", kind).stdout.replace("\\&", "").replace("\\-", "-") for kind in ("man", "bash", "zsh")]
        commands = re.findall(r"^  ([a-z3]+) {2,}\w", self.ccbench("--help").stdout, re.M)
        self.assertEqual(len(commands), 15)
        for command in [[]] + [[name] for name in commands]:
            for option in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", self.ccbench(*command, "--help").stdout, re.M):
                self.assertTrue(all(option in text for text in generated), option)

    def test_the_page_of_events_lists_them_all(self):
        page = self.read(f"{SOURCE}/docs/events.md")
        for number, result in enumerate(self.document("--list", "--cpus", f"{CPUS[0]},{CPUS[0]}")["results"]):
            self.assertIn(f"| {number} | {result['event']} | `{result['scenario']}` |", page)

    def test_bash_completes(self):
        self.write("completion", self.ccbench("generate", "bash").stdout)
        for line, expected in (("sur", "survey"), ("-t LOAD_FROM_MO", "LOAD_FROM_MODIFIED"), ("matrix --pas", "--passes"), ("report --unit cy", "cycles")):
            script = f'. ./completion; COMP_WORDS=(ccbench {line}); COMP_CWORD={len(line.split())}; _ccbench; echo "${{COMPREPLY[@]}}"'
            self.assertEqual(self.shell("bash", "-c", script).stdout.strip(), expected)

    @needs("zsh")
    def test_zsh_completes(self):
        self.write("_ccbench", self.ccbench("generate", "zsh").stdout)
        script = ("zmodload zsh/zpty; zpty shell zsh -f -i; zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; ccbench() { echo \"<$*>\" DONE$?; }';"
                  "zpty -w shell $'ccbench matrix --pas\\t2 --format mar\\t'; zpty -r shell seen '*DONE0*'; print -r -- $seen")
        self.assertIn("<matrix --passes 2 --format markdown>", self.shell("zsh", "-f", "-c", script, timeout=60).stdout)
