"""Seeded chance."""

import random


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def some(self, choices, most=2):
        """At least one of the choices."""
        return self.sample(list(choices), self.randint(1, min(most, len(choices))))

    def several(self, make, most=2):
        """One thing more often than not."""
        return [make() for _ in range(1 if self.chance(0.65) else self.randint(2, most))]

    def fields(self, **options):
        """Each option is (probability, value)."""
        return {name: value for name, (probability, value) in options.items() if self.chance(probability)}
