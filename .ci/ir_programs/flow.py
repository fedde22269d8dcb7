"""Random graphs of blocks. An edge may lead back to any block but the entry, so many are irreducible."""

from random import Random


def successors(rng: Random, count: int) -> list[list[int]]:
    """Each block is reached from an earlier one. One that does not return has a later block first in its list."""
    edges: list[list[int]] = [[] for _ in range(count)]
    for block in range(1, count):
        edges[rng.randrange(max(0, block - 3), block)].append(block)
    loopiness = rng.choice((0, 0.2, 0.4))
    for block, own in enumerate(edges[:-1]):
        if not own and rng.random() < 0.15:
            continue
        while not own or rng.random() < (0.5 if len(own) == 1 else 0.2):
            own.append(rng.randint(block + 1, min(block + 4, count - 1)))
        while block and rng.random() < loopiness:
            own.append(rng.randint(max(1, block - rng.choice((1, 3, count))), block))
    return edges


def immediate_dominators(edges: list[list[int]]) -> list[int]:
    """A dominator has a lower number, so the nearest is the highest. The entry stands for its own."""
    dominators = [1] + [(1 << len(edges)) - 1] * (len(edges) - 1)
    before = None
    while dominators != before:
        before = dominators.copy()
        for block, own in enumerate(edges):
            for successor in own:
                dominators[successor] &= dominators[block] | 1 << successor
    return [max((mask ^ 1 << block).bit_length() - 1, 0) for block, mask in enumerate(dominators)]
