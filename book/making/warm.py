"""Loads what every notebook needs. Kernels are forked from a process that has imported this."""

import importlib

import ecimp

for module in ("ecimp.book.charts", "ipykernel.debugger"):
    importlib.import_module(module)
for name in ("synthetic", "example"):  # compiles once, where the kernels would race to
    ecimp.run(
        ecimp.load_world(name), list(ecimp.POLICIES), runs=2, campaigns=2, rounds=3, progress=False
    )
