"""The reference fast loader's waiting, beside the plain loader's at its best number of workers.

    python benchmarks/input_pipeline.py [FOLDER]

Exits with 1 unless the waiting falls at least tenfold, with all that is done up front counted.
"""

import sys

from gpulab import lesson

TARGET = 10

folder = sys.argv[1] if sys.argv[1:] else None
sweep = lesson.sweep_workers("loader", folder=folder)
fast = lesson.train("fast-loader", folder=folder)
waiting = lesson.compare_waiting(sweep, fast)
print(sweep, fast, waiting, sep="\n")
sys.exit((waiting.factor or 0) < TARGET)
