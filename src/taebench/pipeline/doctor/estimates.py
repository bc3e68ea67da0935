"""Estimate time and memory.

Times are scaled from reference builds by this machine's speed at matrix products.
"""

import time
from typing import NamedTuple

# This is what `measure_speed` gave on the two cores that the reference builds ran on.
REFERENCE_GFLOPS = 175.0
# Imports, parsing and DVC do not get faster with more arithmetic.
_FIXED_SHARE = 0.35


class Work(NamedTuple):
    """The time on the reference machine, the memory and the requirements of one profile or substrate."""

    reference_minutes: float
    memory_gb: float
    # The names of the findings that it depends on.
    needs: tuple[str, ...] = ()
    fixed_share: float = _FIXED_SHARE

    def minutes(self, gflops: float) -> float:
        """Return the estimated time on a machine whose matrix products run at `gflops` GFLOP/s."""
        return self.reference_minutes * (
            self.fixed_share + (1 - self.fixed_share) * REFERENCE_GFLOPS / gflops
        )


_LIBRARIES = ("fairseq2", "torchaudio", "libsndfile", "sonar-space")
# SONAR has never been timed. This is a count: 20 PFLOP, mostly 800,000 decodes and DAS, at 60% of the peak.
_SONAR = Work(
    20e6 / (0.6 * REFERENCE_GFLOPS) / 60,
    16,
    (*_LIBRARIES, "SONAR's weights", "GPU memory"),
    fixed_share=0.006,
)
PROFILES = {
    "smoke": Work(5, 3),
    "default": Work(10, 4),
    "standard": Work(120, 6),
    "full": Work(220, 8, _LIBRARIES),
    "final": Work(130, 6, _LIBRARIES),
    "reference": Work(50, 5),
    "sonar": _SONAR,
}
# Each entry covers training one substrate and running the methods on it.
SUBSTRATES = {
    "slot-sum, interaction (L1)": Work(1.5, 2),
    "a small organism (L2)": Work(4, 3),
    "a full-size organism (L2)": Work(12, 3),
    "natural (L2)": Work(5, 3),
    "minilm (L3, an analogue)": Work(10, 3),
    "sonar-mini (L3, an analogue)": Work(6, 3, _LIBRARIES),
    "sonar (L3)": _SONAR._replace(reference_minutes=_SONAR.reference_minutes / 2),
    "planner (L4)": Work(8, 3),
}


class Speed(NamedTuple):
    """A device's name, and its GFLOP/s at float32 matrix products."""

    device: str
    gflops: float


def measure_speed() -> Speed:
    """Time a float32 matrix product on the best device, and return the fastest of six tries."""
    import torch

    from taebench.substrates.parts.batching import best_device

    device = best_device()
    size = 8192 if device.type == "cuda" else 1536
    matrix, seconds = torch.ones(size, size, device=device), []
    for _ in range(6):
        start = time.perf_counter()
        # Reading one value waits for a GPU to finish.
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    name = torch.cuda.get_device_name() if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads"
    return Speed(name, 2 * size**3 / min(seconds) / 1e9)


def free_gpu_gb() -> float | None:
    """Return the GPU's free memory in GB, or None if there is no GPU."""
    from taebench.substrates.parts.batching import best_device, free_bytes

    return free_bytes(device) / 1e9 if (device := best_device()).type == "cuda" else None


def in_words(minutes: float) -> str:
    """Return a rough duration, such as "about 26 min" or "about 3 h"."""
    return f"about {minutes:.0f} min" if minutes < 120 else f"about {minutes / 60:.0f} h"
