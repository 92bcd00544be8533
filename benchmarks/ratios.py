"""Every speed ratio against a peer, through the library and the command line. Run nothing beside it."""

import subprocess
import sys
from pathlib import Path

PARTS = {
    "models.py": ["fits", "likelihood", "eztao", "instructions"],
    "periods.py": ["speed"],
    "inference.py": ["sampling"],
    "commands.py": ["starting", "runs", "threads"],
}

if __name__ == "__main__":
    for script, parts in PARTS.items():
        print(f"\n{script}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *parts], check=True)
