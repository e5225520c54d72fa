"""Each way to install gives a program that works for an ordinary user, with the sources gone."""

import glob

from foreign import MAKE_ENVIRONMENT
from product import *


class Install(ProductTest):
    def make(self, folder, *words):
        return self.shell("make", "-s", f"-j{os.cpu_count()}", "-C", folder, *words, env=MAKE_ENVIRONMENT)

    def use(self, prefix):
        os.chmod(self.folder, 0o755)
        os.mkdir(self.path("elsewhere"))
        os.chmod(self.path("elsewhere"), 0o777)
        user = {"cwd": self.path("elsewhere"), **({"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {})}
        program = self.path(f"{prefix}/bin/ccbench")
        self.assertIn("95% interval", self.shell(program, "-t", "LOAD_FROM_MODIFIED", "-x", CPUS[0], "-y", CPUS[-1], "--output", "run.json", **user).stdout)
        self.shell(program, "report", "run.json", "--output", "run.html", **user)
        self.assertIn("<svg", self.read("elsewhere/run.html"))
        self.assertEqual(self.shell(program, "--version").stdout, self.ccbench("--version").stdout)
        manual = self.shell("man", "--warnings", "-M", self.path(f"{prefix}/share/man"), "ccbench")
        self.assertEqual(("ccbench survey" in manual.stdout, manual.stderr), (True, ""))

    def test_from_the_tarball(self):
        self.make(SOURCE, "dist", f"BUILD={self.folder}")
        self.shell("tar", "-xzf", *glob.glob(self.path("*.tar.gz")))
        (tree,) = glob.glob(self.path("ccbench-*/"))
        staged = (f"DESTDIR={self.path('a stage')}", "PREFIX=/opt/x")
        self.make(tree, "install", *staged)
        self.assertTrue(os.path.exists(self.path("a stage/opt/x/share/zsh/site-functions/_ccbench")))
        self.make(tree, "uninstall", *staged)
        self.assertEqual([name for _, _, names in os.walk(self.path("a stage")) for name in names], [])
        self.make(tree, "install", f"PREFIX={self.folder}/prefix")
        shutil.rmtree(tree)
        self.use("prefix")

    @unittest.skipUnless(os.path.exists(f"{SOURCE}/.git"), "this is not a git checkout")
    def test_from_a_clone(self):
        self.shell("git", "clone", "--quiet", f"file://{SOURCE}", "clone")
        self.make("clone", "install", f"PREFIX={self.folder}/prefix")
        shutil.rmtree(self.path("clone"))
        self.use("prefix")

    def test_from_the_deb(self):
        self.make(SOURCE, "deb", f"BUILD={self.folder}/build")
        (package,) = glob.glob(self.path("build/*.deb"))
        self.shell("lintian", "--fail-on", "error,warning", package)
        self.shell("dpkg-deb", "-x", package, "root")
        shutil.rmtree(self.path("build"))
        self.use("root/usr")
