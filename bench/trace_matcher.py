"""The stateless matcher beside a NumPy matrix product and a SciPy FFT correlation.

All three get the same work in memory, use every core, and must find the same distances.
Each rival is tuned: it works in single precision on blocks that stay in the cache, and its best
block size counts.
"""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeAlias

# The cores are shared out by window, which is faster than BLAS's own threads on small blocks.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402
from numpy.lib.stride_tricks import sliding_window_view  # noqa: E402
from numpy.typing import NDArray  # noqa: E402
from scipy import fft  # noqa: E402

SIGNAL_FRAMES = 1 << 17
DECODED_FRAMES = 1 << 15
WINDOWS = [16, 32, 64, 128, 256]
REPEATS = 5
CORES = len(os.sched_getaffinity(0))

Floats: TypeAlias = NDArray[np.float32]
Starts: TypeAlias = NDArray[np.int64]
# Gives the first position of each block of the signal, and a score for each window and position.
Scorer = Callable[[Floats, Floats, Floats, int], Iterator[tuple[int, Floats]]]


def by_product(
    signal: Floats, energies: Floats, windows: Floats, block: int
) -> Iterator[tuple[int, Floats]]:
    """The energies are one more column, so that the product is the whole score."""
    count, length, _ = windows.shape
    left = np.hstack([-windows.reshape(count, -1), np.ones((count, 1), np.float32)])
    views = sliding_window_view(signal.ravel(), 2 * length)[::2]
    right = np.empty((block, 2 * length + 1), np.float32)
    for start in range(0, len(views), block):
        rows = right[: len(views) - start]
        rows[:, :-1], rows[:, -1] = views[start : start + block], energies[start : start + block]
        yield start, left @ rows.T


def by_fft(
    signal: Floats, energies: Floats, windows: Floats, block: int
) -> Iterator[tuple[int, Floats]]:
    """Overlap-save, with each spectrum made once."""
    filters = [np.conj(fft.rfft(-windows[:, :, part], block)) for part in (0, 1)]
    step = block - windows.shape[1] + 1
    for start in range(0, len(energies), step):
        first, second = fft.rfft(signal[start : start + block].T, block)
        products = fft.irfft(filters[0] * first + filters[1] * second, block, overwrite_x=True)
        own = energies[start : start + step]
        yield start, products[:, : len(own)] + own


def nearest(scorer: Scorer, block: int, signal: Floats, windows: Floats) -> tuple[float, Starts]:
    started = time.perf_counter()
    sums = np.concatenate([[0], np.cumsum(np.square(signal, dtype=np.float64).sum(axis=1))])
    length = windows.shape[1]
    energies = ((sums[length:] - sums[:-length]) / 2).astype(np.float32)

    def search(share: Floats) -> Starts:
        least, starts = np.full(len(share), np.inf), np.zeros(len(share), np.int64)
        for start, scores in scorer(signal, energies, share, block):
            found = scores.argmin(axis=1)
            best = scores[np.arange(len(share)), found]
            starts = np.where(best < least, start + found, starts)
            least = np.minimum(least, best)
        return starts

    with ThreadPoolExecutor(CORES) as pool:
        starts = np.concatenate(list(pool.map(search, np.array_split(windows, CORES))))
    return time.perf_counter() - started, starts


def ours(program: Path, files: list[Path], length: int) -> tuple[float, Starts]:
    seconds, *starts = subprocess.check_output([program, *files, str(length)]).split()
    return float(seconds), np.array(starts, dtype=np.int64)


def compare(program: Path, recording: Path, work: Path) -> Iterator[list[str]]:
    """A row for each window. Pairs of the recording's samples stand for frames."""
    samples = np.fromfile(recording, "<f4", 2 * (SIGNAL_FRAMES + DECODED_FRAMES))
    frames = np.round((samples - samples.mean()) / samples.std() * 256).reshape(-1, 2)
    signal, decoded = frames[:SIGNAL_FRAMES], frames[SIGNAL_FRAMES:]
    files = [work / "signal.i16", work / "windows.i16"]
    for file, values in zip(files, (signal, decoded), strict=True):
        values.astype("<i2").tofile(file)
    for length in WINDOWS:
        windows = decoded.reshape(-1, length, 2)
        rivals = [
            [partial(ours, program, files, length)],
            [partial(nearest, by_product, block, signal, windows) for block in (256, 1024, 4096)],
            [partial(nearest, by_fft, block, signal, windows) for block in (1024, 4096)],
        ]
        times, expected = [float("inf")] * len(rivals), None
        for _ in range(REPEATS):
            for index, runs in enumerate(rivals):
                for seconds, starts in (run() for run in runs):
                    found = signal[starts[:, None] + np.arange(length)]
                    distances = np.square(found - windows).sum(axis=(1, 2))
                    expected = distances if expected is None else expected
                    np.testing.assert_allclose(distances, expected, rtol=1e-3)
                    times[index] = min(times[index], seconds)
        shown = (f"{1000 * seconds:.0f} ms" for seconds in times)
        yield [str(length), *shown, f"{min(times[1:]) / times[0]:.1f}"]
