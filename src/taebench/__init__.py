"""TAE-Bench: interpretability methods on text autoencoders, scored against the decoder."""

import sys

from taebench.moved import OldPaths

sys.meta_path.insert(0, OldPaths)
