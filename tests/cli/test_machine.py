"""The whole-machine commands: real runs here, and plans for other machines."""

import csv
import glob
import xml.etree.ElementTree as ElementTree

from product import *


def bits(mask):
    value = int("".join(word.replace("0x", "").zfill(8) for word in mask.split(",")), 16)
    return {bit for bit in range(value.bit_length()) if value >> bit & 1}


class Machine:
    """Reads hwloc's XML without hwloc, as a second opinion on distances."""

    def __init__(self, path):
        root = ElementTree.parse(path).getroot().find("object")
        self.allowed, self.allowed_nodes = bits(root.get("allowed_cpuset")), bits(root.get("allowed_nodeset"))
        self.holders = {}
        for item in root.iter("object"):
            for cpu in bits(item.get("cpuset", "0x0")):
                self.holders.setdefault((item.get("type"), cpu), []).append(item)

    def node(self, cpu):
        nodes = self.holders.get(("NUMANode", cpu), [])
        return min(((len(bits(node.get("cpuset"))), int(node.get("os_index"))) for node in nodes), default=(0, None))[1]

    def distance(self, a, b):
        shared = lambda kind: (kind, a) in self.holders and self.holders[kind, a] == self.holders.get((kind, b))
        for name, holds in [("same_cpu", a == b), ("same_core", shared("Core")), ("other_package", ("Package", a) in self.holders and not shared("Package")),
                            ("other_node", self.node(a) != self.node(b)), ("shared_l2", shared("L2Cache")), ("same_l3", shared("L3Cache")),
                            ("other_l3", ("L3Cache", a) in self.holders), ("same_node", True)]:
            if holds:
                return name


class Plans(ProductTest):
    def test_a_topology_with_windows_line_ends_gives_the_same_plan(self):
        self.shell("lstopo-no-graphics", "-i", server(2, 2, 2, 2), "unix.xml")
        self.write("windows.xml", self.read("unix.xml").replace("\n", "\r\n"))
        self.assertEqual(*(self.result("table", "--dry-run", "--topology", name) for name in ("unix.xml", "windows.xml")))

    def check_plans(self, path):
        machine = Machine(self.path(path))
        plan = lambda *words: self.document(*words, "--dry-run", "--topology", path)["results"]
        planned = set()
        cells = [cell for cell in plan("table")[0]["cells"] if cell["event"] == "LOAD_FROM_MODIFIED"]
        self.assertEqual(len({cell["distance_label"] for cell in cells}), len(cells))
        for cell in (cell for table in plan("table", "--home", "all") for cell in table["cells"] + table["sharers"]):
            self.assertIsNone(cell.get("latency_ns"))
            self.assertLessEqual(set(cell.get("cpus", ())), machine.allowed)
            for pair in cell.get("pairs", ()):
                self.assertLessEqual(set(pair["cpus"]), machine.allowed)
                self.assertIn(pair["home"], machine.allowed_nodes)
                if cell["state"] != "invalid":
                    self.assertEqual(machine.distance(pair["cpus"][-1], pair["cpus"][0]), cell["distance"], pair)
                    planned.add(cell["distance"])
        cpus = sorted(cpu for kind, cpu in machine.holders if kind == "PU" and cpu in machine.allowed)
        self.assertEqual(planned, {machine.distance(a, b) for a in cpus[:: 1 + len(cpus) // 48] for b in cpus})
        self.assertEqual(sorted(plan("contend", "--placement", "spread")[0]["cpus"]), cpus)
        chosen = plan("matrix")[0]["cpus"]
        self.assertEqual(len(chosen), len({id(machine.holders["Core", cpu][0]) for cpu in cpus}))
        self.assertLessEqual({cpu for route in plan("memory")[0]["nodes"] for cpu in route["cpus"]} | set(chosen), machine.allowed)
        self.assertLessEqual(plan("survey")[0]["expected_s"], 60)
        self.assertEqual(plan("table"), plan("table"))

    def test_plans_for_synthetic_machines(self):
        for number, shape in enumerate([server(2, 2, 4, 2), server(4, 18, 8, 2), "pack:2 l3:1 group:3 numa:1 l2:2 core:4 pu:1", "pack:1 core:6 pu:4"]):
            with self.subTest(shape):
                self.shell("lstopo-no-graphics", "-i", shape, f"{number}.xml")
                self.check_plans(f"{number}.xml")

    @needs_data("topologies")
    def test_plans_for_real_machines(self):
        paths = glob.glob(os.environ["CCBENCH_DATA"] + "/topologies/*.xml")
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path):
                self.check_plans(path)


class Runs(ProductTest):
    def in_three_formats(self, *words):
        text = self.ccbench(*words, "--output", "out.json", "--output", "out.csv").stdout
        rows = list(csv.reader(self.read("out.csv").splitlines()))
        self.assertEqual({len(row) for row in rows[1:]}, {len(rows[0])})
        return text, json.loads(self.read("out.json"))["results"]

    def test_table(self):
        text, (table,) = self.in_three_formats("table", "--precision", "20%", "--pairs", 1)
        self.assertRegex(text, r"load +Modified +\S+")
        self.assertTrue(all(cell.get("skipped") or cell["samples"] > 0 for cell in table["cells"]))

    @needs_two_cpus
    def test_matrix(self):
        text, (matrix,) = self.in_three_formats("matrix", "--cpus", f"{CPUS[1]},{CPUS[0]}", "-t", "PINGPONG_CAS")
        self.assertEqual([[cell is None for cell in row] for row in matrix["latency_ns"]], [[True, False], [False, True]])
        self.assertIn(f"taskset -c {CPUS[0]},{CPUS[1]}", text)

    def test_memory(self):
        _, (memory,) = self.in_three_formats("memory", "--max", "64K", *(["--loaded"] if len(CPUS) > 1 else []))
        self.assertEqual([point["bytes"] for point in memory["points"]][:6], [4096, 5120, 6144, 7168, 8192, 10240])
        self.assertTrue(all(route["read_gb_per_s"] > 0 for route in memory["nodes"] + memory["loaded"][1:] if "skipped" not in route))

    def test_contend(self):
        _, (contend,) = self.in_three_formats("contend", "--cpus", ",".join(map(str, CPUS[:2])), "--think", 50, "--duration", "4ms")
        self.assertEqual(len(contend["points"]), 6 * len(CPUS[:2]))
        for point in contend["points"]:
            self.assertAlmostEqual(sum(point["shares"]), 1, places=4)
            self.assertAlmostEqual(point["fairness"] * len(point["shares"]) * sum(share ** 2 for share in point["shares"]), 1, places=3)

    def test_doctor(self):
        _, (doctor,) = self.in_three_formats("doctor")
        self.assertEqual(len(doctor["checks"]), 14)
        self.assertTrue(all(check["effect"] and (check["fix"] or check["status"] != "warning" or check["name"] == "huge pages") for check in doctor["checks"]))
