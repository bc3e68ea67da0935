"""Run the final comparison of one substrate for some of its methods: PROFILE SUBSTRATE METHOD...

`verify --rerun` runs this file under the source of a run's own commit, whose stage always runs every method.
A method's rows do not depend on which others run beside it.
"""

import sys
from importlib import import_module
from typing import Any

from taebench.base.faults import plain_errors

if __name__ == "__main__":
    compare: Any = import_module("taebench.pipeline.stages.compare")

    profile, substrate, *wanted = sys.argv[1:]
    every = compare.built_in

    def only_wanted(*arguments: Any) -> dict[str, Any]:
        """Return the wanted ones among the built-in methods."""
        return {name: method for name, method in every(*arguments).items() if name in wanted}

    compare.built_in = only_wanted
    with plain_errors():
        compare.run(profile, substrate)
