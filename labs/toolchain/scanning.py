"""The little that we read from source text: names. Types always come from the compiler."""

import re

from gpulab.plan.model import Source

COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
OWN_INCLUDE = re.compile(
    r'\s*#\s*include\s*(<[./]|"(?!(cuda_\w+|device_launch_parameters|mma|math|std\w+)\.h"))'
)
ATTRIBUTE = r"__\w+__\s*\((?:[^()]|\([^()]*\))*\)"
PARAMETER_LIST = r"\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)"


def code_only(text: str) -> str:
    """`text` without comments and strings, every line still in its place."""
    return COMMENT_OR_STRING.sub(lambda match: " " + "\n" * match[0].count("\n"), text)


def kernel_names(text: str) -> list[str]:
    code = re.sub(ATTRIBUTE, " ", code_only(text))
    return list(dict.fromkeys(re.findall(r"__global__[\w\s]*?(\w+)\s*\(", code)))


def plain_name(name: str) -> str:
    """Without its namespace and template arguments."""
    return name.partition("<")[0].rpartition("::")[2].strip()


def definitions(text: str) -> dict[str, str]:
    """Each function that is defined, with the text of its parameter list."""
    found = re.findall(rf"\b(\w+)\s*{PARAMETER_LIST}\s*\{{", code_only(text))
    return {name: listed for name, listed in found if name not in ("if", "for", "while", "switch")}


def parameter_names(listed: str) -> list[str]:
    if listed.strip() in ("", "void"):
        return []
    flat = re.sub(r"\(\s*\*([^()]*)\)", r"\1", listed)  # float (*x)[W]
    flat = re.sub(r"\[[^\]]*\]|<[^<>]*>|\([^()]*\)", " ", flat)
    flat = re.sub(r"=[^,]*", " ", flat)
    return [(re.findall(r"\w+", part) or ["?"])[-1] for part in flat.split(",")]


def own_includes(text: str) -> list[int]:
    """The lines that include a file by quotes or by a path, other than CUDA's own headers."""
    live = zip(text.split("\n"), code_only(text).split("\n"), strict=False)
    return [
        number
        for number, (line, code) in enumerate(live, start=1)
        if "include" in code and OWN_INCLUDE.match(line)
    ]


def overridden_macros(source: Source) -> list[tuple[str, int]]:
    """Macros that the launcher defines and the text defines again, with the line."""
    given = set(dict(source.defines))
    # For each open #if: whether a given macro switches off this branch, and the #else branch.
    branches: list[tuple[bool, bool]] = []
    clashes = []
    for number, line in enumerate(code_only(source.text).split("\n"), start=1):
        directive = re.match(r"\s*#\s*(\w+)\s*(\w*)(.*)", line)
        if not directive:
            continue
        word, name, rest = directive.groups()
        if word in ("ifdef", "ifndef"):
            branches.append((word == "ifndef" and name in given, word == "ifdef" and name in given))
        elif word == "if":
            tests = re.findall(r"(!?)\s*defined\W*(\w+)", name + rest)
            signs = {sign for sign, macro in tests if macro in given}
            branches.append(("!" in signs or (name, rest.strip()) == ("0", ""), "" in signs))
        elif word == "else" and branches:
            branches[-1] = branches[-1][::-1]
        elif word == "endif" and branches:
            branches.pop()
        elif word == "define" and name in given and not any(off for off, _ in branches):
            clashes.append((name, number))
    return clashes
