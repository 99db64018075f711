"""Plays ncu or compute-sanitizer, from the script in the JSON file beside it."""

import json
import sys
import time
from pathlib import Path

script = json.loads(Path(sys.argv[0]).with_suffix(".json").read_text())
words = sys.argv[1:]


def option(name):
    return words[words.index(name) + 1] if name in words else None


if "--version" in words:
    print(script["version"])
elif "--import" in words:
    page = script[option("--page")]
    print(page[int(option("--launch-skip")) % len(page)] if isinstance(page, list) else page)
else:
    with Path(sys.argv[0]).with_suffix(".calls").open("a") as calls:
        print(json.dumps([words, json.loads(Path(words[-3]).read_text())]), file=calls)
    act = script["run"] | script.get(option("--racecheck-report") or option("--tool"), {})
    print(act.get("printed", ""))
    if "log" in act:
        Path(option("--log-file")).write_text(act["log"])
    if "report" in act:
        Path(option("--export")).write_text(act["report"])
    time.sleep(act.get("sleep", 0))
    if act.get("reply"):
        Path(words[-2]).write_text(json.dumps(act["reply"]))
    sys.exit(act.get("status", 0))
