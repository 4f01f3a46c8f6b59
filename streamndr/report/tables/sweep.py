"""The results of a sweep, as a table and as records."""

from collections.abc import Sequence
from typing import Any

from streamndr.report.text import columns, figure
from streamndr.study.sweep import K_GRID, PAPER_POINT, SNR_U_GRID, Surface

# As many as fit in 80 columns. The other formats have every K.
_K_SHOWN = (1, 4, 16, 48, 96, 128, 160, 192, 224, 256)


def rows(surfaces: Sequence[Surface]) -> list[dict[str, Any]]:
    """Return a record for each partner and point."""
    return [
        {
            "partner": surface.partner,
            "k_frames": k_frames,
            "snr_u_db": snr_u_db,
            "r": float(surface.r[row, column]),
            "sigma_e": float(surface.sigma_e[row, column]),
        }
        for surface in surfaces
        for row, k_frames in enumerate(K_GRID)
        for column, snr_u_db in enumerate(SNR_U_GRID)
    ]


def table(surface: Surface) -> str:
    """Return r over the grid, then at the points that matter."""
    grid = [["SNR_U \\ K", *map(str, _K_SHOWN)]]
    for column, snr_u_db in enumerate(SNR_U_GRID):
        grid.append([f"{snr_u_db:g} dB", *(figure(surface.r[K_GRID.index(k), column]) for k in _K_SHOWN)])
    points = [[f"{surface.partner} alone", f"r = {figure(surface.r_alone)}", ""]]
    for name, (row, column) in {"the paper's": PAPER_POINT, "best": surface.best_point()}.items():
        options = f"--k-frames {K_GRID[row]} --snr-u-db {SNR_U_GRID[column]:g}"
        points.append([name, f"r = {figure(surface.r[row, column])}", options])
    return f"r of {surface.partner} + ndr\n{columns(grid, '>')}\n\n{columns(points, '<<<')}"
