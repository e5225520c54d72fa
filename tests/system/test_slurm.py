"""The documented fleet line, on a one-node Slurm of its own on the loopback address."""

import time

from product import *

SETTINGS = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
MpiDefault=none
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 {shape}
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@unittest.skipIf(os.geteuid(), "slurmd needs root")
class Slurm(ProductTest):
    def start(self, *command, **options):
        daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        time.sleep(1)

    def test_srun_writes_a_file_for_each_host(self):
        # Slurm's programs bind and connect to whatever the host's name resolves to, so it is given
        # a name of its own that is surely the loopback address.
        os.chmod(self.folder, 0o755)
        shape = self.shell("slurmd", "-C").stdout.splitlines()[0].split(" ", 1)[1]
        self.write("slurm.conf", SETTINGS.format(host="localhost", folder=self.folder, shape=shape))
        os.symlink(CCBENCH, self.path("ccbench"))
        environment = {**os.environ, "SLURM_CONF": self.path("slurm.conf"), "PATH": f"{self.folder}:{os.environ['PATH']}"}
        self.shell("mungekey", "--create", "--keyfile", self.path("munge.key"))
        files = [f"--{option}={self.path('munge.' + name)}" for option, name in (("key-file", "key"), ("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed"))]
        self.start("munged", "--foreground", "--force", *files)
        rename = ["unshare", "--uts", "sh", "-c", 'hostname localhost; exec "$@"', "-"]
        self.start(*rename, "slurmctld", "-D", env=environment)
        self.start(*rename, "slurmd", "-D", env=environment)
        line = re.search(r"^ *(salloc .*)", self.read(f"{SOURCE}/docs/compare.md"), re.M)[1]
        os.mkdir(self.path("results"))
        self.shell(*rename, "sh", "-c", re.sub(r"--nodes=\d+", "--nodes=1", line), env=environment, timeout=200)
        document = json.loads(self.read("results/localhost.json"))
        self.assertTrue(document["complete"])
        self.assertEqual(len(document["results"][-1]["cpus"]), os.cpu_count())
