"""A plan with its sources compiled and every step found valid. This needs no GPU."""

import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from gpulab import units
from gpulab.emulator import building
from gpulab.errors import UnavailableError, fault
from gpulab.machine import cpu
from gpulab.machine.gpu import Device
from gpulab.machine.occupancy import occupancy
from gpulab.plan.model import Call, Launch, Plan, SetConstant, Source, View
from gpulab.toolchain import cc, diagnostics, nvrtc
from gpulab.toolchain.compiled import Compiled
from gpulab.worker import channel, limits
from gpulab.worker.arguments import Bound, bind_arguments

Unit = tuple[Source, tuple[str, ...], tuple[str, ...]]  # a source, its functions, its constants


@dataclass
class Program:
    plan: Plan
    modules: list[Compiled]
    arguments: dict[int, list[Bound]] = field(default_factory=dict)  # by step

    def names(self) -> str:
        called = (step.name for step in self.plan.steps if isinstance(step, Launch | Call))
        return units.listing(list(dict.fromkeys(called))) or "the launcher's steps"

    def array_name(self, index: int) -> str:
        """A scratch array goes by the first parameter that it is passed to."""
        passed_as = (
            parameter.name
            for step in self.plan.steps
            if isinstance(step, Launch | Call)
            for value, parameter in zip(
                step.args, self.modules[step.source].functions[step.name].parameters, strict=True
            )
            if isinstance(value, View) and value.buffer == index
        )
        buffer = self.plan.buffers[index]
        return next(passed_as, buffer.name) if buffer.role == "scratch" else buffer.name

    def warnings(self) -> list[str]:
        pairs = zip(self.plan.sources, self.modules, strict=True)
        return [diagnostics.describe_warning(w, s) for s, module in pairs for w in module.warnings]

    def resources(self, device: Device) -> list[dict[str, Any]]:
        """One row for each kernel and block shape."""
        launches = (
            s for s in self.plan.steps if isinstance(s, Launch) and self.modules[s.source].binary
        )
        rows = []
        for source, name, block, dynamic in dict.fromkeys(
            (s.source, s.name, s.block, s.shared_mem) for s in launches
        ):
            function = self.modules[source].functions[name]
            shared, threads = function.shared + dynamic, math.prod(block)
            fit = occupancy(device, threads, function.registers, shared)
            used = {"registers": function.registers, "shared": shared, "spills": function.spills}
            rows.append(
                {"kernel": name, "threads": threads, **used, "local": function.local}
                | {"blocks": fit.blocks, "occupancy": fit.share, "limit": fit.limit}
            )
        return rows


def compile_unit(unit: Unit, device: Device | None, emulating: bool = False) -> Compiled:
    """When `emulating`, the host's compiler stands in for a missing NVRTC, and gives no binary."""
    source, functions, constants = unit
    if source.language == "c":
        return cc.compile_c(source, functions)
    if device is None:
        raise fault("launch", "This lab runs on the CPU, but the launcher launches a CUDA kernel.")
    try:
        return nvrtc.compile_cuda(source, device.arch, functions, constants)
    except UnavailableError:
        if not emulating:
            raise
    return building.build(*unit, device.arch, watched=True).compiled()


def compile_plans(
    plans: list[Plan], device: Device | None, emulating: bool = False
) -> list[Program]:
    """Each distinct source is compiled once, side by side with the others."""
    wanted = [units_of(plan) for plan in plans]
    distinct = list(dict.fromkeys(unit for of_plan in wanted for unit in of_plan))
    channel.running("compiling", channel.COMPILE_LIMIT)
    with ThreadPoolExecutor(cpu.cores()) as pool:
        compiled = pool.map(lambda unit: compile_unit(unit, device, emulating), distinct)
        built = dict(zip(distinct, compiled, strict=True))
    return [Program(p, [built[u] for u in needs]) for p, needs in zip(plans, wanted, strict=True)]


def units_of(plan: Plan) -> list[Unit]:
    functions: dict[int, set[str]] = defaultdict(set)
    constants: dict[int, set[str]] = defaultdict(set)
    for step in plan.steps:
        if isinstance(step, Launch | Call):
            functions[step.source].add(step.name)
        elif isinstance(step, SetConstant):
            constants[step.source].add(step.name)
    return [
        (source, tuple(sorted(functions[index])), tuple(sorted(constants[index])))
        for index, source in enumerate(plan.sources)
    ]


def bind(program: Program, device: Device | None, budget: int | None) -> None:
    """Convert every argument and check every limit. `device` is None for a plan on the CPU."""
    plan = program.plan
    limits.check_memory(plan, device, budget)
    converted: dict[tuple[int, str], dict[tuple[int, object], Bound]] = defaultdict(dict)
    launchable = set()
    mixed = any(b.memory == "host" for b in plan.buffers)
    for index, step in enumerate(plan.steps):
        if isinstance(step, Launch | Call):
            function = program.modules[step.source].functions[step.name]
            bound = bind_arguments(step, function, plan, converted[step.source, step.name])
            program.arguments[index] = bound
            if device and (mixed or isinstance(step, Call)):
                _check_reach(step, bound, program)
            if device and isinstance(step, Launch) and (step[:2], step[3:]) not in launchable:
                limits.check_launch(step, function, device)
                launchable.add((step[:2], step[3:]))
        elif isinstance(step, SetConstant):
            _check_constant(step, program)


def _check_reach(step: Launch | Call, bound: list[Bound], program: Program) -> None:
    unreachable, who = ("host", "A kernel") if isinstance(step, Launch) else ("device", "C code")
    parameters = program.modules[step.source].functions[step.name].parameters
    for value, parameter in zip(bound, parameters, strict=True):
        if isinstance(value, View) and program.plan.buffers[value.buffer].memory == unreachable:
            raise fault(
                "argument",
                f"Parameter {parameter.name} of {step.name} is given {unreachable} memory. "
                f"{who} cannot reach that; move the data with gpulab.copy.",
            )


def _check_constant(step: SetConstant, program: Program) -> None:
    constant = program.modules[step.source].constants[step.name]
    if constant.element.pointer or constant.element.dtype not in (None, step.origin.dtype):
        raise fault(
            "argument",
            f"{step.name} is not an array of {step.origin.dtype}, which set_constant is given.",
        )
    if step.origin.nbytes > constant.nbytes:
        raise fault(
            "argument",
            f"set_constant would copy {step.origin.nbytes:,} bytes into {step.name}, which holds "
            f"{constant.nbytes:,}. Declare it larger; the limit is 65,536 bytes.",
        )
