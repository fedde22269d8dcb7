"""The calls that no table of types and immediates can describe."""

from cases import FUNCTION, KERNEL, SHADER, Written

BRANCHES = """define CONVENTION void @NAME(ptr addrspace(1) inreg %p, i32 inreg %n) {
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %own = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  %c = icmp ult i32 %lane, %n
  br i1 %c, label %loop, label %other
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(1) %own
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %lane
  br i1 %again, label %loop, label %end
other:
  store volatile i32 7, ptr addrspace(1) %own
  br label %end
end:
  ret void
}
"""
CHAIN = """define CONVENTION void @NAME(ptr inreg %next, MASK inreg %lanes, <2 x i32> inreg %s, <3 x i32> %v) {
  call void (ptr, MASK, <2 x i32>, <3 x i32>, i32, ...) @llvm.amdgcn.cs.chain(ptr %next, MASK %lanes, <2 x i32> inreg %s, <3 x i32> %v, i32 0)
  unreachable
}
"""
CHAIN_ARGUMENT = """define CONVENTION void @NAME(ptr addrspace(1) %p, i32 %inactive, i32 %active) {
  %both = call i32 @llvm.amdgcn.set.inactive.chain.arg(i32 %active, i32 %inactive)
  %moved = call i32 @llvm.amdgcn.update.dpp(i32 0, i32 %both, i32 273, i32 15, i32 15, i1 0)
  %r = call i32 @llvm.amdgcn.strict.wwm(i32 %moved)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
"""
WHOLE_WAVE = """define CONVENTION void @NAME(ptr addrspace(1) %p, i32 %x) {
entry:
  %was_active = call i1 @llvm.amdgcn.init.whole.wave()
  br i1 %was_active, label %shader, label %tail
shader:
  store i32 %x, ptr addrspace(1) %p
  br label %tail
tail:
  ret void
}
"""
WHOLE_WAVE_CALL = """define amdgpu_gfx_whole_wave i32 @NAME(i1 %active, i32 %x) {
  %y = select i1 %active, i32 %x, i32 5
  %r = call i32 (ptr, ...) @llvm.amdgcn.call.whole.wave(ptr @NAME, i32 %y)
  %sum = add i32 %r, 1
  ret i32 %sum
}
"""
EXEC_FROM_INPUT = """define CONVENTION float @NAME(i32 inreg %count, float %x) {
  call void @llvm.amdgcn.init.exec.from.input(i32 %count, i32 8)
  ret float %x
}
"""
LIFETIME = """define CONVENTION void @NAME(ptr addrspace(1) inreg %p) {
  %slot = alloca i32, addrspace(5)
  call void @llvm.lifetime.start(ptr addrspace(5) %slot)
  store volatile i32 3, ptr addrspace(5) %slot
  %r = load volatile i32, ptr addrspace(5) %slot
  call void @llvm.lifetime.end(ptr addrspace(5) %slot)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
"""
CONVERGENT_LOOP = """define CONVENTION void @NAME(ptr addrspace(1) inreg %p, i32 inreg %n) convergent {
entry:
  %outer = call token @llvm.experimental.convergence.anchor()
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %lane) [ "convergencectrl"(token %inner) ]
  store volatile i32 %first, ptr addrspace(1) %p
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %end
end:
  ret void
}
"""
FAKE_USE = """define CONVENTION void @NAME(i32 %x, <3 x half> %y) {
  call void (...) @llvm.fake.use(i32 %x)
  call void (...) @llvm.fake.use(<3 x half> %y)
  ret void
}
"""
EVERYWHERE = [FUNCTION, KERNEL, SHADER]
# llc's own passes put the five intrinsics of control flow around branches.
TEXTS = {
    **{f"amdgcn.{name}": (BRANCHES, EVERYWHERE) for name in ("if", "else", "loop", "if.break", "end.cf")},
    "amdgcn.cs.chain": (CHAIN, ["amdgpu_cs", "amdgpu_cs_chain"]),
    "amdgcn.set.inactive.chain.arg": (CHAIN_ARGUMENT, ["amdgpu_cs_chain"]),
    "amdgcn.init.whole.wave": (WHOLE_WAVE, ["amdgpu_cs_chain", SHADER]),
    "amdgcn.call.whole.wave": (WHOLE_WAVE_CALL, ["amdgpu_gfx_whole_wave"]),
    "amdgcn.init.exec.from.input": (EXEC_FROM_INPUT, [SHADER]),
    "fake.use": (FAKE_USE, EVERYWHERE),
    "lifetime.start": (LIFETIME, EVERYWHERE),
    "lifetime.end": (LIFETIME, EVERYWHERE),
    "experimental.convergence.loop": (CONVERGENT_LOOP, EVERYWHERE),
}


def written(name: str, mask: str) -> list[Written]:
    text, conventions = TEXTS.get(name, ("", []))
    return [
        Written(name, "void", (), convention, text=text.replace("MASK", mask).replace("CONVENTION", convention))
        for convention in conventions
    ]
