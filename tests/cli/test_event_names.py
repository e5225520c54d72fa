"""Where an event's code comes from: a vendor's list, a correction, or another name. All lists here are made up."""

import os
import unittest

from product import SOURCE, ProductTest, needs
from test_counters import COMPILER, IS_BUILT_IN, PROBE

INTEL = {"Header": {}, "Events": [
    {"EventName": "MADE.UP", "EventCode": "0x2A,0x2B", "UMask": "0x01", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10"},
    {"EventName": "MADE.MASKED", "EventCode": "0xb0", "UMask": "0x08", "CounterMask": "10", "Invert": "1",
     "EdgeDetect": "1", "UMaskExt": "0x02"},
    {"EventName": "INST_RETIRED.ANY", "EventCode": "0x00", "UMask": "0x01", "Counter": "Fixed counter 0"},
    {"EventName": "MADE.FIXED", "EventCode": "0x00", "UMask": "0x09", "Counter": "Fixed counter 8"},
    {"EventName": "MADE.LATENCY", "EventCode": "0xcd", "UMask": "0x01", "MSRIndex": "0x3F6", "MSRValue": "0x4"},
    {"EventName": "UNC_MADE.UP", "EventCode": "0x01", "Unit": "CHA"}]}


@unittest.skipUnless(IS_BUILT_IN, "this build has no counters")
class Names(ProductTest):
    def code(self, model, name, *more):
        (count,) = self.result("stat", "--dry-run", "--cpu-model", model, "-e", name, *more)["counts"]
        return " ".join(filter(None, (count["config"], count.get("config1"), count.get("added_config"))))

    def test_known_codes(self):
        for model, name, code in [
                ("sapphirerapids", "topdown.bad_spec_slots", "0x4a4"),
                ("icelakex", "TOPDOWN:BACKEND_BOUND_SLOTS", "0x2a4"),
                ("emeraldrapids", "uops_retired.ms", "0x4c2 0x8"), ("emeraldrapids", "l1d_pend_miss.pending", "0x148"),
                ("skylakex", "remote-modified", "0x4d2 0x4d3"), ("skylake", "remote-modified", "0x4d2"),
                ("skylake", "uops_executed_port.port_0", "0x1a1"), ("lunarlake", "l1-miss", "0x8d1"),
                ("arrowlake", "l2-miss", "0x2124"), ("sierraforest", "llc-miss", "0x412e"),
                ("clearwaterforest", "llc-miss", "0x412e"), ("neoverse-v3", "llc-miss", "0x37"),
                ("neoverse-n3", "l2-miss", "0x17"), ("cobalt-100", "l1-miss", "0x3"), ("ampereone", "l2-miss", "0x17")]:
            self.assertEqual(self.code(model, name), code, (model, name))
        self.refuses(3, "wrong code", "stat", "--dry-run", "--cpu-model", "spr", "-e", "spr::UOPS_RETIRED:MS:c=1")
        self.refuses(2, "--event-file", "stat", "--dry-run", "--cpu-model", "zen5", "-e", "made.up")

    def test_intels_layout(self):
        os.makedirs(self.path("tree/GNR/events"))
        self.write("tree/GNR/events/core.json", INTEL)
        self.write("tree/mapfile.csv", "Family-model,Version,Filename,EventType\r\n"
                   "GenuineIntel-6-8F,V1,/absent.json,core\r\n"
                   "GenuineIntel-6-AD,V1,/absent.json,uncore\r\n"
                   "GenuineIntel-6-A[DE],V1,/GNR/events/core.json,core\r\n")
        for path in ("tree", "tree/GNR", "tree/GNR/events/core.json"):
            codes = [self.code("graniterapids", name, "--event-file", path)
                     for name in ("made.up", "MADE.MASKED:u", "inst_retired.any")]
            self.assertEqual(codes, ["0x12a 0x10", "0x2000a8408b0", "0xc0"])
        for name in ("made.fixed", "made.latency", "unc_made.up"):
            self.refuses(3, "cannot be counted", "stat", "--dry-run", "--cpu-model", "graniterapids", "-e", name,
                         "--event-file", "tree")
        self.refuses(3, "no row for this processor", "stat", "--dry-run", "--cpu-model", "zen4", "--event-file", "tree")

    def test_linuxs_layout(self):
        os.makedirs(self.path("arm64/maker/core"))
        self.write("arm64/common-and-microarch.json", [{"EventName": "MADE_STANDARD", "EventCode": "0x4005"}])
        self.write("arm64/maker/core/a.json", [{"ArchStdEvent": "MADE_STANDARD"}, {"MetricName": "ipc"}])
        self.write("arm64/mapfile.csv", "#MIDR,Version,Filename,Type\n0x00000000410fd840,v1,maker/core,core\n"
                   "0x00000000410fd830,v1,maker/core,core\n")
        self.assertEqual(self.code("neoverse-v3", "made_standard", "--event-file", "arm64"), "0x4005")
        self.write("amd.json", '\ufeff[{"EventName": "made.wide", "EventCode": "0x1c2", "UMask": "0x03"}]')
        self.assertEqual(self.code("zen5", "made.wide", "--event-file", "amd.json"), "0x1000003c2")

    def test_bad_lists_are_refused(self):
        os.mkdir(self.path("both"))
        for number in (1, 2):
            self.write(f"both/{number}.json", [{"EventName": "made.up", "EventCode": str(number)}])
        for status, message, path in [(3, "two codes", "both"), (2, "line 1", self.write("torn.json", '[{"Ev')),
                                      (2, "lists no event", self.write("none.json", "[1]")), (2, "absent", "absent")]:
            self.refuses(status, message, "stat", "--dry-run", "-e", "made.up", "--event-file", path)

    @needs("valgrind")
    @unittest.skipIf(PROBE.returncode, PROBE.stderr.strip())
    def test_a_simulated_profile_is_the_same_across_forks_and_execs(self):
        self.shell(*COMPILER, "-O1", "-gdwarf-4", f"{SOURCE}/tests/subjects/forks.c", "-o", "forks")
        for how in ("fork", "exec"):
            self.ccbench("profile", "--simulate", "-e", "l1-miss", "--output", f"{how}.json", "--", "./forks", how)
            shares = {each["name"]: each["share"] for each in self.result("report", f"{how}.json")["functions"]}
            self.assertAlmostEqual(shares["work"] / shares["setup"], 3, delta=0.05)
