"""Prints every speed and accuracy target beside its measured figure. Run it on idle CPUs.

Arguments name sections, such as accuracy or speed; with none, all run."""

import sys

import events
import handovers
import machine
import sharing

for section in events.SECTIONS + machine.SECTIONS + handovers.SECTIONS + sharing.SECTIONS:
    if len(sys.argv) == 1 or section.__name__ in sys.argv[1:]:
        section()
