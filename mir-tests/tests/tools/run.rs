//! `gmirc run`: the same answers before and after compiling, and errors that name the instruction.

use pretty_assertions::assert_eq;

use crate::{Outcome, assert_has, function, gmirc, scratch_file};

/// Reverses a buffer of 128 words through LDS, so that each wave reads what another has written.
const REVERSE: &str = "--- |
  define amdgpu_kernel void @reverse(ptr addrspace(1) %words, ptr addrspace(3) %shared) { ret void }
...
---
name: reverse
machineFunctionInfo:
  argumentInfo:
    kernargSegmentPtr: { reg: '$sgpr4_sgpr5' }
    workItemIDX: { reg: '$vgpr0', mask: 1023 }
body: |
  bb.0:
    %arguments:_(p4) = G_INTRINSIC intrinsic(@llvm.amdgcn.kernarg.segment.ptr)
    %words:_(p1) = G_LOAD %arguments :: (load (p1), addrspace 4)
    %eight:_(s64) = G_CONSTANT i64 8
    %second:_(p4) = G_PTR_ADD %arguments, %eight
    %shared:_(p3) = G_LOAD %second :: (load (p3), addrspace 4)
    %id:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem.id.x)
    %two:_(s32) = G_CONSTANT i32 2
    %own:_(s32) = G_SHL %id, %two
    %last:_(s32) = G_CONSTANT i32 508
    %mirrored:_(s32) = G_SUB %last, %own
    %offset:_(s64) = G_ZEXT %own
    %place:_(p1) = G_PTR_ADD %words, %offset
    %to:_(p3) = G_PTR_ADD %shared, %own
    %from:_(p3) = G_PTR_ADD %shared, %mirrored
    %old:_(s32) = G_LOAD %place :: (load (s32), addrspace 1)
    G_STORE %old, %to :: (store (s32), addrspace 3)
    G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.s.barrier)
    %new:_(s32) = G_LOAD %from :: (load (s32), addrspace 3)
    G_STORE %new, %place :: (store (s32), addrspace 1)
    S_ENDPGM 0
";

fn run(gpu: &str, text: &str, arguments: &[&str]) -> Outcome {
    gmirc(&[&["run", "-mtriple=amdgcn-amd-amdhsa", "-mcpu", gpu, "-"], arguments].concat(), text.as_bytes())
}

fn list(numbers: impl Iterator<Item = u32>) -> String {
    format!("[{}]", Vec::from_iter(numbers.map(|number| number.to_string())).join(", "))
}

#[track_caller]
fn assert_fails(outcome: Outcome, parts: &[&str]) {
    assert_ne!(outcome.status, 0, "{}", outcome.stdout);
    parts.iter().for_each(|part| assert_has(&outcome.stderr, part));
}

#[test]
fn waves_meet_at_a_barrier_at_every_stage() {
    for gpu in ["gfx803", "gfx950", "gfx1101"] {
        for last in ["legalizer", "amdgpu-regbanklegalize", "instruction-select"] {
            let flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu", gpu, "-stop-after", last, "-o", "-"];
            for text in [REVERSE, &gmirc(&flags, REVERSE.as_bytes()).stdout] {
                let outcome = run(gpu, text, &[&list(0..128), "local:512"]);
                assert_eq!(outcome.stdout, format!("argument 0 = {}\n", list((0..128).rev())), "{}", outcome.stderr);
            }
        }
    }
}

/// The pointer is then a plain number: the address at which such LDS starts.
#[test]
fn a_launch_adds_as_much_lds_as_it_is_told() {
    let launch = |bytes| run("gfx950", REVERSE, &["[7;128]", "0", "--dynamic-lds", bytes]);
    assert_eq!(launch("512").stderr, "");
    assert_fails(launch("508"), &["stores 4 bytes out of bounds"]);
}

#[test]
fn undefined_bits_in_a_buffer_name_the_store() {
    let outcome = run("gfx950", REVERSE, &["[7;64]", "local:512"]);
    assert_fails(outcome, &["undefined bits are stored to byte 0 of argument 0", "G_STORE %new"]);
}

#[test]
fn without_the_barrier_the_waves_race() {
    let outcome = run("gfx950", &REVERSE.replace("s.barrier", "wave.barrier"), &["[7;128]", "local:512"]);
    assert_fails(outcome, &["a race at shared address 0x100: wave 1 stores and wave 0 loads", "G_STORE %old"]);
}

/// Each wave stores to one word between two exchanges, as it would under a lock.
#[test]
fn a_release_and_an_acquire_order_two_waves() {
    let with_lock = |ordering: &str| {
        let exchange = format!("_(s32) = G_ATOMICRMW_XCHG %lock, %two :: (load store {ordering} (s32), addrspace 3)");
        let start = &REVERSE[..REVERSE.find("G_STORE %old").unwrap()];
        let text = format!(
            "{start}%lock:_(p3) = G_PTR_ADD %shared, %last
    %taken:{exchange}
    G_STORE %id, %shared :: (store (s32), addrspace 3)
    %given:{exchange}
    S_ENDPGM 0\n"
        );
        run("gfx950", &text, &["[7;128]", "local:512"])
    };
    assert_eq!(with_lock("acq_rel").stderr, "");
    assert_fails(with_lock("monotonic"), &["wave 1 stores and wave 0 stores another value"]);
}

#[test]
fn a_store_past_one_local_argument_does_not_land_in_the_next() {
    let text = REVERSE.replace("%shared) {", "%shared, ptr addrspace(3) %next) {");
    assert_fails(run("gfx950", &text, &["[7;128]", "local:256", "local:256"]), &["stores 4 bytes out of bounds"]);
}

#[test]
fn variables_take_room_only_for_what_is_not_zero() {
    let variable = |number| {
        format!(
            "  @v{number} = addrspace(1) global {{ [60000000 x i32], i32 }} {{ [60000000 x i32] zeroinitializer, i32 {number} }}\n"
        )
    };
    let code = function(
        "%start:_(p1) = G_GLOBAL_VALUE @v777\n%offset:_(s64) = G_CONSTANT i64 239999996\n%p:_(p1) = G_PTR_ADD %start, %offset
        %pair:_(s64) = G_LOAD %p :: (load (s64), align 4, addrspace 1)\n$vgpr0_vgpr1 = COPY %pair",
    );
    let text =
        format!("--- |\n{}  define void @f() {{ ret void }}\n...\n{code}", String::from_iter((0..1000).map(variable)));
    let outcome = run("gfx900", &text, &["--print=u32"]);
    assert_eq!(outcome.stdout, "$vgpr0 = 0\n$vgpr1 = 777\n", "{}", outcome.stderr);
}

#[test]
fn registers_past_the_limit_are_refused() {
    let values = String::from_iter((0..2000).map(|number| format!("%{number}:_(s64000) = G_IMPLICIT_DEF\n")));
    assert_fails(run("gfx900", &function(&values), &["--grid=64"]), &["the registers of a group would take more"]);
}

#[test]
fn buffers_past_the_limit_are_refused() {
    assert_fails(run("gfx950", REVERSE, &["u8:[0;16777216]"; 5]), &["argument 4: the buffers have more than"]);
}

#[test]
fn an_access_out_of_bounds_names_the_instruction() {
    assert_fails(run("gfx950", REVERSE, &["[7;128]", "local:64"]), &["lane 16 stores 4 bytes out of bounds", "%to"]);
}

#[test]
fn an_endless_loop_ends_at_the_step_limit() {
    assert_fails(run("gfx950", &function("G_BR %bb.0"), &["--step-limit", "100"]), &["limit of steps", "G_BR"]);
}

#[test]
fn a_function_takes_a_number_for_each_lane_and_strict_runs_keep_promises() {
    let text =
        function("%a:_(s32) = COPY $vgpr0\n%b:_(s32) = COPY $sgpr4\n%r:_(s32) = nuw G_ADD %a, %b\n$vgpr0 = COPY %r");
    assert_eq!(run("gfx900", &text, &["1,-1", "sgpr4=7"]).stdout, "$vgpr0 = 8, 6\n");
    assert_eq!(run("gfx900", &text, &["1,-1", "sgpr4=7", "--strict"]).stdout, "$vgpr0 = 8, 0x????????\n");
    assert_fails(run("gfx900", &text, &["1", "sgpr4=7,8"]), &["argument 1: a scalar register has one value"]);
}

#[test]
fn each_launch_of_a_file_gets_its_buffers_or_its_error() {
    let launch = |kernel: &str| {
        let words = "01000000".to_owned() + &"00".repeat(508);
        let arguments = format!(r#"[{{"buffer": "{words}"}}, {{"local": 512}}]"#);
        format!(r#"{{"kernel": "{kernel}", "grid": [128], "group": [128], "args": {arguments}}}"#)
    };
    let file = scratch_file("launches.json", &format!("\u{feff}[{},\r\n{}]", launch("reverse"), launch("other")));
    let (reversed, error) = ("00".repeat(508) + "01000000", "the file has no function 'other'");
    let expected = format!("[{{\"buffers\":[\"{reversed}\",null]}},\n {{\"error\":\"{error}\"}}]\n");
    assert_eq!(run("gfx950", REVERSE, &["--launch", &file]).stdout, expected);
}

#[test]
fn a_sum_takes_no_carry_from_the_select_that_it_is_paired_with() {
    let pair = "$vcc_lo = S_MOV_B32 -1\n$vgpr2, $vgpr3 = V_DUAL_CNDMASK_B32_e32_X_ADD_U32_e32_gfx11 0, $vgpr0, 5, $vgpr1, \
                implicit $vcc_lo, implicit $exec\nS_ENDPGM 0, implicit $vgpr2, implicit $vgpr3";
    let path = scratch_file("paired-select.mir", &function(pair));
    let outcome = gmirc(&["run", "-mcpu=gfx1100", &path, "7", "10"], b"");
    assert_eq!(outcome.stdout, "$vgpr2 = 7\n$vgpr3 = 15\n", "{}", outcome.stderr);
}
