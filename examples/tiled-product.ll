; c = a * transposed b, as gmirc/examples/tiled_product builds it.
@tile.a = internal addrspace(3) global [2560 x half] undef, align 16
@tile.b = internal addrspace(3) global [2560 x half] undef, align 16

define protected amdgpu_kernel void @tiled_product(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %c, i32 %size) #0 {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group.a = call i32 @llvm.amdgcn.workgroup.id.y()
  %corner.a = mul i32 %group.a, 64
  %group.b = call i32 @llvm.amdgcn.workgroup.id.x()
  %corner.b = mul i32 %group.b, 64
  %copied.row.low = lshr i32 %item, 2
  %copied.row = and i32 %copied.row.low, 63
  %copied.column.bits = and i32 %item, 3
  %copied.column = mul i32 %copied.column.bits, 8
  %line = and i32 %item, 15
  %quarter.low = lshr i32 %item, 4
  %quarter.bits = and i32 %quarter.low, 3
  %quarter = mul i32 %quarter.bits, 4
  %wave.a.low = lshr i32 %item, 7
  %wave.a.bits = and i32 %wave.a.low, 1
  %wave.a = mul i32 %wave.a.bits, 32
  %wave.b.low = lshr i32 %item, 6
  %wave.b.bits = and i32 %wave.b.low, 1
  %wave.b = mul i32 %wave.b.bits, 32
  %source.row.a = add i32 %corner.a, %copied.row
  %source.a.start = mul i32 %source.row.a, %size
  %source.a.index = add i32 %source.a.start, %copied.column
  %source.a = getelementptr inbounds half, ptr addrspace(1) %a, i32 %source.a.index
  %copy.a.start = mul i32 %copied.row, 40
  %copy.a.index = add i32 %copy.a.start, %copied.column
  %copy.a = getelementptr inbounds half, ptr addrspace(3) @tile.a, i32 %copy.a.index
  %operand.row.a = add i32 %wave.a, %line
  %operand.a.start = mul i32 %operand.row.a, 40
  %operand.a.index = add i32 %operand.a.start, %quarter
  %operand.a = getelementptr inbounds half, ptr addrspace(3) @tile.a, i32 %operand.a.index
  %source.row.b = add i32 %corner.b, %copied.row
  %source.b.start = mul i32 %source.row.b, %size
  %source.b.index = add i32 %source.b.start, %copied.column
  %source.b = getelementptr inbounds half, ptr addrspace(1) %b, i32 %source.b.index
  %copy.b.start = mul i32 %copied.row, 40
  %copy.b.index = add i32 %copy.b.start, %copied.column
  %copy.b = getelementptr inbounds half, ptr addrspace(3) @tile.b, i32 %copy.b.index
  %operand.row.b = add i32 %wave.b, %line
  %operand.b.start = mul i32 %operand.row.b, 40
  %operand.b.index = add i32 %operand.b.start, %quarter
  %operand.b = getelementptr inbounds half, ptr addrspace(3) @tile.b, i32 %operand.b.index
  br label %step

step:
  %column = phi i32 [ 0, %entry ], [ %next, %step ]
  %sums00.0 = phi <4 x float> [ zeroinitializer, %entry ], [ %sums00.32, %step ]
  %sums01.0 = phi <4 x float> [ zeroinitializer, %entry ], [ %sums01.32, %step ]
  %sums10.0 = phi <4 x float> [ zeroinitializer, %entry ], [ %sums10.32, %step ]
  %sums11.0 = phi <4 x float> [ zeroinitializer, %entry ], [ %sums11.32, %step ]
  %from.a = getelementptr inbounds half, ptr addrspace(1) %source.a, i32 %column
  %halves.a = load <8 x half>, ptr addrspace(1) %from.a, align 16
  store <8 x half> %halves.a, ptr addrspace(3) %copy.a, align 16
  %from.b = getelementptr inbounds half, ptr addrspace(1) %source.b, i32 %column
  %halves.b = load <8 x half>, ptr addrspace(1) %from.b, align 16
  store <8 x half> %halves.b, ptr addrspace(3) %copy.b, align 16
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %at.a0.0 = getelementptr inbounds half, ptr addrspace(3) %operand.a, i32 0
  %a0.0 = load <4 x half>, ptr addrspace(3) %at.a0.0, align 8
  %at.a1.0 = getelementptr inbounds half, ptr addrspace(3) %operand.a, i32 640
  %a1.0 = load <4 x half>, ptr addrspace(3) %at.a1.0, align 8
  %at.b0.0 = getelementptr inbounds half, ptr addrspace(3) %operand.b, i32 0
  %b0.0 = load <4 x half>, ptr addrspace(3) %at.b0.0, align 8
  %at.b1.0 = getelementptr inbounds half, ptr addrspace(3) %operand.b, i32 640
  %b1.0 = load <4 x half>, ptr addrspace(3) %at.b1.0, align 8
  %sums00.16 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a0.0, <4 x half> %b0.0, <4 x float> %sums00.0, i32 0, i32 0, i32 0)
  %sums01.16 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a0.0, <4 x half> %b1.0, <4 x float> %sums01.0, i32 0, i32 0, i32 0)
  %sums10.16 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a1.0, <4 x half> %b0.0, <4 x float> %sums10.0, i32 0, i32 0, i32 0)
  %sums11.16 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a1.0, <4 x half> %b1.0, <4 x float> %sums11.0, i32 0, i32 0, i32 0)
  %at.a0.16 = getelementptr inbounds half, ptr addrspace(3) %operand.a, i32 16
  %a0.16 = load <4 x half>, ptr addrspace(3) %at.a0.16, align 8
  %at.a1.16 = getelementptr inbounds half, ptr addrspace(3) %operand.a, i32 656
  %a1.16 = load <4 x half>, ptr addrspace(3) %at.a1.16, align 8
  %at.b0.16 = getelementptr inbounds half, ptr addrspace(3) %operand.b, i32 16
  %b0.16 = load <4 x half>, ptr addrspace(3) %at.b0.16, align 8
  %at.b1.16 = getelementptr inbounds half, ptr addrspace(3) %operand.b, i32 656
  %b1.16 = load <4 x half>, ptr addrspace(3) %at.b1.16, align 8
  %sums00.32 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a0.16, <4 x half> %b0.16, <4 x float> %sums00.16, i32 0, i32 0, i32 0)
  %sums01.32 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a0.16, <4 x half> %b1.16, <4 x float> %sums01.16, i32 0, i32 0, i32 0)
  %sums10.32 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a1.16, <4 x half> %b0.16, <4 x float> %sums10.16, i32 0, i32 0, i32 0)
  %sums11.32 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a1.16, <4 x half> %b1.16, <4 x float> %sums11.16, i32 0, i32 0, i32 0)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %next = add i32 %column, 32
  %goes.on = icmp ult i32 %next, %size
  br i1 %goes.on, label %step, label %done

done:
  %top.wave = add i32 %corner.a, %wave.a
  %top = add i32 %top.wave, %quarter
  %first.wave = add i32 %corner.b, %wave.b
  %first = add i32 %first.wave, %line
  %row0 = add i32 %top, 0
  %out0.0.start = mul i32 %row0, %size
  %out0.0.index = add i32 %out0.0.start, %first
  %out0.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out0.0.index
  %out0.1 = getelementptr inbounds float, ptr addrspace(1) %out0.0, i32 16
  %sum0.0 = extractelement <4 x float> %sums00.32, i32 0
  store float %sum0.0, ptr addrspace(1) %out0.0
  %sum0.1 = extractelement <4 x float> %sums01.32, i32 0
  store float %sum0.1, ptr addrspace(1) %out0.1
  %row1 = add i32 %top, 1
  %out1.0.start = mul i32 %row1, %size
  %out1.0.index = add i32 %out1.0.start, %first
  %out1.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out1.0.index
  %out1.1 = getelementptr inbounds float, ptr addrspace(1) %out1.0, i32 16
  %sum1.0 = extractelement <4 x float> %sums00.32, i32 1
  store float %sum1.0, ptr addrspace(1) %out1.0
  %sum1.1 = extractelement <4 x float> %sums01.32, i32 1
  store float %sum1.1, ptr addrspace(1) %out1.1
  %row2 = add i32 %top, 2
  %out2.0.start = mul i32 %row2, %size
  %out2.0.index = add i32 %out2.0.start, %first
  %out2.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out2.0.index
  %out2.1 = getelementptr inbounds float, ptr addrspace(1) %out2.0, i32 16
  %sum2.0 = extractelement <4 x float> %sums00.32, i32 2
  store float %sum2.0, ptr addrspace(1) %out2.0
  %sum2.1 = extractelement <4 x float> %sums01.32, i32 2
  store float %sum2.1, ptr addrspace(1) %out2.1
  %row3 = add i32 %top, 3
  %out3.0.start = mul i32 %row3, %size
  %out3.0.index = add i32 %out3.0.start, %first
  %out3.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out3.0.index
  %out3.1 = getelementptr inbounds float, ptr addrspace(1) %out3.0, i32 16
  %sum3.0 = extractelement <4 x float> %sums00.32, i32 3
  store float %sum3.0, ptr addrspace(1) %out3.0
  %sum3.1 = extractelement <4 x float> %sums01.32, i32 3
  store float %sum3.1, ptr addrspace(1) %out3.1
  %row16 = add i32 %top, 16
  %out16.0.start = mul i32 %row16, %size
  %out16.0.index = add i32 %out16.0.start, %first
  %out16.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out16.0.index
  %out16.1 = getelementptr inbounds float, ptr addrspace(1) %out16.0, i32 16
  %sum16.0 = extractelement <4 x float> %sums10.32, i32 0
  store float %sum16.0, ptr addrspace(1) %out16.0
  %sum16.1 = extractelement <4 x float> %sums11.32, i32 0
  store float %sum16.1, ptr addrspace(1) %out16.1
  %row17 = add i32 %top, 17
  %out17.0.start = mul i32 %row17, %size
  %out17.0.index = add i32 %out17.0.start, %first
  %out17.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out17.0.index
  %out17.1 = getelementptr inbounds float, ptr addrspace(1) %out17.0, i32 16
  %sum17.0 = extractelement <4 x float> %sums10.32, i32 1
  store float %sum17.0, ptr addrspace(1) %out17.0
  %sum17.1 = extractelement <4 x float> %sums11.32, i32 1
  store float %sum17.1, ptr addrspace(1) %out17.1
  %row18 = add i32 %top, 18
  %out18.0.start = mul i32 %row18, %size
  %out18.0.index = add i32 %out18.0.start, %first
  %out18.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out18.0.index
  %out18.1 = getelementptr inbounds float, ptr addrspace(1) %out18.0, i32 16
  %sum18.0 = extractelement <4 x float> %sums10.32, i32 2
  store float %sum18.0, ptr addrspace(1) %out18.0
  %sum18.1 = extractelement <4 x float> %sums11.32, i32 2
  store float %sum18.1, ptr addrspace(1) %out18.1
  %row19 = add i32 %top, 19
  %out19.0.start = mul i32 %row19, %size
  %out19.0.index = add i32 %out19.0.start, %first
  %out19.0 = getelementptr inbounds float, ptr addrspace(1) %c, i32 %out19.0.index
  %out19.1 = getelementptr inbounds float, ptr addrspace(1) %out19.0, i32 16
  %sum19.0 = extractelement <4 x float> %sums10.32, i32 3
  store float %sum19.0, ptr addrspace(1) %out19.0
  %sum19.1 = extractelement <4 x float> %sums11.32, i32 3
  store float %sum19.1, ptr addrspace(1) %out19.1
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
