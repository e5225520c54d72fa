"""Runs ccbench as a user does, each test in a folder of its own."""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import unittest

SOURCE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
CCBENCH = os.environ.get("CCBENCH", f"{SOURCE}/ccbench")
BUILD = os.environ.get("BUILD", f"{SOURCE}/build")
FIXTURE = f"{SOURCE}/tests/fixtures/format-1.json"
CPUS = sorted(os.sched_getaffinity(0))
HOSTILE = "=cmd|'<script>alert(1)</script>\"\\input{x}$&%#_^~[a](b)*`\x1b[2J\u4e2d\u00e9"

needs_two_cpus = unittest.skipIf(len(CPUS) < 2, "it needs two CPUs")


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


def needs_data(folder):
    return unittest.skipUnless(os.environ.get("CCBENCH_DATA"), f"CCBENCH_DATA names no folder with real {folder}")


def server(packages, l3s, cores, threads):
    return f"pack:{packages} numa:1(memory=256GB) l3:{l3s}(size=32MiB) l2:{cores}(size=1MiB) l1:1(size=48KiB) core:1 pu:{threads}"


def matrix_csv(size, seed=1):
    """A lower triangle for pairs of siblings, numbered half the machine apart, in L3s of eight cores."""
    noise, half = random.Random(seed), size // 2
    latency = lambda a, b: 8 if a % half == b % half else 25 if a % half // 8 == b % half // 8 else 110
    return "".join(",".join(f"{latency(a, b) * noise.uniform(0.93, 1.07):.12f}" if b < a else "" for b in range(size)) + "\n" for a in range(size))


class ProductTest(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp(prefix="ccbench-test-")
        self.addCleanup(shutil.rmtree, self.folder)

    def path(self, name):
        return os.path.join(self.folder, name)

    def write(self, name, content):
        with open(self.path(name), "w", encoding="utf-8") as file:
            file.write(content if isinstance(content, str) else json.dumps(content))
        return name

    def read(self, name):
        with open(self.path(name), encoding="utf-8") as file:
            return file.read()

    def shell(self, *command, status=0, **options):
        options = {"cwd": self.folder, "timeout": 900, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        done = subprocess.run([str(word) for word in command], stderr=subprocess.PIPE, encoding="utf-8", errors="replace", **options)
        self.assertEqual(done.returncode, status, f"{command}\n{(done.stdout or '')[-3000:]}\n{done.stderr[-8000:]}")
        return done

    def ccbench(self, *words, **options):
        done = self.shell(CCBENCH, *words, **options)
        self.assertNotRegex(done.stdout or "", r"\b(nan|inf)\b")
        return done

    def document(self, *words, **options):
        return json.loads(self.ccbench(*words, "--format", "json", **options).stdout)

    def result(self, *words, **options):
        return self.document(*words, **options)["results"][0]

    def refuses(self, status, message, *words, **options):
        done = self.ccbench(*words, status=status, **options)
        self.assertIn(message, done.stderr)
        self.assertLessEqual(done.stderr.count("\n"), 2)
        self.assertFalse(done.stdout)

    def simulated(self, name, shape, command_line):
        return self.write(name, self.shell(f"{BUILD}/tests/tools/simulate", shape, command_line).stdout)

    def fixture(self):
        return json.loads(self.read(FIXTURE))

    def hostile_file(self):
        document = self.fixture()
        document["machine"].update(host=HOSTILE, cpu_model=HOSTILE, firmware="]" + HOSTILE)
        return self.write("hostile.json", document)
