"""What the emulator does not run. It says so by name, and gives no verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpulab.emulator.tokens import Token
from gpulab.errors import UnavailableError
from gpulab.plan.model import Call, Launch, Plan, Source
from gpulab.toolchain import diagnostics

CONSTRUCTS = {
    r"asm|__asm(__)?": "inline PTX",
    r"wmma": "tensor cores",
    r"cooperative_groups": "cooperative groups",
    r"__threadfence\w*|__nanosleep": "threads that signal to each other through memory",
    r"__pipeline_\w+|memcpy_async": "asynchronous copies",
    r"cuda(Texture|Surface)Object_t": "textures",
    r"(__)?nv_bfloat16\w*|__nv_fp8\w+": "bfloat16 and 8-bit floats",
}
# Built in on a GPU, and absent from include/. So is any unknown name that begins with __.
LEFT_OUT = re.compile(
    r"clock(64)?|malloc|free|alloca|__\w+_r[zud]"
    r"|([jy][01n]|cyl_bessel_i[01]|erfcx|r?norm|scalbln)f?"
)
CUDA_HEADER = re.compile(r"cu[dbrt]|thrust|cooperative|nv|sm_|device_|vector_|math_c|texture")


@dataclass
class NeedsGpuError(UnavailableError):
    construct: str
    line: int = 0
    source: Source | None = None

    def __str__(self) -> str:
        where = ""
        if self.source and self.line:
            where = f", at {diagnostics.locate(self.source, self.line)}"
        return f"This needs a GPU: the emulator does not run {self.construct}{where}."


def refuse_constructs(tokens: Sequence[Token]) -> None:
    first_use = {token.text: token for token in reversed(tokens) if token.is_name}
    for token in sorted(first_use.values(), key=lambda token: token.start):
        for pattern, construct in CONSTRUCTS.items():
            if re.fullmatch(pattern, token.text):
                raise NeedsGpuError(f"{construct} (`{token.text}`)", token.line)


def refuse_steps(plan: Plan) -> None:
    for step in plan.steps:
        if isinstance(step, Launch) and step.cooperative:
            raise NeedsGpuError(f"cooperative launches (`{step.name}`)")
        if isinstance(step, Call):
            raise NeedsGpuError(f"C functions between kernels (`{step.name}`)")
