# lab: transfers
import gpulab


def forward(y: gpulab.Array, x: gpulab.Array) -> None:
    gpulab.copy(y, x)
