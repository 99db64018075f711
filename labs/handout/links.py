"""Taking out links to pages that a handout leaves out."""

import posixpath
import re
from collections.abc import Collection
from urllib.parse import unquote

LINK = re.compile(r"(?<!!)\[([^\[\]]*)\]\(<?([^)#>\s]+)[^)]*\)")
ROLE = re.compile(r"\{doc\}`(?:([^`<]*?)\s*<)?([^`>]+)>?`")


def without_links(text: str, page: str, absent: Collection[str]) -> str:
    """`text`, from the file `page`, with only the words of each link to an `absent` file."""
    names = {*absent, *(posixpath.splitext(path)[0] for path in absent)}

    def plain(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(link[2])))
        return (link[1] or link[2]) if target.lstrip("/") in names else link[0]

    return ROLE.sub(plain, LINK.sub(plain, text))
