"""The page in a real browser, and the LaTeX through pdflatex."""

import fcntl

from product import *


class Browser:
    """Headless Chromium, over its DevTools pipe."""

    def __init__(self, folder):
        (their_in, self.commands), (answers, their_out) = os.pipe(), os.pipe()

        def plumb():
            for target, end in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_in, their_out)], 3):
                os.dup2(end, target)

        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        self.process = subprocess.Popen(["chromium", *flags, *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={folder}/profile", "--remote-debugging-pipe"],
                                        preexec_fn=plumb, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(their_in)
        os.close(their_out)
        self.answers, self.buffer, self.events, self.session = answers, b"", [], {}
        target = self.call("Target.createTarget", url="about:blank", width=1100, height=900, newWindow=True)
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.buffer:
            chunk = os.read(self.answers, 1 << 20)
            assert chunk, "the browser has gone"
            self.buffer += chunk
        message, self.buffer = self.buffer.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **parameters):
        os.write(self.commands, json.dumps({"id": 1, "method": method, "params": parameters, **self.session}).encode() + b"\0")
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=f"file://{path}")
        while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
            self.receive()

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def close(self):
        os.close(self.commands)
        self.process.wait(60)
        os.close(self.answers)


class Documents(ProductTest):
    def sources(self):
        return [FIXTURE, self.hostile_file(), self.simulated("32.json", server(2, 2, 4, 2), "survey --budget 20"), self.write("256.csv", matrix_csv(256))]

    def test_the_page_is_quiet_and_hover_works(self):
        browser = Browser(self.folder)
        self.addCleanup(browser.close)
        for source in self.sources():
            self.ccbench("report", source, "--output", "page.html", "--force")
            matrix = next(result for result in self.document("report", source)["results"] if result["kind"] == "matrix")
            browser.open(self.path("page.html"))
            x, y = browser.evaluate("(c => (c.scrollIntoView({block: 'center'}), c = c.getBoundingClientRect(), [c.right - 2, Math.ceil(c.top)]))(document.querySelector('.cells'))")
            browser.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
            row, column, value = re.fullmatch(r"\D+(\d+), \D+(\d+): ([\d.]+) ns", browser.evaluate("tip.hidden ? '' : tip.textContent")).groups()
            self.assertEqual(int(row), matrix["cpus"][0])
            self.assertAlmostEqual(float(value) / matrix["latency_ns"][0][matrix["cpus"].index(int(column))], 1, delta=0.006)
            browser.evaluate("scrollTo(0, 0), dispatchEvent(new Event('scroll'))")
            self.assertTrue(browser.evaluate("tip.hidden || !scrollY && document.querySelector('.cells').getBoundingClientRect().top < innerHeight"))
            methods = [event.get("method") for event in browser.events]
            self.assertFalse({"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening"} & set(methods))
            requests = [event["params"]["request"]["url"] for event in browser.events if event.get("method") == "Network.requestWillBeSent"]
            self.assertEqual([url for url in requests if not url.startswith("data:")], [f"file://{self.path('page.html')}"])

    def test_a_phone_answers_for_any_pair(self):
        browser = Browser(self.folder)
        self.addCleanup(browser.close)
        name = self.simulated("32.json", server(2, 2, 4, 2), "survey --budget 20")
        matrix = next(result for result in self.document("report", name)["results"] if result["kind"] == "matrix")
        self.ccbench("report", name, "--output", "page.html")
        browser.call("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=True)
        browser.open(self.path("page.html"))

        def assert_answer(row, column):
            holder, requester, value = re.fullmatch(r"\D+(\d+), \D+(\d+): ([\d.]+) ns", browser.evaluate("document.querySelector('output').textContent")).groups()
            self.assertEqual((int(holder), int(requester)), (matrix["cpus"][row], matrix["cpus"][column]))
            self.assertAlmostEqual(float(value) / matrix["latency_ns"][row][column], 1, delta=0.006)

        for field, place in enumerate((2, 11)):
            browser.evaluate(f"(f => (f.focus(), f.select()))(document.querySelectorAll('input')[{field}])")
            browser.call("Input.insertText", text=str(matrix["cpus"][place]))
        assert_answer(2, 11)
        browser.evaluate("document.querySelector('.map svg').focus()")
        browser.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowDown")
        assert_answer(3, 11)
        x, y = browser.evaluate("(c => (c.scrollIntoView({block: 'center'}), c = c.getBoundingClientRect(), [c.right - 4, c.top + 4]))(document.querySelector('.cells'))")
        browser.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        assert_answer(0, -1)
        self.assertEqual(browser.evaluate("document.documentElement.scrollWidth"), 390)
        self.assertTrue(browser.evaluate("(t => (t.parentNode.scrollLeft = 999, t.rows[1].cells[1].getBoundingClientRect().left > 50))(document.querySelector('.two'))"))
        self.assertTrue(browser.evaluate("document.querySelector('.wide .more').offsetHeight > 0"))
        self.assertTrue(browser.evaluate("(all => all.length > 4 && all.every(a => document.querySelector(a.hash)))([...document.querySelectorAll('nav a')])"))
        self.assertTrue(browser.evaluate("[...document.querySelectorAll('svg[role]')].every(s => document.getElementById(s.getAttribute('aria-labelledby')).textContent)"))

    def test_a_two_socket_table_fits_one_column(self):
        name = self.simulated("32.json", server(2, 2, 4, 2), "survey --budget 20")
        self.ccbench("report", name, "--operations", "load,cas", "--distances", "same_l3,other_l3,other_socket", "--output", "results.tex")
        self.write("paper.tex", r"\documentclass[twocolumn]{article}\usepackage{booktabs,pgfplots}\input{results.tex}\begin{document}"
                   r"\noindent\ccbenchMachine\par\renewcommand{\ccbenchFit}[1]{#1}\noindent{\footnotesize\ccbenchTableGrid}\par 1\ccbenchDoubtMark\end{document}")
        self.assertIn("socket", self.compile("paper"))
        self.assertEqual(re.findall("Overfull.*", self.shell("cat", "paper.log").stdout), [])
        self.assertNotIn("Type 3", self.shell("pdffonts", "paper.pdf").stdout)

    def compile(self, name):
        self.shell("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", f"{name}.tex")
        return self.shell("pdftotext", f"{name}.pdf", "-").stdout

    def test_the_latex_compiles_alone(self):
        sources = self.sources()
        self.ccbench("-t", "7,26", "-x", CPUS[0], "-y", CPUS[-1], "--output", "events.json")
        self.ccbench("compare", FIXTURE, "32.json", "--output", "comparison.json")
        for files in [[source] for source in sources + ["events.json", "comparison.json"]] + [sources[:3]]:
            self.ccbench("report", *files, "--output", "alone.tex", "--force")
            self.assertIn("ccbench", self.compile("alone"))

    def test_the_documented_paper_compiles(self):
        paper = re.search(r"```latex\n(.*?)```", self.read(f"{SOURCE}/docs/reports.md"), re.S)[1]
        self.ccbench("report", FIXTURE, "--output", "results.tex")
        self.ccbench("report", FIXTURE, "--select", "matrix-map", "--output", "map.svg")
        self.shell("rsvg-convert", "-f", "pdf", "-o", "map.pdf", "map.svg")
        self.write("paper.tex", paper)
        text = self.compile("paper")
        self.assertEqual(re.findall("Overfull.*", self.shell("cat", "paper.log").stdout), [])
        self.assertTrue("Modified" in text.replace("\ufb01", "fi") and "Measured with ccbench" in text and "requester CPU" in text, text)
