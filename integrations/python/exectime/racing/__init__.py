"""Races: `functions` races callables in this process, and `models` files in processes of their own.
Both take their turns and their statistics from the library, through `race`."""
