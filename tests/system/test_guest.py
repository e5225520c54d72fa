"""Real kernels under QEMU: many CPUs and two nodes, and an emulated Arm PMU. Its timings mean
nothing, so only placement, structure and counts are asserted."""

import glob

import foreign
from product import *

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /etc
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev; mount -t cgroup2 none /sys/fs/cgroup
echo nobody:x:99:99::/:/bin/sh > /etc/passwd
run() {{ name=$1; shift; "$@" > /tmp/out 2>&1; echo "BEGIN $name $?"; cat /tmp/out; echo END; }}
{script}
poweroff -f
"""

LARGE = """
J="--format json --trust-flush"
run main ccbench -t LOAD_FROM_MODIFIED -x 0 -y 8 -r 50 $J
run three ccbench -t LOAD_FROM_SHARED,LOAD_FROM_OWNED,CAS_ON_SHARED_NO_COPY -x 0 -y 2 -z 12 -r 8 $J
run home ccbench -t LOAD_FROM_INVALID -x 0 --home 1 -r 50 $J
run table ccbench table --pairs 1 --precision 100% $J
run matrix ccbench matrix --cpus 13,0,1,2,12 --passes 1 $J
run survey ccbench survey --budget 20 $J
echo 0 > /sys/devices/system/cpu/cpu5/online
run offline ccbench -t 7 -x 0 -y 5
(until ls /proc/$(pidof ccbench)/task 2>/dev/null | grep -qv ^$(pidof ccbench)$; do sleep 1; done; sleep 1; echo 0 > /sys/devices/system/cpu/cpu7/online) &
run lost ccbench -t 7 -x 2 -y 7 -r 20000000
echo +cpuset > /sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job
echo 14-17 > /sys/fs/cgroup/job/cpuset.cpus; echo 1 > /sys/fs/cgroup/job/cpuset.mems; echo $$ > /sys/fs/cgroup/job/cgroup.procs
run cpuset ccbench -t 7 -r 50 $J
echo "+cpu" > /sys/fs/cgroup/cgroup.subtree_control; echo "50000 100000" > /sys/fs/cgroup/job/cpu.max
run quota ccbench doctor --format json
run outside ccbench -t 7 -x 0
run other_node ccbench -t 7 --home 0
"""

ARM = """
run validate ccbench validate -e instructions --runs 5 --format json
LOOP='i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done'
run alone ccbench stat --format json -e instructions:u -- sh -c "$LOOP"
run twelve ccbench stat --format json $(for i in 1 2 3 4 5 6 7 8 9 10 11 12; do echo --event instructions:u; done) -- sh -c "$LOOP"
run cycles ccbench profile --format json -e cycles --period 1000000 -- sh -c "$LOOP"
run absent ccbench stat -e cache-misses -- true
run unlisted ccbench stat --cache -- true
run dead ccbench stat --ports -- true
run paranoid su nobody -c 'ccbench stat -e instructions -- true'
"""


ARM_SHARING = """
echo 2 > /proc/sys/kernel/perf_event_paranoid
run counters su nobody -c 'ccbench sharing --format json -- sharers counters 3000'
run clean ccbench sharing --format json -- sharers read_only 1500
"""


class Guest(ProductTest):
    def boot(self, architecture, script, *qemu):
        """Each run's status, its document if it printed one, and all that it printed."""
        kernel = glob.glob(foreign.unpack(architecture, "kernel", needed_by=f"linux-image-cloud-{architecture}") + "/boot/vmlinuz*")[0]
        self.write("root/init", INIT.format(script=script))
        os.chmod(self.path("root/init"), 0o755)
        self.shell("sh", "-c", "cd root && find . | cpio --quiet -o -H newc > ../initramfs")
        console = "ttyS0" if architecture == "amd64" else "ttyAMA0"
        log = self.shell(*qemu, "-nographic", "-nic", "none", "-no-reboot", "-kernel", kernel, "-initrd", "initramfs", "-append", f"console={console} loglevel=0 panic=-1").stdout
        runs = {}
        for name, status, text in re.findall(r"BEGIN (\w+) (\d+)\n(.*?)^END", log, re.S | re.M):
            found = re.search(r'^\{"format".*', text, re.M)
            runs[name] = (int(status), json.loads(found[0]) if found else None, text)
        self.assertEqual(len(runs), script.count("\nrun "), log[-3000:])
        return runs

    def results(self, run):
        self.assertEqual(run[0], 0, run[2][-600:])
        return run[1]["results"]

    def assert_refused(self, run, status, message):
        self.assertEqual(run[0], status, run[2][-600:])
        self.assertIn(message, run[2])

    def test_24_cpus_on_two_nodes(self):
        shutil.copytree(foreign.unpack("amd64", "busybox", alone=["busybox-static"]) + "/bin", self.path("root/bin"))
        shutil.copy(CCBENCH, self.path("root/bin/ccbench"))
        self.shell("cp", "--parents", "-L", *re.findall(r"(/\S+) \(", self.shell("ldd", CCBENCH).stdout), "root")
        nodes = [word for node in (0, 1) for word in ("-object", f"memory-backend-ram,id=m{node},size=1G", "-numa", f"node,cpus={12 * node}-{12 * node + 11},memdev=m{node}")]
        runs = self.boot("amd64", LARGE, "qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "max,vendor=GenuineIntel", "-smp", "24,sockets=2,cores=6,threads=2", "-m", "2G", *nodes)

        what = lambda result: (result["cpus"], result["distance"], result["home"])
        self.assertEqual(what(self.results(runs["main"])[0]), ([0, 8], "same_l3", 0))
        self.assertEqual([[holder["distance"] for holder in result["holders"]] for result in self.results(runs["three"])],
                         [["other_package"] * 2, ["other_package"] * 2, ["same_l3", "other_package"]])
        (home,) = self.results(runs["home"])
        self.assertEqual(what(home)[1:], ("other_package", 1))
        self.assertNotIn("placement_unverified", [warning["code"] for warning in home["warnings"]])
        self.assertEqual({cell["distance"] for cell in self.results(runs["table"])[0]["cells"] if cell.get("samples")}, {"same_cpu", "same_core", "same_l3", "same_node", "other_package"})
        (matrix,) = self.results(runs["matrix"])
        self.assertEqual((matrix["cpus"], matrix["empty_cells"]), ([0, 1, 2, 12, 13], 0))
        self.assertEqual([result["kind"] for result in self.results(runs["survey"])], ["survey", "doctor", "table", "validate", "memory", "matrix", "contend", "transfers"])
        self.assert_refused(runs["offline"], 3, "CPU 5 is offline. The usable CPUs are 0-4,6-23.")
        self.assert_refused(runs["lost"], 1, "CPU 7")
        self.assertEqual(what(self.results(runs["cpuset"])[0]), ([14, 15], "same_core", 1))
        self.assertEqual(runs["quota"][1]["machine"]["quota_cpus"], 0.5)
        self.assert_refused(runs["outside"], 3, "outside this process's cpuset. The usable CPUs are 14-17.")
        self.assert_refused(runs["other_node"], 3, "The usable nodes are 1.")

    def test_an_arm_pmu(self):
        program, root = foreign.cross_build("arm64")
        shutil.copytree(root, self.path("root"), symlinks=True, ignore=shutil.ignore_patterns("*.a", "share", "include", "gconv"))
        shutil.copy(program, self.path("root/bin/ccbench"))
        runs = self.boot("arm64", ARM, "qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1", "-icount", "shift=0,sleep=off", "-m", "512")

        (check,) = self.results(runs["validate"])[0]["checks"]
        self.assertEqual(check["verdict"], "pass")
        (truth,) = self.results(runs["alone"])[0]["counts"]
        self.assertEqual(truth["running"], 1)
        for count in self.results(runs["twelve"])[0]["counts"]:
            self.assertAlmostEqual(count["running"], 0.5, delta=0.1)
            self.assertAlmostEqual(count["value"] / truth["value"], 1, delta=0.02)
        (profile,) = self.results(runs["cycles"])
        self.assertAlmostEqual(profile["events"] / truth["value"], 1, delta=0.1)
        self.assertEqual(profile["functions"][0]["object"], "busybox")
        self.assert_refused(runs["absent"], 3, "no such event")
        self.assertTrue(profile["may_skid"])
        self.assert_refused(runs["unlisted"], 3, "l1d_cache: this processor has no such event")
        self.assert_refused(runs["dead"], 3, "every event read zero")
        self.assert_refused(runs["paranoid"], 3, "perf_event_paranoid is 3")

    def test_sharing_on_arm(self):
        program, root = foreign.cross_build("arm64")
        shutil.copytree(root, self.path("root"), symlinks=True, ignore=shutil.ignore_patterns("*.a", "share", "include", "gconv"))
        shutil.copy(program, self.path("root/bin/ccbench"))
        self.shell("aarch64-linux-gnu-gcc", "-O2", "-g", "-march=armv8.1-a", "-D_GNU_SOURCE", "-pthread", f"{SOURCE}/tests/subjects/sharers.c", "-o", "root/bin/sharers")
        os.chmod(self.path("root"), 0o755)
        runs = self.boot("arm64", ARM_SHARING, "qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1", "-accel", "tcg,thread=multi", "-smp", "2", "-m", "512")

        (result,) = self.results(runs["counters"])
        self.assertEqual([(line["verdict"], {use["field"] for use in line["accesses"]}) for line in result["lines"]], [("false", {"stats[0].hits", "stats[1].hits"})], result)
        self.assertEqual(self.results(runs["clean"])[0]["lines"], [])
