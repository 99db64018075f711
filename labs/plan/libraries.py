"""The libraries that C may call. A source asks for one by its header, so a plan holds no path."""

import re
from typing import Literal

from gpulab.plan.model import Source

Library = Literal["blas", "torch"]  # the second is for a Python lab, which imports it
BLAS_HEADER = "gpulab_blas.h"
_INCLUDE = re.compile(rf'^[ \t]*#[ \t]*include[ \t]*[<"]{re.escape(BLAS_HEADER)}[>"]', re.MULTILINE)


def library_of(source: Source) -> Library | None:
    return "blas" if source.language == "c" and _INCLUDE.search(source.text) else None
