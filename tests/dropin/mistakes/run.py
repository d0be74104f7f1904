"""Runs each mistaken program and its corrected twin under `coload exec`, and counts what is explained.

A mistake is explained if the least mode that should find it fails the run with a report of the right kind
that names the right line. What a GPU's runtime refuses must also get its error and a line of explanation in
the default mode. A twin must give its results with no report under --check=leaks. The run fails on any false
alarm, and on any miss that is not in misses.txt.

With --sanitizer, it runs the CUDA programs on a GPU under each tool of compute-sanitizer instead, and counts
a mistake if any tool has any error for it.
"""

import argparse
import fnmatch
import json
import os
import re
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

from support.commands import COLOAD, attempt, run

HERE = Path(__file__).resolve().parent
OPTIONS = {"default": "--strict", "strict": "--strict", "check": "--check", "leaks": "--check=leaks"}
TOOLS = {
    "memcheck": ["--leak-check=full", "--track-stream-ordered-races=all"],
    "racecheck": [],
    "initcheck": [],
    "synccheck": [],
}
SANITIZER_ERROR = 99
SANITIZER_SECONDS = 20  # Some mistakes hang a GPU.

Mistake = namedtuple("Mistake", "name mode kinds")


def marked_lines(name):
    places = set()
    for source in HERE.glob("*.h"):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if mark := re.search(rf"// !{name}(?:: (\w+))?$", line):
                places |= marked_lines(mark[1]) if mark[1] else {f"{source.name}:{number}"}
    return places


class Suite:
    def __init__(self, program, target):
        self.program, self.target = program, target

    def exec(self, options, *arguments):
        return attempt(
            COLOAD, "exec", f"--target={self.target}", *options, "--", self.program, *arguments, timeout=60
        )

    def reports(self, option, *arguments):
        """The finished process, and the kind and the text of each report."""
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.sarif")
            done = self.exec([option, f"--sarif={log}"], *arguments)
            results = json.loads(log.read_text())["runs"][0]["results"]
        return done, [(result["ruleId"], result["message"]["text"]) for result in results]

    def miss(self, mistake):
        """Why the mistake does not count as explained, or None."""
        if mistake.mode == "default":
            done = self.exec([], mistake.name, "wrong")
            if not re.search(r"(?m)^error [1-9]", done.stdout) or "coload: " not in done.stderr:
                return f"not refused and explained by default:\n{done.stdout}{done.stderr}"
        done, reports = self.reports(OPTIONS[mistake.mode], mistake.name, "wrong")
        texts = [text for kind, text in reports if kind in mistake.kinds.split(",")]
        places = marked_lines(mistake.name)
        if not texts:
            return f"no report of the kind {mistake.kinds}:\n{done.stderr}"
        if not places & set(re.findall(r"\w+\.h:\d+", "\n".join(texts))):
            return f"no report names {' or '.join(sorted(places))}:\n{done.stderr}"
        return None if done.returncode else "the exit status is 0"

    def false_alarm(self, mistake):
        done, reports = self.reports("--check=leaks", mistake.name, "right")
        return (
            f"status {done.returncode}:\n{done.stderr}" if reports or done.returncode or done.stderr else None
        )


def known_misses(target):
    lines = [line.partition("#")[0].split() for line in (HERE / "misses.txt").read_text().splitlines()]
    return {words[0] for words in lines if words and fnmatch.fnmatch(target, words[1])}


def judge(suite, mistakes):
    known, explained, alarms, surprises = known_misses(suite.target), 0, 0, 0
    for mistake in mistakes:
        miss, alarm = suite.miss(mistake), suite.false_alarm(mistake)
        explained += not miss
        alarms += bool(alarm)
        surprises += bool(miss) and mistake.name not in known
        if miss:
            print(f"{'known miss' if mistake.name in known else 'MISS'}: {mistake.name}: {miss.strip()}")
        elif mistake.name in known:
            print(f"EXPLAINED, so take it out of misses.txt: {mistake.name}")
        if alarm:
            print(f"FALSE ALARM: {mistake.name}: {alarm.strip()}")
    share = f"{explained} of {len(mistakes)} mistakes ({explained / len(mistakes):.0%})"
    print(f"{suite.target}: {share} are explained, and {alarms} of their twins reported")
    return alarms or surprises


def ask_sanitizer(sanitizer, program, mistakes):
    def objecting_tools(*arguments):
        command = [sanitizer, f"--error-exitcode={SANITIZER_ERROR}", "--tool"]
        command = ["timeout", "--signal=KILL", SANITIZER_SECONDS, *command]
        runs = {tool: attempt(*command, tool, *more, program, *arguments) for tool, more in TOOLS.items()}
        return [tool for tool, done in runs.items() if done.returncode == SANITIZER_ERROR]

    run(program, mistakes[0].name, "right")  # Without a GPU, every call would be an error.
    found = alarms = 0
    for mistake in mistakes:
        wrong, right = objecting_tools(mistake.name, "wrong"), objecting_tools(mistake.name, "right")
        found += bool(wrong)
        alarms += bool(right)
        print(f"{mistake.name}: {' '.join(wrong) or '-'}; its twin: {' '.join(right) or '-'}")
    print(f"compute-sanitizer reports {found} of {len(mistakes)} mistakes, and {alarms} of their twins")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path, help="built from mistakes.cu")
    parser.add_argument("names", nargs="*", help="only these; they may have wildcards")
    parser.add_argument("--target", default="sm_80")
    parser.add_argument("--sanitizer", nargs="?", const="compute-sanitizer", metavar="PATH")
    given = parser.parse_intermixed_args()
    program = given.program.resolve()
    os.environ["COLOAD_DEVICE"] = "cpu"
    suite = Suite(program, given.target)
    listing = run(program) if given.sanitizer else suite.exec([]).stdout
    mistakes = [Mistake(*line.split()) for line in reversed(listing.splitlines())]
    mistakes = [
        each for each in mistakes if any(fnmatch.fnmatch(each.name, name) for name in given.names or "*")
    ]
    if not mistakes:
        return f"{program} has no such mistakes"
    return (
        ask_sanitizer(given.sanitizer, program, mistakes)
        if given.sanitizer
        else int(bool(judge(suite, mistakes)))
    )


if __name__ == "__main__":
    sys.exit(main())
