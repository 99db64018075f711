"""The built pages joined into one, and printed as a PDF by an installed Chromium or Chrome."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from gpulab.errors import UnavailableError
from gpulab.submission.programs import run_briefly

SETTING = "GPULAB_CHROMIUM"
COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
MAC_FOLDERS, MAC_APPLICATIONS = ("/Applications", "~/Applications"), ("Google Chrome", "Chromium")
SECONDS = 120
FLAGS = (
    *("--headless", "--disable-gpu", "--no-first-run", "--no-default-browser-check"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-extensions", "--no-pings", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *("--no-proxy-server", "--use-mock-keychain", "--password-store=basic"),
    *("--disable-dev-shm-usage", "--no-pdf-header-footer", "--generate-pdf-document-outline"),
)
# No scripts, and nothing from the network, such as a picture that an answer links to.
POLICY = "default-src 'none'; img-src file: data:; font-src file:; style-src file: 'unsafe-inline'"
ARTICLE = re.compile(r'<article class="bd-article">(.*)</article>', re.DOTALL)
STYLESHEET = re.compile(r'<link [^>]*rel="stylesheet"[^>]*>')
TITLE = re.compile(r"<title>.*?</title>", re.DOTALL)
FOLDED = re.compile(r"<details>(?!\s*<summary>Hint)")  # paper cannot unfold; hints are left out


def find_browser() -> str:
    if chosen := os.environ.get(SETTING):
        if chosen == "off":
            raise UnavailableError(f"{SETTING} is off.")
        if found := shutil.which(chosen):
            return str(Path(found).absolute())
        raise UnavailableError(f"{SETTING} is {chosen!r}, which is not a program.")
    on_a_mac = [
        os.path.expanduser(f"{folder}/{name}.app/Contents/MacOS/{name}")  # noqa: PTH111
        for folder in MAC_FOLDERS
        for name in MAC_APPLICATIONS
    ]
    if found := next(filter(None, map(shutil.which, [*COMMANDS, *on_a_mac])), None):
        return found
    raise UnavailableError(
        f"Neither Chromium nor Chrome was found. If you want one, install either, or give its "
        f"path in {SETTING}."
    )


def print_report(
    browser: str, html: Mapping[str, bytes], pages: Sequence[str], near: Path
) -> bytes:
    """`pages` are paths in `html`. The work is done in `near`: a snap cannot see /tmp."""
    with tempfile.TemporaryDirectory(
        prefix="printing-", dir=near, ignore_cleanup_errors=True
    ) as name:
        folder = Path(name)
        whole = str(PurePosixPath(pages[0]).with_name("whole-report.html"))
        for path, content in {**html, whole: joined(html, pages).encode()}.items():
            (folder / "html" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "html" / path).write_bytes(content)
        pdf = folder / "report.pdf"
        command = [
            browser,
            *FLAGS,
            f"--user-data-dir={folder / 'profile'}",
            f"--print-to-pdf={pdf}",
        ]
        command += ["--no-sandbox"] * (os.geteuid() == 0)  # as root it refuses to start otherwise
        try:
            printed = run_briefly([*command, (folder / "html" / whole).as_uri()], folder, SECONDS)
        except UnavailableError as error:  # it may have finished, and then failed to exit
            printed = str(error)
        content = pdf.read_bytes() if pdf.exists() else b""
    if not (content.startswith(b"%PDF") and content.rstrip().endswith(b"%%EOF")):
        raise UnavailableError(f"{browser} did not finish one. {printed}".strip())
    return content


def joined(html: Mapping[str, bytes], pages: Sequence[str]) -> str:
    texts = [html[page].decode(errors="replace") for page in pages]
    body = "".join(
        f'<article class="bd-article" id="page-{number}">{found[1]}</article>'
        for number, text in enumerate(texts)
        if (found := ARTICLE.search(text))
    )
    for number, page in enumerate(pages):
        link = re.escape(quote(PurePosixPath(page).name))
        body = re.sub(rf'href="{link}(#[^"]*)?"', f'href="#page-{number}"', body)
    body = FOLDED.sub("<details open>", body)
    head = "".join([*TITLE.findall(texts[0])[:1], *STYLESHEET.findall(texts[0])])
    style = Path(__file__).with_name("print.css").read_text()
    return (
        '<!DOCTYPE html><html lang="en" data-theme="light" data-mode="light"><head>'
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"{head}<style>{style}</style></head>"
        f'<body><div class="bd-content">{body}</div></body></html>'
    )
