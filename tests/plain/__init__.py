"""A plain-Python model of the rules, written apart from the compiled games to check them.

Each game waits on `chance` (answer with `resolve`) or on `player` (answer with `step`), and
counts in `reached` the rule branches it has taken. `branches` names those that can be taken.
"""
