from .yardsticks import Random


class FreshReach(Random):
    name = "fresh-reach"
