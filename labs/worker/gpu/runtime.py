"""CuPy's thin wrappers of CUDA, and what their errors mean for a student."""

from cupy.cuda import driver, runtime

from gpulab.errors import GpulabError, UnavailableError, fault

__all__ = ["ERRORS", "driver", "explain", "runtime"]

ERRORS = (runtime.CUDARuntimeError, driver.CUDADriverError)
OUT_OF_MEMORY = 2

# The driver and the runtime use the same numbers.
INDEX_ADVICE = (
    "Check each index against its array's size, in the last block of the grid above all; and "
    "that shared_mem= covers an extern __shared__ array."
)
CAUSES = {
    700: f"an illegal address. {INDEX_ADVICE}",
    714: "a stack overflow. Is there a recursion, or a write past a local array?",
    715: "an illegal instruction. A barrier or a shuffle that only some threads reach can do this.",
    716: "a misaligned address. A float4 access needs an address that is a multiple of 16 bytes.",
    717: f"an address in the wrong kind of memory. {INDEX_ADVICE}",
    710: "a failed assert.",
    719: f"a fault in the kernel. {INDEX_ADVICE}",
    702: "the display's watchdog, which ends any kernel that runs for seconds.",
}


def explain(error: Exception, doing: str) -> GpulabError:
    status = getattr(error, "status", None)
    if status == OUT_OF_MEMORY:
        return UnavailableError(f"The GPU ran out of memory while {doing}. Is it shared?")
    cause = CAUSES.get(status or 0, f"{error}.")
    return fault("crash", f"The GPU stopped while {doing}: {cause}")
