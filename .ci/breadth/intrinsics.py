"""A call of each AMDGPU intrinsic that LLVM declares, whichever GPU has it."""
import json
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from operations import Case

Record = dict[str, Any]
LOCAL, GLOBAL, RESOURCE = "ptr addrspace(3)", "ptr addrspace(1)", "<8 x i32>"
FLOATS = ["half", "float", "double"]
MOVED = ["i32", "half", "i64", "<3 x i16>", "<2 x float>", LOCAL]
# By name, the choices for an intrinsic's overloaded types. The first pattern that matches applies; `mask` is a lane mask.
OVERLOADS: dict[str, list[str]] = {
    r"image\.atomic\.f": ["float;i32", "double;i16"],
    r"image\.atomic": ["i32;i32", "i64;i16"],
    r"image\.getlod": ["<4 x float>;float"],
    r"image\.getresinfo": ["<4 x float>;i32"],
    r"rsq\.clamp|div\.scale": ["float", "double"],
    r"ds\.(append|consume)": [LOCAL],
    r"image\.(sample|gather4)": ["<4 x float>;float", "<4 x half>;float", "{<4 x float>, i32};float", "<4 x float>;half"],
    r"image\.store": ["<4 x float>;i32", "<3 x half>;i32", "<2 x float>;i16"],
    r"image\.": ["<4 x float>;i32", "<3 x half>;i32", "{<4 x half>, i32};i32", "<4 x float>;i16"],
    r"buffer\.atomic\.f": ["float", "double", "<2 x half>"],
    r"buffer\.atomic": ["i32", "i64"],
    r"format|tbuffer": ["float", "<4 x float>", "half", "<3 x half>", "<4 x i16>"],
    r"buffer\.(load|store)": ["i8", "half", "i32", "i64", "<3 x i16>", "<3 x float>", "<4 x i32>", "<8 x i32>", GLOBAL],
    r"wmma\.f32.*bf16": ["<8 x float>;<16 x i16>"],
    r"wmma\.f32": ["<8 x float>;<16 x half>"],
    r"wmma\.f16": ["<16 x half>"],
    r"wmma\.bf16": ["<16 x i16>"],
    r"wmma\.i32.*4$": ["<8 x i32>;<2 x i32>"],
    r"wmma\.i32": ["<8 x i32>;<4 x i32>"],
    r"f8f6f4": ["<8 x i32>"],
    r"^(ballot|inverse\.ballot)": ["mask"],
    r"^icmp": ["mask;i32", "mask;i64", "mask;i16"],
    r"^fcmp": [f"mask;{ty}" for ty in FLOATS],
    r"frexp\.exp": ["i16;half", "i32;float", "i32;double"],
    r"wave\.reduce\.f": ["float"],
    r"wave\.reduce|[su]bfe|s\.(wqm|quadmask)|sendmsg\.rtn": ["i32", "i64"],
    r"lane|dpp|w[qw]m|set\.inactive|dead": MOVED,
    r"^exp(\.row)?$": ["float", "i32"],
    r"exp\.compr": ["<2 x half>"],
    r"ds\.read\.tr16": ["<4 x half>"],
    r"ds\.read\.tr6": ["<3 x i32>"],
    r"ds\.read": ["<2 x i32>"],
    r"nonnull": [f"ptr;{LOCAL}", f"{LOCAL};ptr"],
    r"make\.buffer": [f"ptr addrspace(8);{GLOBAL}"],
    r"atomic\.f": [f"float;{GLOBAL}"],
    r"bitop3": ["i32", "i16"],
}
BY_KIND = {"fAny": FLOATS, "iAny": ["i32"], "pAny": [LOCAL, GLOBAL], "Any": ["i32"], "vAny": ["<4 x i32>"]}
# The immediates, where zeros will not do.
IMMEDIATES = {r"gather4|image\.(msaa|atomic)": [1], r"image\.": [15], r"^icmp": [36], r"^fcmp": [4],
              r"lds$": [4], r"ds\.ordered": [0, 0, 0, 1 << 24, 1, 1], r"dpp$": [1, 15, 15]}
# Only these conventions have the inputs or the state.
SHADERS = r"interp|lds\.(param|direct)|kill|demote|live|init\.exec|implicit\.buffer|^exp(\.|$)|pops|sample|gather|getlod"
# These need control flow or a caller of a certain shape. Other tests have them.
LEFT_OUT = r"^(if|else|loop|end\.cf|if\.break|unreachable|cs\.chain|call\.whole|init\.whole|.*chain\.arg|init\.exec\.from)"
UNSUPPORTED = r"bvh|nortn|ds\.ordered|gs\.reg"
ONLY_LATER_GPUS = r"swmmac|cluster|tensor|s\.barrier\.|s\.wait\..*cnt|async|monitor|load\.tr|cooperative|wmma.*(scale|x(4|32|64|128)\.)"
MOST_DIMENSIONS = r"image.*\.(1d|3d|1darray|2darray|2dmsaa)$"


def fixed_type(record: Record) -> str:
    name = record["VT"]["def"]
    if name == "iPTR":
        return f"ptr addrspace({record['Sig'][1] if len(record['Sig']) > 1 else 0})"
    count, scalar = re.findall(r"^(?:v(\d+))?(\w+)$", name)[0]
    scalar = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}.get(scalar, scalar)
    return f"<{count} x {scalar}>" if count else scalar


def overloaded_types(name: str, kinds: list[str]) -> Iterator[list[str]]:
    choices = next((types for pattern, types in OVERLOADS.items() if re.search(pattern, name)), None)
    for choice in (choices or BY_KIND[kinds[0]]) if kinds else [""]:
        given = choice.split(";")
        descriptors = iter([RESOURCE, "<4 x i32>"])
        is_descriptor = lambda n: name.startswith("image") and n > 1 and kinds[n] == "Any"
        yield [next(descriptors) if is_descriptor(n) else given[min(n, len(given) - 1)] for n in range(len(kinds))]


def calls(name: str, record: Record, records: Record) -> Iterator[Case]:
    types = [records[ty["def"]] for ty in record["RetTypes"] + record["ParamTypes"]]
    properties = (records[entry["def"]] for entry in record["IntrProperties"])
    immediate = sorted(entry["ArgNo"] - 1 for entry in properties if "ImmArg" in entry["!superclasses"])
    wanted = next((values for pattern, values in IMMEDIATES.items() if re.search(pattern, name)), [])
    for chosen in overloaded_types(name, [ty["VT"]["def"] for ty in types if ty["isAny"]]):
        fresh = iter(chosen)
        spelled = [next(fresh) if ty["isAny"] else chosen[ty["Number"]] if ty.get("Number") is not None else fixed_type(ty) for ty in types]
        results, parameters = spelled[:len(record["RetTypes"])], spelled[len(record["RetTypes"]):]
        result = "void" if not results else results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
        values = dict(zip(immediate, wanted + [0] * len(immediate)))
        if name.startswith("image.atomic"):
            values = dict.fromkeys(immediate, 0)
        if name.startswith("image") and chosen and chosen[0][0] == "{":
            values[immediate[-2]] = 1
        if name.startswith("image") and chosen and chosen[0][:2] in ("<2", "<3"):
            values[immediate[0]] = (1 << int(chosen[0][1])) - 1
        letters = iter("bcdefghijklmnopq")
        passed = ", ".join(f"{ty} {values[n] if n in values else '%' + next(letters)}" for n, ty in enumerate(parameters))
        body = f"{'%r = ' * bool(results)}call {result} @llvm.amdgcn.{name}({passed})"
        body += f"\nstore {result} %r, {GLOBAL} %a" * bool(results)
        arguments = (GLOBAL, *(ty for n, ty in enumerate(parameters) if n not in values))
        yield Case(f"amdgcn {name} {' '.join(chosen[:2])}".replace("mask", "wave"), "void", arguments, body,
                   convention="amdgpu_ps" * bool(re.search(SHADERS, name)))


def intrinsics() -> Iterator[Case]:
    include = subprocess.check_output(["llvm-config-22", "--includedir"], text=True).strip()
    records = json.loads(subprocess.check_output(["llvm-tblgen-22", "--dump-json", "-I", include, f"{include}/llvm/IR/Intrinsics.td"]))
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = (record["LLVMName"] or key.replace("_", ".")).partition("amdgcn.")[2]
        has_plain_types = not re.search("metadata|vararg", str(record["ParamTypes"]))
        if name and has_plain_types and not re.search("|".join([LEFT_OUT, UNSUPPORTED, ONLY_LATER_GPUS, MOST_DIMENSIONS]), name):
            yield from calls(name, record, records)
