; What caller.ll calls.

@chosen = addrspace(1) global ptr @with_stack

define i32 @with_stack(i32 %x) noinline {
  %array = alloca [4 x i32], addrspace(5)
  %index = and i32 %x, 3
  %place = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store volatile i32 %x, ptr addrspace(5) %place
  %again = load volatile i32, ptr addrspace(5) %place
  %result = add i32 %again, 1
  ret i32 %result
}

define i32 @with_dynamic_stack(i32 %x) noinline {
  %count = add i32 %x, 1
  %array = alloca i32, i32 %count, align 4, addrspace(5)
  %place = getelementptr i32, ptr addrspace(5) %array, i32 %x
  store volatile i32 %x, ptr addrspace(5) %place
  %inner = call i32 @with_stack(i32 %x)
  %again = load volatile i32, ptr addrspace(5) %place
  %result = add i32 %again, %inner
  ret i32 %result
}

define i32 @with_tail_call(i32 %x) noinline {
  %result = tail call i32 @with_stack(i32 %x)
  ret i32 %result
}

define i32 @last_plus(<32 x i32> %many, i32 %y) noinline {
  %last = extractelement <32 x i32> %many, i32 31
  %result = add i32 %last, %y
  ret i32 %result
}

define i32 @with_stack_arguments(<32 x i32> %many, i32 %y) noinline {
  %more = add i32 %y, 5
  %result = tail call i32 @last_plus(<32 x i32> %many, i32 %more)
  ret i32 %result
}

define i32 @factorial(i32 %x) noinline {
entry:
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %done, label %further
further:
  %less = sub i32 %x, 1
  %rest = call i32 @factorial(i32 %less)
  %product = mul i32 %rest, %x
  br label %done
done:
  %result = phi i32 [ 1, %entry ], [ %product, %further ]
  ret i32 %result
}
