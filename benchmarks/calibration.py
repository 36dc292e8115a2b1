"""The chain that `diagnose` runs against the NumPyro model: calibration, Geweke's test, and NUTS.

    python -m benchmarks.calibration [ranks] [geweke] [nuts]

It exits with 1 if a check fails, or if the wrong kernel passes one. docs/diagnostics.md has the method.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from storyweave.sampler.weight_draws import conjugate_move, draw_weights

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import known_epoch as known  # noqa: E402


def ranks() -> bool:
    right = described("the kernel", known.calibrate(500))
    wrong = described("a wrong kernel", known.calibrate(100, known.IgnoresSwitches))
    covers = right.coverage.min() >= 0.85 and right.coverage.max() <= 0.95
    return covers and not right.outside_band and bool(wrong.outside_band)


def described(name: str, calibration: known.Calibration) -> known.Calibration:
    coverage, outside, quantities = calibration
    print(
        f"Calibration of {name}: 90% intervals of {len(coverage)} weights cover {coverage.min():.1%} to "
        f"{coverage.max():.1%} (mean {coverage.mean():.1%}). Of {quantities} quantities, "
        f"these leave the band: {outside or 'none'}."
    )
    return calibration


def geweke() -> bool:
    right = agree("Geweke's test of the kernel", known.geweke(10_000))
    wrong = agree("Geweke's test of a wrong kernel", known.geweke(2_000, known.IgnoresSwitches))
    return right and not wrong


def nuts(draws: int = 10_000) -> bool:
    epoch, sites = known.collinear_epoch()
    reference = known.log_weights_by_nuts(epoch, sites, draws)
    chains = {
        move: known.log_weights_by(move, epoch, sites, draws) for move in (conjugate_move, draw_weights)
    }
    for move, chain in chains.items():
        print(
            f"{move.__name__}: the smallest ESS of {draws:,} draws is {known.sample_sizes(chain).min():,.0f}."
        )
    gaps = np.abs(chains[draw_weights].mean(axis=0) - reference.mean(axis=0)) / reference.std(axis=0)
    print(f"The means of log μ differ from NUTS's by at most {gaps.max():.3f} standard deviations.")
    return agree("Against NUTS", known.z_scores(reference, chains[draw_weights]))


def agree(name: str, scores: np.ndarray) -> bool:
    largest, limit = np.abs(scores).max(), known.z_limit(scores)
    print(f"{name}: the largest of {len(scores)} |z| is {largest:.2f} (limit {limit:.2f}).")
    return bool(largest < limit)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (ranks, geweke, nuts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(checks)} (default: all)")
    names = parser.parse_args().checks or list(checks)
    if unknown := set(names) - set(checks):
        parser.error(f"no such check: {', '.join(unknown)}")
    results = [checks[name]() for name in names]
    sys.exit(not all(results))
