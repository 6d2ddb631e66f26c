import sys

import spmv

print(f"spmv for {spmv.vendor()} is loaded in Python 3.{sys.version_info.minor}")
