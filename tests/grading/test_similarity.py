import itertools
import random
import re
import tracemalloc

import pytest

from gpulab.cells.solution import references
from gpulab.cells.starters import starter_cells
from gpulab.cells.sync import reference_cells
from gpulab.grading import similarity
from gpulab.grading.fingerprints import MOST_TOKENS, code_prints
from gpulab.grading.similarity import Match, Similarity

# Model-written, as different people might follow the chapter: a kernel's body, then a launcher's.
NAIVE = [
    (
        """int W_grid = (W_out + blockDim.x - 1) / blockDim.x;
        int b = blockIdx.x;
        int m = blockIdx.y;
        int h = (blockIdx.z / W_grid) * blockDim.y + threadIdx.y;
        int w = (blockIdx.z % W_grid) * blockDim.x + threadIdx.x;
        if (h < H_out && w < W_out) {
          float acc = 0;
          for (int c = 0; c < C; c++) {
            for (int p = 0; p < K; p++) {
              for (int q = 0; q < K; q++) {
                acc += x[(size_t)b*C*H*W + c*H*W + (h+p)*W + (w+q)] * k[m*C*K*K + c*K*K + p*K + q];
          }}}
          y[(size_t)b*M*H_out*W_out + m*H_out*W_out + h*W_out + w] = acc;
        }""",
        """rows = math.ceil(H_out / block_h)
    cols = math.ceil(W_out / block_w)
    conv.conv_forward((B, M, rows * cols), (block_w, block_h), (y, x, k, B, M, C, H, W, K))""",
    ),
    (
        """size_t b = blockIdx.x, m = blockIdx.y;
        int tiles_w = (W_out + blockDim.x - 1) / blockDim.x;
        int tile_row = blockIdx.z / tiles_w, tile_col = blockIdx.z % tiles_w;
        int h = tile_row * blockDim.y + threadIdx.y;
        int w = tile_col * blockDim.x + threadIdx.x;
        if (h >= H_out || w >= W_out) return;
        float sum = 0.0f;
        for (int c = 0; c < C; ++c)
          for (int p = 0; p < K; ++p)
            for (int q = 0; q < K; ++q)
              sum += x[((b * C + c) * H + h + p) * W + w + q] * k[((m * C + c) * K + p) * K + q];
        y[((b * M + m) * H_out + h) * W_out + w] = sum;""",
        """n = ((H_out + block_h - 1) // block_h) * ((W_out + block_w - 1) // block_w)
    grid = (B, M, n)
    block = (block_w, block_h)
    conv.conv_forward(grid, block, (y, x, k, B, M, C, H, W, K))""",
    ),
    (
        """#define Y(a, b, c, d) y[(size_t)(a) * M * H_out * W_out + (b) * H_out * W_out + \\
          (c) * W_out + d]
        #define X(a, b, c, d) x[(size_t)(a) * C * H * W + (b) * H * W + (c) * W + d]
        #define F(a, b, c, d) k[(a) * C * K * K + (b) * K * K + (c) * K + d]
        int across = ceilf(W_out / (float)blockDim.x);
        int row = blockDim.y * (blockIdx.z / across) + threadIdx.y;
        int col = blockDim.x * (blockIdx.z % across) + threadIdx.x;
        if (row < H_out && col < W_out) {
          float total = 0.f;
          for (int c = 0; c < C; c++)
            for (int i = 0; i < K; i++)
              for (int j = 0; j < K; j++)
                total += X(blockIdx.x, c, row + i, col + j) * F(blockIdx.y, c, i, j);
          Y(blockIdx.x, blockIdx.y, row, col) = total;
        }""",
        """grid = (B, M, math.ceil(W_out / block_w) * math.ceil(H_out / block_h))
    conv.conv_forward(grid, (block_w, block_h, 1), (y, x, k, B, M, C, H, W, K))""",
    ),
    (
        """const int per_row = (W_out - 1) / blockDim.x + 1;
        const int w = threadIdx.x + blockDim.x * (blockIdx.z % per_row);
        const int h = threadIdx.y + blockDim.y * (blockIdx.z / per_row);
        if (w >= W_out) return;
        if (h >= H_out) return;
        const float* in = x + (size_t)blockIdx.x * C * H * W + h * W + w;
        const float* f = k + blockIdx.y * C * K * K;
        float s = 0;
        for (int c = 0; c < C; c++, in += H * W)
          for (int p = 0; p < K; p++)
            for (int q = 0; q < K; q++) s += in[p * W + q] * *f++;
        float* out = y + ((size_t)blockIdx.x * M + blockIdx.y) * H_out * W_out;
        out[h * W_out + w] = s;""",
        """down, across = -(-H_out // block_h), -(-W_out // block_w)
    args = (y, x, k, B, M, C, H, W, K)
    conv.conv_forward((B, M, down * across), (block_w, block_h), args)""",
    ),
    (
        """long long b = blockIdx.x;
        int m = blockIdx.y;
        int tile = blockIdx.z;
        int tilesX = (W_out + blockDim.x - 1) / blockDim.x;
        int h = (tile / tilesX) * blockDim.y + threadIdx.y;
        int w = (tile % tilesX) * blockDim.x + threadIdx.x;
        if (h >= H_out || w >= W_out) { return; }
        float result = 0.0;
        for (int c = 0; c < C; c++) {
          for (int p = 0; p < K; p++) {
            for (int q = 0; q < K; q++) {
              long long xi = ((b * C + c) * H + (h + p)) * W + (w + q);
              int ki = ((m * C + c) * K + p) * K + q;
              result += x[xi] * k[ki];
        }}}
        long long yi = ((b * M + m) * H_out + h) * W_out + w;
        y[yi] = result;""",
        """tiles_h = math.ceil(H_out / block_h)
    tiles_w = math.ceil(W_out / block_w)
    tiles = tiles_h * tiles_w
    conv.conv_forward((B, M, tiles), (block_w, block_h), (y, x, k, B, M, C, H, W, K))""",
    ),
    (
        """int img = blockIdx.x, map = blockIdx.y, tx = threadIdx.x, ty = threadIdx.y;
        int nx = W_out / blockDim.x + (W_out % blockDim.x != 0);
        int r = blockIdx.z / nx * blockDim.y + ty;
        int s = blockIdx.z % nx * blockDim.x + tx;
        if (s < W_out && r < H_out) {
          size_t at = (size_t)img * M * H_out * W_out + map * H_out * W_out + r * W_out + s;
          y[at] = 0;
          for (int ch = 0; ch < C; ch++)
            for (int i = 0; i < K * K; i++)
              y[at] += k[(map * C + ch) * K * K + i] *
                       x[((size_t)img * C + ch) * H * W + (r + i / K) * W + s + i % K];
        }""",
        """count = math.ceil(H_out / block_h) * math.ceil(W_out / block_w)
    conv.conv_forward((B, M, count), (block_w, block_h), (y, x, k, B, M, C, H, W, K))""",
    ),
]
# The definition, as anyone writes it down.
CPU = """for (int b = 0; b < B; b++) for (int m = 0; m < M; m++)
    for (int h = 0; h < H_out; h++) for (int w = 0; w < W_out; w++) {
      float acc = 0;
      for (int c = 0; c < C; c++) for (int p = 0; p < K; p++) for (int q = 0; q < K; q++)
        acc += x[((b * C + c) * H + h + p) * W + w + q] * k[((m * C + c) * K + p) * K + q];
      y[((b * M + m) * H_out + h) * W_out + w] = acc;
    }"""
MODEL = (
    "Each weight is read by every thread of the block at the same moment, so the constant cache "
    "serves a whole warp with one broadcast, and the loads of the filter no longer reach DRAM."
)
ANSWERS = [
    "All threads of a warp want the same weight at the same time. Constant memory broadcasts it, "
    "so we measured fewer global loads for the filter than before, and a shorter time.",
    "The filter is small and never changes, so it fits in the constant cache. One read is enough "
    "for the whole warp, and the loads of the input are all that is left in the profile.",
]


def written(lab, *bodies):
    """The lab's cells, with these in place of the reference's solutions."""
    region, rest = re.compile(r"(//|#) BEGIN SOLUTION.*?END SOLUTION", re.DOTALL), iter(bodies)
    return [region.sub(lambda _: next(rest), text) for text in reference_cells(lab).values()]


def renamed(text):
    own = set(re.findall(r"\b(?:int|float\*?|size_t) (\w+) =|^ +(\w+) =", text, re.MULTILINE))
    names = "|".join(sorted({"H_out", "W_out", *("".join(name) for name in own)}))
    return re.sub(rf"(?<![.%\w])({names})\b", r"my_\1_2", text)


def reformatted(text):
    if not text.startswith("%%"):
        return re.sub(r", (?=.*\)$)", ",  # next\n        ", text, flags=re.MULTILINE)
    text = re.sub(r"//.*", "", text).replace("const ", "").replace("0.0f", "0")
    return re.sub(r"(\w+)\+\+\)", r"++\1)", text).replace(";", " ; /* for (;;) */\n\n")


def padded(text):
    unused = "".join(f"float spare{n}(float a) {{ return a * {n} + {n}; }}\n" for n in range(40))
    return f"{text}\n{unused}" if text.startswith("%%") else text


def reordered(text):
    lines = text.split("\n")
    found = [i for i, line in enumerate(lines) if "threadIdx" in line and "for" not in line]
    for one, other in zip(found[::2], found[1::2], strict=False):
        lines[one], lines[other] = lines[other], lines[one]
    return "\n".join(lines)


def everything(text):
    return padded(reformatted(renamed(reordered(text))))


DISGUISES = [renamed, reformatted, padded, reordered, everything]


def matches_of(lab, **teams):
    found = Similarity()
    for team, texts in teams.items():
        found.add(team, lab, list(texts))
    return found.matches()


def test_honest_naive_kernels_match_neither_each_other_nor_the_reference():
    assert matches_of("naive", **{f"t{n}": written("naive", *w) for n, w in enumerate(NAIVE)}) == []


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguised_copy_of_a_classmate_is_found_and_nothing_else(disguise):
    honest = {f"t{n}": written("naive", *work) for n, work in enumerate(NAIVE)}
    for team, texts in honest.items():
        found = matches_of("naive", **honest, copy=map(disguise, texts))
        assert [match[:3] for match in found] == [("naive", "copy", team)]


@pytest.mark.parametrize("lab", ["naive", "simd", "shared", "unroll", "fused", "tuned"])
def test_a_disguised_copy_of_the_reference_is_found(lab):
    found = matches_of(lab, copy=map(everything, reference_cells(lab).values()))
    assert [match[:3] for match in found] == [(lab, "copy", None)]


def test_names_comments_layout_and_the_order_of_cells_make_no_difference():
    cells = reversed(reference_cells("shared").values())
    found = matches_of("shared", copy=(reformatted(renamed(text)) for text in cells))
    assert found == [Match("shared", "copy", None, 1.0)]


def test_an_untouched_lab_matches_nothing():
    for lab in references():
        cells = starter_cells(lab).values()
        assert matches_of(lab, a=cells, b=cells, c=map(renamed, cells), d=[]) == []


def test_a_lab_with_one_natural_solution_matches_only_word_for_word():
    other = CPU.replace("acc", "sum").replace(" * ", "*")
    assert matches_of("cpu", a=written("cpu", CPU), b=written("cpu", other)) == []
    assert matches_of("cpu", a=reference_cells("cpu").values()) == [Match("cpu", "a", None, 1.0)]


@pytest.mark.parametrize("lab", ["repair-rows", "repair-threads", "repair-pixels", "sum-scalar"])
def test_the_same_small_repair_is_no_match(lab):
    cells = [re.sub(r"//.*", "", text) for text in reference_cells(lab).values()]
    assert matches_of(lab, a=cells, b=cells) == []


def test_copied_answers_are_found_but_not_honest_or_short_ones():
    found = Similarity()
    answers = {
        **{"a": ANSWERS[0], "b": ANSWERS[1], "c": "It is bound by memory.", "e": ""},
        "d": "It is bound by memory.",
        "f": "We think:\n\n" + ANSWERS[0].upper().replace("SHORTER", "*lower*"),
        "g": MODEL.replace(",", " —") + " " + "That is what the profile shows, too. " * 3,
    }
    for team, text in answers.items():
        found.add_answer(team, "3.2", text, MODEL)
    assert [match[:3] for match in found.matches()] == [("3.2", "g", None), ("3.2", "a", "f")]


def test_adding_again_replaces():
    found = Similarity()
    found.add("a", "naive", list(reference_cells("naive").values()))
    found.add("a", "naive", written("naive", *NAIVE[0]))
    assert found.matches() == []


def test_every_copied_pair_is_found_in_a_large_class_in_any_order():
    pick = random.Random(1).choice
    lines = [line for kernel, _ in NAIVE for line in kernel.split("\n")]
    work = {
        f"t{n}": "%%cuda conv\n" + "\n".join(pick(lines) for _ in range(25)) for n in range(380)
    }
    work |= {f"copy{n}": padded(renamed(work[f"t{n * 19}"])) for n in range(20)}
    found = matches_of("naive", **{team: [text] for team, text in work.items()})
    assert {m[1:3] for m in found} >= {(f"copy{n}", f"t{n * 19}") for n in range(20)}
    assert found == matches_of("naive", **{team: [work[team]] for team in reversed(work)})


def test_work_and_memory_are_linear_when_the_whole_class_copies(monkeypatch):
    share, comparisons = similarity._Exercise.share, itertools.count()
    monkeypatch.setattr(
        similarity._Exercise, "share", lambda *args: (next(comparisons), share(*args))[1]
    )
    found, teams = Similarity(), [f"t{n}" for n in range(400)]
    for team in teams:
        found.add(team, "naive", written("naive", *NAIVE[0]))
    tracemalloc.start()
    matches = found.matches()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {team for match in matches for team in match[1:3]} == set(teams)
    assert len(matches) <= 400 * similarity.CLOSEST
    assert next(comparisons) <= 400 * (similarity.COMPARED + 1)
    assert peak < 20 * 2**20


@pytest.mark.parametrize("piece", ["/*", '"\\', "'''", "a ", "9", "#  ", "+", "\ud800"])
@pytest.mark.parametrize("opening", ["", "%%cuda conv\n"])
def test_any_text_gives_a_bounded_number_of_fingerprints(opening, piece):
    assert len(code_prints([opening + piece * 50_000] * 2)) <= MOST_TOKENS
