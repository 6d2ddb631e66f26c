"""Checks the installed package."""

import zlib
from array import array

from rownorm import normalise

row = array("f", [2, -2, 2, -2])
checksum = normalise(row)
print(row.tolist())
raise SystemExit([round(x, 4) for x in row] != [1, -1, 1, -1] or checksum != zlib.crc32(row))
