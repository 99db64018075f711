"""Colours that stay apart for colour-blind readers, on a light and on a dark page."""

# Replaced by the page's own text colour when a figure becomes SVG.
INK = "#010203"

# Okabe and Ito's palette, and a few more after Paul Tol's.
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#ddcc77"
BLUE, RED, PINK, GREY = "#0072b2", "#d55e00", "#cc79a7", "#8a8a8a"
OLIVE, PURPLE, TEAL, ROSE = "#999933", "#aa4499", "#44aa99", "#cc6677"
WINE, INDIGO, MINT, PEAR = "#ee3377", "#7766cc", "#66ccaa", "#bbcc33"

# One colour for each version, throughout the book. Plots also label every mark.
VERSIONS = {
    "cpu": OLIVE,
    "numpy": YELLOW,
    "simd": ROSE,
    "naive": ORANGE,
    "shared": SKY,
    "constant": BLUE,
    "unroll": PINK,
    "batched": PURPLE,
    "fused": TEAL,
    "coarsened": RED,
    "tuned": GREEN,
    "half": WINE,
    "split": INDIGO,
    "conv2d": INDIGO,
    "tree": MINT,
    "atomic": PEAR,
    "pooled": GREEN,
    "streamed": INDIGO,
    "cudnn": GREY,
    "cudnn-tf32": GREY,
    "cudnn-fp16": GREY,
    "torch-network": GREY,
    "torch-conv": GREY,
    "rnn-batch": BLUE,
    "lstm-units": ORANGE,
    "rnn-panels": GREEN,
    "torch-rnn": GREY,
    "rnn-steps": PINK,
    "rnn-persistent": INDIGO,
    "cudnn-rnn": GREY,
    "dense-python": PURPLE,
    "dense-numpy": YELLOW,
    "dense-columns": OLIVE,
    "dense-rows": SKY,
    "dense-blas": GREY,
    "dense-threads": ROSE,
    "dense-cuda": GREEN,
    "cublas": GREY,
    "floor": INK,
}


def colour(version: str) -> str:
    return VERSIONS.get(version, BLUE)
