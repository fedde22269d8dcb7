"""The unit, latency class, hazard class and counters of an opcode."""

import re
import sys

from llvm import Flag, Opcode

# Each class of latency, with an opcode that is in it on each family. An opcode is in the first of its unit that fits.
LATENCIES = {
    "scalar": "S_ADD_U32",
    "scalar_float": "S_ADD_F32",
    "branch": "S_BRANCH",
    "barrier": "S_BARRIER S_BARRIER_SIGNAL_IMM",
    "word": "V_ADD_F32_e64",
    "double_word": "V_LSHRREV_B64_e64",
    "conversion": "V_CVT_F32_I32_e64",
    "multiply": "V_MUL_LO_U32_e64",
    "quad_sum": "V_MQSAD_U32_U8_e64",
    "division_step": "V_DIV_SCALE_F32_e64",
    "transcendental": "V_RCP_F32_e64",
    "lone_transcendental": "V_S_RCP_F32_e64",
    "double_sum": "V_ADD_F64_e64 V_ADD_F64_pseudo_e64",
    "double_conversion": "V_CVT_F32_F64_e64",
    "double_step": "V_DIV_FMAS_F64_e64",
    "double_transcendental": "V_RCP_F64_e64",
    "two_passes": "V_MFMA_F32_4X4X1F32_e64",
    "four_passes": "V_MFMA_F64_4X4X4F64_e64",
    "eight_passes": "V_MFMA_F32_16X16X1F32_e64",
    "sixteen_passes": "V_MFMA_F32_32X32X1F32_e64",
    "eight_then_four_passes": "V_MFMA_F32_16X16X16F16_e64",
    "sixteen_then_eight_passes": "V_MFMA_F32_32X32X8F16_e64",
    "eight_then_sixteen_passes": "V_MFMA_F64_16X16X4F64_e64",
    "near_memory": "S_LOAD_DWORD_IMM",
    "export": "EXP",
    "far_memory": "FLAT_LOAD_DWORD",
}

# The operations that LLVM's hazard recognizer singles out, each by its first opcode.
HAZARDS = {
    "get_reg": "S_GETREG_B32 S_GETREG_B32_const",
    "set_reg": "S_SETREG_B32 S_SETREG_B32_mode S_SETREG_IMM32_B32 S_SETREG_IMM32_B32_mode",
    "message": "S_SENDMSG S_SENDMSGHALT S_TTRACEDATA",
    "scalar_indexed": "S_MOVRELS_B32 S_MOVRELS_B64 S_MOVRELD_B32 S_MOVRELD_B64",
    "lane_access": "V_READLANE_B32 V_WRITELANE_B32",
    "permlane": "V_PERMLANE16_B32_e64 V_PERMLANEX16_B32_e64 V_PERMLANE64_B32 "
    "V_PERMLANE16_SWAP_B32_e64 V_PERMLANE32_SWAP_B32_e64 V_PERMLANE16_VAR_B32_e64 V_PERMLANEX16_VAR_B32_e64",
    "div_fmas": "V_DIV_FMAS_F32_e64 V_DIV_FMAS_F64_e64",
    "accumulator": "V_ACCVGPR_READ_B32_e64 V_ACCVGPR_WRITE_B32_e64 V_ACCVGPR_MOV_B32",
    "interpolation": "V_INTERP_P1LL_F16 V_INTERP_P1LV_F16 V_INTERP_P2_F16",
}
SINGLED_OUT = {name: hazard for hazard, names in HAZARDS.items() for name in names.split()}

# LLVM counts these by their opcodes, and has no flag for it.
MESSAGES = {"S_SENDMSG", "S_SENDMSGHALT", "S_SENDMSG_RTN_B32", "S_SENDMSG_RTN_B64", "S_BARRIER_SIGNAL_ISFIRST_IMM"}
WRITE_BACKS = {"GLOBAL_WB", "GLOBAL_WBINV"}

OF_LAYOUT = {
    "sopp": ("control", "scalar"),
    "smem": ("scalar_memory", "scalar_memory"),
    "ds": ("lds", "lds"),
    "ldsdir": ("lds", "lds_direct"),
    "exp": ("export", "export"),
    "vintrp": ("vector", "interpolation"),
    "vinterp": ("vector", "interpolation"),
}


def unit_and_hazard(opcode: Opcode, operation: str, layout: str) -> tuple[str, str]:
    if layout in OF_LAYOUT:
        unit, hazard = OF_LAYOUT[layout]
    elif layout in ("flat", "mubuf", "mtbuf", "vbuffer", "mimg"):
        unit, hazard = (
            "vector_memory",
            "flat" if "flat_scr" in opcode.reads and opcode.flags & Flag.LGKM_CNT else "vector_memory",
        )
    elif layout.startswith("sop"):
        unit, hazard = "scalar", "scalar"
    elif opcode.flags & (Flag.WMMA | Flag.SPARSE_WMMA):
        unit, hazard = "matrix", "wmma"
    elif opcode.flags & Flag.MATRIX and operation not in SINGLED_OUT:
        unit, hazard = "matrix", "dgemm" if opcode.dgemm else "xdl" if opcode.xdl else "sgemm"
    elif opcode.flags & Flag.TRANSCENDENTAL:
        unit, hazard = "transcendental", "transcendental"
    else:
        unit, hazard = "vector", "dot" if opcode.flags & Flag.DOT else "vector"
    return unit, SINGLED_OUT.get(operation, hazard)


def counters(opcode: Opcode, hazard: str) -> str:
    if hazard not in ("flat", "vector_memory"):
        raises_lgkm = opcode.flags & Flag.LGKM_CNT or opcode.name in MESSAGES
        own = "lgkm" if hazard in ("lds", "lds_direct") else "scalar"
        return own if raises_lgkm else "exports" if opcode.flags & Flag.EXP_CNT else ""
    if found := re.match(r"IMAGE_(?:(BVH)|SAMPLE|GATHER|GET_LOD|MSAA_LOAD_V)", opcode.name):
        return "rays" if found[1] else "samples"
    only_writes = opcode.stores and (not opcode.loads or opcode.flags & Flag.BLIND_ATOMIC) or opcode.name in WRITE_BACKS
    return ("stores" if only_writes else "vector_memory") + " lgkm" * (hazard == "flat")


def latency(cycles: dict[str, int], unit: str, classes: dict[str, dict[str, int]]) -> str:
    """The class that has these cycles on these families."""
    fitting = [name for name, own in classes.items() if all(own.get(family) == it for family, it in cycles.items())]
    is_scalar, is_matrix = unit in ("scalar", "control"), unit == "matrix"
    suits = [it for it in fitting if it.startswith("scalar") == is_scalar and it.endswith("passes") == is_matrix]
    return (suits or fitting or sys.exit(f"no class of latency has the cycles {cycles} of the unit {unit}"))[0]
