"""Every port under qemu-user, and what lies inside each timed window. Emulation shows that a port
runs, never what it would measure."""

import foreign
from product import *

TRIPLETS = {"x86_64": "x86_64-linux-gnu", "aarch64": "aarch64-linux-gnu", "ppc64le": "powerpc64le-linux-gnu", "riscv64": "riscv64-linux-gnu", "sparc64": "sparc64-linux-gnu"}
HARDENING = "-fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2 -fPIE"
BRANCH_PROTECTION = {"x86_64": "-fcf-protection", "aarch64": "-mbranch-protection=standard"}

# The clock read, and all else that a window may hold: operations, ordering, addressing and the loop.
WINDOWS = {
        "x86_64": (r"rdtsc", r"[lsm]fence|lock|xchg|mov|movq|movz[bw]l|movnti|add|lea|shl|x?or|dec|jne|cmp|imul|clflush(opt)?|clwb|cldemote|prefetch(t0|w)|pause|nop"),
    "aarch64": (r"mrs", r"dsb|dmb|isb|(ldr|str|ldar|stlr|casal|ldaddal|swpal|ldaxr|stlxr)[bh]?|caspal|ldaxp|stlxp|stnp|prfm|add|subs|mov|cmp|b\.ne|cbnz|dc|yield|nop"),
    "ppc64le": (r"mftb", r"tdi|isync|(hw|lw)?sync|l[bhw]z|ld|st[bhwd]x?|add|subf|addi|addic\.|li|cmpd|bne|l[bhwd]arx|st[bhwd]cx\.|dcb(f|st|t\w*)|mr|cctp[lm]|nop"),
    "riscv64": (r"rdtime", r"fence|l[bhw]u|ld|s[bhwd]|addi?|li|s[lr]li?|and|bnez?|lr\.[wd]\.aq|sc\.[wd]\.rl|amo\w+\.[wd]\.aqrl|nop|pause|\.4byte"),
    "sparc64": (r"rd +%(stick|asr24)", r"membar|ld(u[bh]|x)?|st[bhx]?|add|inc|mov|cmp|subcc|deccc|bne(,pn)?|casx?|swap|ldstub|prefetch|rd|nop"),
}


class Ports(ProductTest):
    def test_each_port_keeps_the_contract(self):
        for port, options, atomics in [("aarch64", ["-cpu", "max"], ["lse"]), ("aarch64", ["-cpu", "max"], ["llsc"]), ("aarch64", ["-cpu", "cortex-a57"], []),
                                       ("ppc64le", [], []), ("riscv64", [], []), ("sparc64", [], [])]:
            with self.subTest((port, options, atomics)):
                triplet = TRIPLETS[port]
                sources = [f"{SOURCE}/tests/ports/contract.c", f"{SOURCE}/platforms/{port}/port.c", f"{SOURCE}/platforms/{port}/kernels.S"]
                self.shell(f"{triplet}-gcc", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-D_GNU_SOURCE", "-static", "-pthread", f"-I{SOURCE}/platforms", *sources, "-o", "contract")
                self.assertRegex(self.shell(f"qemu-{port}", *options, "./contract", *atomics).stdout, rf"{port}: \d{{3}} passed, 0 failed")

    def test_every_event_runs(self):
        for architecture, port, options, atomics in [("arm64", "aarch64", ["-cpu", "neoverse-n1"], "lse"), ("arm64", "aarch64", ["-cpu", "cortex-a57"], "llsc"), ("ppc64el", "ppc64le", [], "lwarx")]:
            with self.subTest((port, atomics)):
                program, root = foreign.cross_build(architecture)
                triplet = TRIPLETS[port]
                loader = re.search(r"interpreter: .*/(.*)\]", self.shell(f"{triplet}-readelf", "-l", program).stdout)[1]
                emulated = [f"qemu-{port}", *options, f"{root}/lib/{triplet}/{loader}", "--library-path", f"{root}/lib/{triplet}:{root}/usr/lib/{triplet}", program]
                results = lambda *words: json.loads(self.shell(*emulated, *words, "--format", "json", "--trust-flush").stdout)["results"]
                # With two CPUs, z shares one with y; the events in which y must have no copy need three.
                ran = results("-t", "all", "-r", 2000, "-m", "64K") + results("-t", "9,10", "-r", 2000, "--cpus", f"{CPUS[0]},{CPUS[1]},{CPUS[1]}")
                self.assertLessEqual({result["event"] for result in ran} - {result["event"] for result in ran if result.get("samples") == 2000},
                                     {f"{operation}_ON_SHARED_NO_COPY" for operation in ("STORE", "CAS", "FAI", "TAS", "SWAP")} if len(CPUS) < 3 else set())
                self.assertEqual({result["atomics"] for result in ran}, {atomics})
                self.assertTrue(all(point["ops_per_s"] > 0 for point in results("contend", "--threads", 2)[0]["points"]))
                self.assertEqual(self.shell(*emulated, "report", FIXTURE, "--format", "html").stdout[:9000], self.ccbench("report", FIXTURE, "--format", "html").stdout[:9000])
                for width, steps in [(1, "{x:cas y:wait y:store_release x:wait}"), (8, "(x:store@d*4) {x:fai y:wait y:load_acquire@d*4}"), (2, "x:writeback y:prefetchw y:swap")]:
                    self.assertEqual(results("--steps", steps, "--width", width, "--poll", "rmw", "-r", 2000)[0]["samples"], 2000)
                self.assertIn("demotes a line", self.shell(*emulated, "--steps", "x:demote", status=3).stderr)
                locks = json.loads(self.shell(*emulated, "locks", "--duration", "4ms", "--format", "json").stdout)["results"][0]
                self.assertEqual((len(locks["handovers"]), locks["failures"]), (9, []))
                # An emulator has no cache to flush.
                self.assertIn("a flushed line still hits", self.shell(*emulated, "-t", "LOAD_FROM_INVALID", status=3).stderr)
                checks = json.loads(subprocess.run([*emulated, "validate", "-e", "timing-load-modified,timing-fai-modified", "--format", "json"], capture_output=True).stdout)["results"][0]["checks"]
                self.assertTrue(checks and all(check["expected"] > 0 for check in checks), checks)
                if atomics == "llsc":
                    self.assertIn("no 'lse' atomics", self.shell(*emulated, "--atomics", "lse", status=3).stderr)

    def windows(self, port, *compiler):
        self.shell(*compiler, "-c", f"-I{SOURCE}/platforms", f"{SOURCE}/platforms/{port}/kernels.S", "-o", "kernels.o")
        listing = self.shell(f"{TRIPLETS[port]}-objdump", "-d", "--no-show-raw-insn", "--no-addresses", "kernels.o").stdout
        windows = {}
        for name, body in re.findall(r"^<(\w+_timed_\w+)>:\n(.*?)(?=^<\w+_(?:bare|plain)_)", listing, re.S | re.M):
            lines = [" ".join(line.split()) for line in body.splitlines() if line.startswith("\t")]
            first, last = (number for number, line in enumerate(lines) if re.match(WINDOWS[port][0], line))
            windows[name] = [line.split()[0] for line in lines[first + 1:last]]
        return windows

    def test_no_compiler_or_flag_reaches_into_a_window(self):
        for port, triplet in TRIPLETS.items():
            with self.subTest(port):
                plain = self.windows(port, f"{triplet}-gcc")
                self.assertGreater(len(plain), 50)
                for name, mnemonics in plain.items():
                    self.assertEqual([word for word in mnemonics if not re.fullmatch(WINDOWS[port][1], word)], [], name)
                for compiler in ([f"{triplet}-gcc"], ["clang", f"--target={triplet}", "-Qunused-arguments"]):
                    for level in ("-O0", "-O3"):
                        self.assertEqual(self.windows(port, *compiler, level, *HARDENING.split(), *BRANCH_PROTECTION.get(port, "").split()), plain, compiler)
