"""Redraw Figures 1-13 of Zinn et al. (2017) in reproduce/figures/, and print the paper's numbers and ours."""

import argparse
import sys
from pathlib import Path

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
sys.path.insert(0, str(SCRIPT_DIRECTORY.parent / "benchmarks"))

import common  # noqa: E402  (first: it limits NumPy to one thread)
import experiments  # noqa: E402
import figures  # noqa: E402
import findings  # noqa: E402
import matplotlib.pyplot as plt  # noqa: E402
import pandas as pd  # noqa: E402

PARTS = {
    "recovery": [2],
    "miras": [3, 4],
    "shapes": [5],
    "survey": [1, 6, 7, 8, 9, 10, 11, 12, 13],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="use small samples")
    parser.add_argument("--redraw", action="store_true", help="use the tables that the last run saved")
    parser.add_argument("--out", type=Path, default=SCRIPT_DIRECTORY / "figures", help="the output directory")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"parts must be among {', '.join(PARTS)}; got {', '.join(options.parts)}")
    if not (common.DATA / "ogle3_lmc").is_dir():
        parser.error(f"no light curves in {common.DATA}; set STARBEAT_DATA to their directory")
    options.out.mkdir(parents=True, exist_ok=True)
    plt.switch_backend("agg")
    for part in options.parts or PARTS:
        table_path = options.out / f"{part}{'-quick' if options.quick else ''}.parquet"
        if not (options.redraw and table_path.exists()):
            getattr(experiments, f"run_{part}")(options.quick).to_parquet(table_path)
        table = pd.read_parquet(table_path)
        print(f"\n{part:<74} {'ours':>22}   the paper")
        getattr(findings, f"print_{part}")(table)
        for number in PARTS[part]:
            getattr(figures, f"draw_figure_{number}")(table).savefig(
                options.out / f"figure{number:02}.png", dpi=110
            )
            plt.close("all")
    print(f"\nThe figures are in {options.out}")


if __name__ == "__main__":
    main()
