"""Calibrated networks beside SFace on LFW's names M–Z: python benchmarks/network.py LFW FEATURES...

Calibrate each on a folder that holds only the names A–L. `sface` is the built-in one.
"""

import sys

from harness import print_table
from lfw import open_lfw
from open_set import own_network

if __name__ == "__main__":
    lfw, *networks = sys.argv[1:]
    rows = ((name, *row) for name in networks for row in own_network(open_lfw(lfw, name)))
    print_table(["Network", "Work", "Measured"], rows)
