"""The rows of the short, SDWA, DPP and paired forms."""

import re
import sys
from collections import defaultdict
from functools import cache
from itertools import combinations

import notation
from llvm import Opcode, describe
from tools import FAMILIES, GPUS, Gpu

KINDS = ["e32", "sdwa", "dpp", "e64_dpp"]
# The later families give pairs the same numbers.
PAIRING = next(gpu for gpu in GPUS if gpu.name == "gfx1150")

# llc gives these other operands than their machine code has.
MISMATCHED = re.compile(r"V_DOT4_F32_..8_..8_dpp")

# LLVM only numbers the names of operands. These opcodes show which number has which role.
ROLES = {
    "V_ADD_F32_sdwa": "vdst src0_modifiers src0 src1_modifiers src1 clamp omod dst_sel dst_unused src0_sel src1_sel",
    "V_MOV_B32_dpp": "vdst vdst_in src0 dpp_ctrl row_mask bank_mask bound_ctrl",
    "V_PK_FMA_F16": "vdst src0_modifiers src0 src1_modifiers src1 src2_modifiers src2 clamp op_sel op_sel_hi neg_lo neg_hi",
    "V_CMP_EQ_U32_e64": "sdst src0 src1",
    "V_CVT_F32_FP8_OP_SEL_e64": "vdst src0 byte_sel",
    "V_PERMLANE16_SWAP_B32_e64": "vdst _ vdst_in src0 fi bound_ctrl",
}

# The families that have each instruction set.
SETS = {
    "Gfx9": set(FAMILIES[1:]),
    "Gfx10": {"gfx10", "gfx11", "gfx12"},
    "Gfx11": {"gfx11", "gfx12"},
    "Gfx12": {"gfx12"},
    "Gfx90a": {"gfx90a", "gfx942", "gfx950"},
    "Gfx940": {"gfx942", "gfx950"},
    "Gfx950": {"gfx950"},
}
CONDITIONS = {f"+{name}": have for name, have in SETS.items()} | {f"-{n}": set(FAMILIES) - h for n, h in SETS.items()}


def name_of(long: str, kind: str) -> str:
    return f"{long.removesuffix('_e64')}_{kind}"


@cache
def condition(has_long: frozenset[Gpu], has_form: frozenset[Gpu]) -> tuple[str, set[Gpu]]:
    """The fewest features that pick most of the GPUs with a form out of those with its long opcode, and no others."""
    choices = [words for count in range(4) for words in combinations(CONDITIONS, count)]
    picks = [
        (" ".join(it), {g for g in has_long if all(g.family in CONDITIONS[word] for word in it)}) for it in choices
    ]
    return max((pick for pick in picks if pick[1] <= has_form), key=lambda pick: len(pick[1]))


def operands(form: Opcode, roles: dict[int, str], widths: dict[str, int]) -> str | None:
    """Each register has the type of the one with its role in the long opcode. `None` if LLVM gives it another width."""
    words: list[str] = []
    for position, operand in enumerate(form.operands):
        role = roles.get(operand.name) or sys.exit(f"{form.name}: the role of operand {position} is not known")
        word = role
        if found := re.fullmatch(r"(vgpr|vreg|vs|sreg)_(\d+)(_lo128)?.*", operand.home):
            width = widths.get(role.title().replace("_", ""), widths.get("Vdst"))
            home = ("vs" if found[1] == "vs" else "v") + ("_low" if found[3] else "")
            if found[1] == "sreg":
                home = "sreg_1" if role == "sdst" else "s"
            elif int(found[2]) != width:
                return None
            word += f":{home}{'?' if found[1] == 'vs' else ''}"
            word += f"@{operand.tied_to}" * (operand.tied_to >= 0) + "!" * operand.early_clobber
            if words[-1:] == [f"{role}_modifiers"]:
                word = "~" + word
                words.pop()
        words += [word] + ["="] * (position + 1 == form.results)
    return " ".join(words)


def generate(ours: dict[Gpu, set[str]], widths: dict[str, dict[str, int]]) -> tuple[str, dict[str, str]]:
    """The table of forms, and the long opcode of each. `ours` gains the forms that each GPU has."""
    exemplars = describe(GPUS[0], list(ROLES))
    roles = {
        it.name: role for name, words in ROLES.items() for it, role in zip(exemplars[name].operands, words.split())
    }
    # The name of a long opcode has no kind in it, or `e64`.
    longs = [name for name in widths if name.startswith("V_") and not name.endswith(("_e32", "_sdwa", "_dpp"))]
    known = {gpu: describe(gpu, [name_of(long, kind) for long in longs for kind in KINDS]) for gpu in GPUS}
    text, parents = "", {}
    for kind in KINDS:
        rows = defaultdict(list)
        for long in longs:
            name, has_long = name_of(long, kind), {gpu for gpu in GPUS if long in ours[gpu]}
            has_form = {gpu for gpu in has_long if name in known[gpu] and known[gpu][name].sample}
            if "dpp" in kind and 64 in widths[long].values():
                # LLVM's disassembler reads these on any GPU, but its assembler knows better.
                has_form = {gpu for gpu in has_form if gpu.family in SETS["Gfx90a"]}
            if name in parents or not has_form or MISMATCHED.fullmatch(name):
                continue
            features, gpus = condition(frozenset(has_long), frozenset(has_form))
            form = known[GPUS[0]][name]
            if not gpus or (words := operands(form, roles, widths[long])) is None:
                continue
            parents[name] = long
            traits = (
                [f">{it}" for it in form.writes] + [f"<{it}" for it in form.reads] + ["convergent"] * form.convergent
            )
            rows[words, " ".join([*traits, features]).strip()].append(long)
            for gpu in gpus if name not in widths else []:
                ours[gpu].add(name)
        text += f"\n== {kind} | | |\n"
        text += "".join(notation.row(notation.names(longs), *fields) for fields, longs in sorted(rows.items()))
    return text, parents


def pairs(shorts: set[str]) -> tuple[str, Opcode]:
    """The table of the short opcodes that can be half of a pair, and one such pair."""
    gpu, mover = PAIRING, "MOV_B32_e32"
    stems = sorted(name.removeprefix("V_") for name in shorts)
    known = describe(gpu, [f"V_DUAL_{x}_X_{y}_gfx11" for stem in stems for x, y in [(mover, stem), (stem, mover)]])
    rows = []
    for stem in stems:
        if second := known.get(f"V_DUAL_{mover}_X_{stem}_gfx11"):
            place = "either" if f"V_DUAL_{stem}_X_{mover}_gfx11" in known else "second"
            rows.append((second.code(gpu.family)[1] & 31, f"V_{stem}", place))
    text = "".join(notation.row(name, str(number), place) for number, name, place in sorted(rows))
    return "\n" + text, known[f"V_DUAL_{mover}_X_{mover}_gfx11"]
