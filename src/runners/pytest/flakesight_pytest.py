"""Loads the plugin under a name that is no file's, so that no coverage tool takes it for the project's code.

PYTEST_DONT_REWRITE
"""

from pathlib import Path

# The experiments come first, since they may fork the process and give it a new plan.
for source in map(Path(__file__).with_name, ["experiments.txt", "plugin.txt"]):
    if source.exists():
        exec(compile(source.read_bytes(), "<flakesight>", "exec"))
