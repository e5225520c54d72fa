"""run.py FOLDER [NAME]: runs the end-to-end tests in tests/FOLDER, or just test_NAME.py there."""

import os
import sys
import unittest

here = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, os.path.join(here, "support"))
pattern = f"test_{sys.argv[2] if len(sys.argv) > 2 else '*'}.py"
outcome = unittest.TextTestRunner().run(unittest.defaultTestLoader.discover(os.path.join(here, sys.argv[1]), pattern))
for test, reason in outcome.skipped:
    print(f"skipped: {test.id()}, as {reason}")
failed = len(outcome.failures) + len(outcome.errors)
print(f"{sys.argv[-1]}: {max(outcome.testsRun - failed - len(outcome.skipped), 0)} passed, {failed} failed, {len(outcome.skipped)} skipped")
sys.exit(1 if failed or not outcome.testsRun else 0)
