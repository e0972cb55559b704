"""Plays every policy for a moment, so that numba compiles its loops or loads them."""

import ecimp

for name in ("topical", "example"):
    world = ecimp.load_world(name)
    ecimp.run(world, list(ecimp.POLICIES), runs=2, campaigns=2, rounds=3, progress=False)
