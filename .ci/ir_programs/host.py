"""Programs for the CPU: one address space, and a `main` that runs lane after lane and prints each buffer."""

import re

from .program import Program

GPU_ONLY = re.compile(r',? addrspace\(\d\)|amdgpu_kernel |inreg |syncscope\("\w+"\) ')
# Not every C library rounds to bfloat.
SUPPORT = """
@lane = global i32 0
declare i64 @write(i32, ptr, i64)
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %is_nan = fcmp uno float %x, %x
  %wide = select i1 %is_nan, i32 32704, i32 %rounded
  %short = trunc i32 %wide to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}
"""


def launcher(program: Program) -> str:
    name, size = program.kernel, len(program.buffer)
    contents = "".join(f"\\{byte:02x}" for byte in program.buffer)
    values = (f"{ty} bitcast (i{ty.size} u0x{data[::-1].hex()} to {ty})" for ty, data in program.values)
    return f"""
@{name}.buffer = global [{size} x i8] c"{contents}", align 8
define void @{name}.launch() {{
entry:
  br label %again
again:
  %lane = phi i32 [ 0, %entry ], [ %next, %again ]
  store i32 %lane, ptr @lane
  call void @{name}(ptr @{name}.buffer, {", ".join(values)})
  %next = add i32 %lane, 1
  %goes_on = icmp ult i32 %next, {program.lanes}
  br i1 %goes_on, label %again, label %done
done:
  call i64 @write(i32 1, ptr @{name}.buffer, i64 {size})
  ret void
}}
"""


def module(programs: list[Program]) -> str:
    text = GPU_ONLY.sub("", "".join(program.text for program in programs)).replace("addrspacecast", "bitcast")
    text = re.sub(r"(?<=\.p)[1-5]\b", "0", text).replace("call i32 @llvm.amdgcn.workitem.id.x()", "load i32, ptr @lane")
    calls = "".join(f"  call void @{program.kernel}.launch()\n" for program in programs)
    return f"{text}{SUPPORT}{''.join(map(launcher, programs))}define i32 @main() {{\n{calls}  ret i32 0\n}}\n"
