import pytest

from gpulab.plan.model import Source
from gpulab.toolchain import scanning


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("#define TILE 16", [1]),
        ("/* two\nlines */\n  #  define TILE 16", [3]),
        ("#undef TILE\n#define TILE 16", [2]),
        ("#ifndef OTHER\n#define TILE 16\n#endif", [2]),
        ("#ifndef TILE\n#endif\n#define TILE 16", [3]),
        ("#ifndef TILE\n#else\n#define TILE 16\n#endif", [3]),
        ("// #define TILE 16", []),
        ("#define TILES 16", []),
        ("#ifndef TILE\n#define TILE 16\n#define K 5\n#endif", []),
        ("#if !defined(TILE)\n#define TILE 16\n#endif", []),
        ("#ifdef TILE\n#else\n#define TILE 16\n#endif", []),
        ("#if 0\n#define TILE 16\n#endif", []),
    ],
)
def test_which_defines_override_the_launcher(text, lines):
    source = Source("cuda", text, (("K", "3"), ("TILE", "8")))
    assert [line for _, line in scanning.overridden_macros(source)] == lines


def test_parameter_names():
    listed = "int B, float y[B][3], const float (*restrict x)[W], Pair<int, 2> p, int n = f(1, 2)"
    assert scanning.parameter_names(listed) == ["B", "y", "x", "p", "n"]
