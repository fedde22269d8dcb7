use gmirc::simulate::Launch;

use super::{GPUS, assert_gives, kernel, object};
use crate::{assert_has, gmirc};

#[test]
fn a_callee_gets_its_own_copy_whether_or_not_it_is_inlined() {
    let lines = "%pair = alloca [2 x i32], addrspace(5)
                 store i32 %x, ptr addrspace(5) %pair
                 %twice = call i32 @double(ptr addrspace(5) byval([2 x i32]) %pair)
                 %kept = load i32, ptr addrspace(5) %pair
                 %r = add i32 %twice, %kept";
    for attribute in ["alwaysinline", "noinline"] {
        let callee = format!(
            "define internal i32 @double(ptr addrspace(5) byval([2 x i32]) %p) {attribute} {{
               %a = load i32, ptr addrspace(5) %p
               store i32 1000, ptr addrspace(5) %p
               %odd = trunc i32 %a to i1
               br i1 %odd, label %early, label %late
             early: ret i32 0
             late:
               %b = add i32 %a, %a
               ret i32 %b
             }}"
        );
        assert_gives(lines, &callee, [1, 2], [1, 6]);
    }
}

#[test]
fn a_recursive_function_that_asks_to_be_inlined_is_called() {
    let callee = "define internal i32 @sum(i32 %n) alwaysinline {
                    %done = icmp eq i32 %n, 0
                    br i1 %done, label %end, label %more
                  more:
                    %less = sub i32 %n, 1
                    %rest = call i32 @sum(i32 %less)
                    %all = add i32 %rest, %n
                    ret i32 %all
                  end: ret i32 0
                  }";
    assert_gives("%r = call i32 @sum(i32 %x)", callee, [0, 4], [0, 10]);
}

#[test]
fn variable_arguments_are_read_in_order() {
    let callee = "define internal i32 @mix(i32 %a, ...) {
                    %list = alloca ptr, addrspace(5)
                    call void @llvm.va_start.p5(ptr addrspace(5) %list)
                    %b = va_arg ptr addrspace(5) %list, i64
                    %c = va_arg ptr addrspace(5) %list, i32
                    %upper = lshr i64 %b, 32
                    %d = trunc i64 %upper to i32
                    %e = mul i32 %a, %c
                    %f = add i32 %e, %d
                    ret i32 %f
                  }";
    assert_gives("%r = call i32 (i32, ...) @mix(i32 %x, i64 30064771072, i32 10)", callee, [1, 2], [17, 27]);
}

#[test]
fn a_large_result_and_the_ids_pass_through_two_calls() {
    let callees = "define internal [40 x i32] @inner(i32 %x) noinline {
                     %id = call i32 @llvm.amdgcn.workitem.id.x()
                     %sum = add i32 %id, %x
                     %all = insertvalue [40 x i32] zeroinitializer, i32 %sum, 39
                     ret [40 x i32] %all
                   }
                   define internal i32 @outer(i32 %x) noinline {
                     %all = call [40 x i32] @inner(i32 %x)
                     %last = extractvalue [40 x i32] %all, 39
                     ret i32 %last
                   }
                   define internal i32 @jump(i32 %x) noinline {
                     %y = musttail call i32 @outer(i32 %x)
                     ret i32 %y
                   }";
    assert_gives("%r = call i32 @jump(i32 %x)", callees, [10, 20], [10, 21]);
}

#[test]
fn narrow_arguments_of_a_kernel_are_cut_from_memory_or_from_registers() {
    for way in ["", "inreg"] {
        let program = format!(
            "define amdgpu_kernel void @k(ptr {way} %out, i8 {way} %a, i16 {way} %b, i64 {way} %c, i8 %d) {{
               %all = insertvalue <{{i8, i8, i16, i64}}> poison, i8 %a, 0
               %all1 = insertvalue <{{i8, i8, i16, i64}}> %all, i8 %d, 1
               %all2 = insertvalue <{{i8, i8, i16, i64}}> %all1, i16 %b, 2
               %all3 = insertvalue <{{i8, i8, i16, i64}}> %all2, i64 %c, 3
               store <{{i8, i8, i16, i64}}> %all3, ptr %out, align 4
               ret void
             }}"
        );
        for gpu in GPUS {
            let mut out = [0u32; 3];
            let launch = Launch::new("k", [1; 3], [1; 3]).buffer(&mut out).argument(1u8).argument(0x0302u16);
            launch.argument(5u64 << 32 | 4).argument(9u8).run_object(&object(&[&program], &[], gpu).unwrap()).unwrap();
            assert_eq!(out, [0x0302_0901, 4, 5], "{way} on {gpu}");
        }
    }
}

#[test]
fn a_kernel_asks_for_the_registers_that_it_and_its_callees_read() {
    let callee = "define internal i32 @group() noinline {
                    %y = call i32 @llvm.amdgcn.workgroup.id.y()
                    ret i32 %y
                  }";
    let listing = gmirc(&["-mcpu=gfx900"], (kernel("%r = call i32 @group()") + callee).as_bytes()).stdout;
    for line in ["user_sgpr_dispatch_ptr 0", "workgroup_id_y 1", "workgroup_id_z 0", "system_vgpr_workitem_id 0"] {
        assert_has(&listing, line);
    }
}
