"""The core's messages name the command's flags. Here those become Python's keywords."""

import re

from ._keywords import FitKeywords, GraphKeywords, TestKeywords, TrainKeywords

TYPES: dict[str, object] = {"net": str, "at": object, "sampler": str, "noise": float, "normalize": bool}
for group in (FitKeywords, GraphKeywords, TestKeywords, TrainKeywords):
    TYPES.update(group.__annotations__)

# Only these words are values, since a flag is just as often followed by the rest of its sentence.
WORD = (
    r"(?:sm|ksd|efficient|mle|cd|mpf|pseudo|ratio|auto|none|exact|natural-sgd|sgd|ebic|cv|score|energy|experts"
    r"|denoising|sliced|annealed|plain|(?:truncated-)?gaussian|square-root|gamma|ising|real|positive|sphere|torus"
    r"|simplex|binary|counts|(?:interval|polygon):[\w:.-]*\w)(?![\w-])"
)
FLAG = re.compile(
    r"(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*)"
    rf"(?: (?P<number>\d+(?:\.\d+)?)\b| (?P<words>{WORD}(?:(?:,| or| and) {WORD})*))?"
)
COMMAND = re.compile(r"`steinfit (fit|graph|train|models)\b ?([^`]*)`")
# A line of the user's own formula, with its number, or the marks beneath it.
QUOTED = re.compile(r" *\d* \|")


def keyword(found: re.Match[str]) -> str:
    name = found["name"].replace("-", "_").replace("lambda", "lambda_")
    if name not in TYPES:
        return found[0]
    if TYPES[name] is bool:
        return f"{name}=True{found.string[found.end('name') : found.end()]}"
    if found["words"]:
        return name + "=" + re.sub(WORD, r'"\g<0>"', found["words"])
    return f"{name}={found['number']}" if found["number"] else f"`{name}`"


def with_keywords(message: str) -> str:
    def reworded(line: str) -> str:
        return COMMAND.sub(r"`steinfit.\1(\2)`", FLAG.sub(keyword, line))

    return "\n".join(line if QUOTED.match(line) else reworded(line) for line in message.split("\n"))
