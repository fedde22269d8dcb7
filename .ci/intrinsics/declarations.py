"""The intrinsics that LLVM declares for every target and for AMD GPUs, read from its own tables."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]
SCALARS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double", "MetadataVT": "metadata"}


def lanes(ty: str) -> int:
    return int(ty[1:].split()[0]) if ty[0] == "<" else 1


def element(ty: str) -> str:
    return ty[1:-1].split(" x ")[1] if ty[0] == "<" else ty


def like(ty: str, new_element: str) -> str:
    return f"<{lanes(ty)} x {new_element}>" if ty[0] == "<" else new_element


def bits(ty: str) -> int:
    scalar = element(ty)
    if scalar.startswith("ptr"):
        space = int(re.sub(r"\D", "", scalar) or 0)
        return lanes(ty) * {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128}.get(space, 64)
    return lanes(ty) * (
        {"half": 16, "bfloat": 16, "float": 32, "double": 64, "fp128": 128}.get(scalar) or int(scalar[1:])
    )


@dataclass(frozen=True)
class Declaration:
    name: str
    """Without `llvm.`"""
    results: list[Record]
    parameters: list[Record]
    immediates: list[int]
    """The positions of the parameters that must be constants."""

    def overloads(self) -> list[str]:
        """The kind of each type that a caller chooses, such as `fAny`."""
        return [ty["VT"]["def"] for ty in self.results + self.parameters if ty["isAny"]]

    def types(self, chosen: list[str]) -> tuple[list[str], list[str]]:
        """The results and the parameters, given a type for each overload."""
        fresh = iter(chosen)
        spelled = [next(fresh) if ty["isAny"] else spell(ty, chosen) for ty in self.results + self.parameters]
        return spelled[: len(self.results)], [ty for ty in spelled[len(self.results) :] if ty != "isVoid"]


def spell(ty: Record, chosen: list[str]) -> str:
    if (number := ty.get("Number")) is None:
        name: str = ty["VT"]["def"]
        if name == "iPTR":
            return f"ptr addrspace({ty['Sig'][1]})" if len(ty["Sig"]) > 1 else "ptr"
        count, scalar = re.findall(r"^(?:v(\d+))?(\w+)$", name)[0]
        return f"<{count} x {SCALARS.get(scalar, scalar)}>" if count else SCALARS.get(name, name)
    model = chosen[number]
    return {
        "LLVMScalarOrSameVectorWidth": like(model, "i1"),
        "LLVMVectorOfAnyPointersToElt": like(model, "ptr addrspace(1)"),
        "LLVMVectorElementType": element(model),
        "LLVMOneNthElementsVectorType": f"<{lanes(model) // max(ty['Sig'][-1], 1)} x {element(model)}>",
    }.get(ty["!superclasses"][-1], model)


def declarations() -> Iterator[Declaration]:
    include = subprocess.check_output(["llvm-config-22", "--includedir"], text=True).strip()
    records = json.loads(
        subprocess.check_output(["llvm-tblgen-22", "--dump-json", "-I", include, f"{include}/llvm/IR/Intrinsics.td"])
    )
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        if record["TargetPrefix"] in ("", "amdgcn"):
            results, parameters, properties = (
                [records[entry["def"]] for entry in record[field]]
                for field in ("RetTypes", "ParamTypes", "IntrProperties")
            )
            immediates = sorted(entry["ArgNo"] - 1 for entry in properties if "ImmArg" in entry["!superclasses"])
            name = record["LLVMName"].removeprefix("llvm.") or key.removeprefix("int_").replace("_", ".")
            yield Declaration(name, results, parameters, immediates)
