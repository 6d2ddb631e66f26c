"""`python -m kernelwheel` runs the program."""

import os
import sys

from kernelwheel import find_program

if __name__ == "__main__":
    program = str(find_program())
    os.execv(program, [program, *sys.argv[1:]])
