"""Writing rows in the notation of amdgpu/tables."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from tools import FAMILIES

ABSENT = -1
WIDTH, INDENT = 120, "    "

# The choices for each part of a name.
Pattern = tuple[frozenset[str], ...]


def merged(patterns: set[Pattern], place: int) -> set[Pattern]:
    """Joins the patterns that differ only in one part, counted from the end, or in whether they have it."""
    choices: dict[tuple[Pattern, Pattern], set[str]] = defaultdict(set)
    short = {pattern for pattern in patterns if len(pattern) <= place + 1}
    for pattern in patterns - short:
        at = len(pattern) - 1 - place
        choices[pattern[:at], pattern[at + 1 :]] |= pattern[at]
    result, taken = set(short), set[Pattern]()
    for (head, tail), parts in choices.items():
        result.add((*head, frozenset(parts), *tail))
    for (head, tail), parts in sorted(choices.items(), key=lambda item: spelled(item[0][0] + item[0][1])):
        longer, shorter = (*head, frozenset(parts), *tail), head + tail
        if shorter in result and not {longer, shorter} & taken:
            taken |= {longer, shorter}
            result.add((*head, frozenset(parts | {""}), *tail))
    return result - taken


def spelled(pattern: Pattern) -> str:
    def part(choices: frozenset[str]) -> str:
        if len(choices) == 1:
            return min(choices)
        shared = "" if "" in choices else "_"
        return shared + "{" + ",".join(choice.removeprefix(shared) for choice in sorted(choices)) + "}"

    return "".join(map(part, pattern))


def names(all_names: Iterable[str]) -> str:
    """A few patterns that stand for just these names."""
    patterns = {tuple(frozenset([part]) for part in re.findall("_?[^_]+", name)) for name in all_names}
    before = 0
    while len(patterns) != before:
        before = len(patterns)
        for place in range(max(map(len, patterns))):
            patterns = merged(patterns, place)
    return " ".join(sorted(map(spelled, patterns)))


def by_family(values: dict[str, int]) -> str:
    """Names only the families at which the value changes."""
    changes, last = [], ABSENT
    for family in FAMILIES:
        if (value := values.get(family, ABSENT)) != last:
            changes.append(f"{family}:{'-' if value == ABSENT else value}")
        last = value
    return " ".join(changes)


def spellings(mnemonics: Mapping[str, str]) -> str:
    """Likewise, but a family that lacks the opcode is no change."""
    known = [(family, mnemonics[family]) for family in FAMILIES if family in mnemonics]
    changes = [f"{family}:{word}" for (_, last), (family, word) in pairwise(known) if word != last]
    return " ".join([word for _, word in known[:1]] + changes)


def row(head: str, *fields: str) -> str:
    """A long row goes on in further lines, where it can at the start of a field."""
    lines = textwrap.wrap(head, WIDTH, subsequent_indent=INDENT, break_long_words=False)
    for field in fields:
        if len(f"{lines[-1]} | {field}") <= WIDTH:
            lines[-1] += f" | {field}".rstrip()
        else:
            lines.append(f"{INDENT}| {field}")
    return "\n".join(lines) + "\n"
