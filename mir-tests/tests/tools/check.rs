//! `gmirc check`: what it calls a difference, and that it never agrees to what it has not run.

use crate::{Outcome, assert_ends, assert_has, function, gmirc, scratch_file};

const INPUTS: &str = "%a:_(s32) = COPY $vgpr0\n%b:_(s32) = COPY $vgpr1\n%c:_(s32) = COPY $vgpr2\n";
const POINTER: &str = "%p:_(p1) = COPY $vgpr4_vgpr5\n";

/// Compares the lines with themselves, after `right` has been replaced by `wrong`.
fn check_edit(name: &str, lines: &str, right: &str, wrong: &str) -> Outcome {
    assert_has(lines, right);
    let before = function(&format!("{INPUTS}{lines}")).replace("    bb.", "  bb.");
    let after = scratch_file(&format!("check-{name}.mir"), &before.replace(right, wrong));
    gmirc(&["check", "-mcpu=gfx900", "-", &after], before.as_bytes())
}

#[test]
fn a_difference_shows_the_lane_both_values_and_the_inputs() {
    let outcome = check_edit("shift", "%r:_(s32) = G_LSHR %a, %b\n$vgpr0 = COPY %r", "G_LSHR", "G_ASHR");
    for part in ["$vgpr0 differs in lane ", "before: 0x", "after:  0x", "$vgpr1 = 0x"] {
        assert_has(&outcome.stdout, part);
    }
    assert_eq!(outcome.status, 1);
}

#[test]
fn a_broken_promise_may_give_anything_but_may_not_be_added() {
    let lines = "%r:_(s32) = disjoint G_OR %a, %b\n$vgpr0 = COPY %r";
    assert_ends(check_edit("disjoint", lines, "disjoint G_OR", "G_ADD"), 0, "1 agree");
    assert_ends(check_edit("promise", &lines.replace("disjoint ", ""), "G_OR", "disjoint G_OR"), 1, "1 differ");
}

#[test]
fn a_store_that_is_lost_or_added_is_a_difference() {
    let store = "G_STORE %a, %p :: (store (s32), addrspace 1)";
    let lines = format!("{POINTER}{store}\n$vgpr0 = COPY %b");
    assert_ends(check_edit("lost", &lines, store, "S_NOP 0"), 1, "differs");
    let short = lines.replace("(store (s32)", "(store (s16)");
    assert_ends(check_edit("added", &short, "(store (s16)", "(store (s32)"), 1, "only the second side stores");
}

#[test]
fn inputs_are_steered_to_a_branch_that_chance_would_never_take() {
    let lines = "%key:_(s32) = G_CONSTANT i32 305419896\n%sum:_(s32) = G_ADD %a, %b\n%mixed:_(s32) = G_BSWAP %sum
        %hit:_(s1) = G_ICMP intpred(eq), %mixed, %key\nG_BRCOND %hit, %bb.1\nG_BR %bb.2
        bb.1:\n%rare:_(s32) = G_MUL %c, %c
        bb.2:\n%r:_(s32) = G_PHI %c, %bb.0, %rare, %bb.1\n$vgpr0 = COPY %r";
    assert_ends(check_edit("same", lines, "G_MUL", "G_MUL"), 0, "(100 %)");
    assert_ends(check_edit("rare", lines, "G_MUL", "G_ADD"), 1, "$vgpr0 differs");
}

#[test]
fn floats_may_be_fused_only_where_the_flags_allow_it() {
    let lines = "%product:_(s32) = contract G_FMUL %a, %b\n%r:_(s32) = contract G_FADD %product, %c\n$vgpr0 = COPY %r";
    let (apart, fused) = ("G_FADD %product, %c", "G_FMA %a, %b, %c");
    assert_ends(check_edit("contract", lines, apart, fused), 0, "1 agree");
    assert_ends(check_edit("strict", &lines.replace("contract ", ""), apart, fused), 1, "1 differ");
    assert_ends(check_edit("beyond", lines, apart, "G_FSUB %product, %c"), 1, "1 differ");
}

#[test]
fn a_remainder_is_exact_unless_it_may_be_approximate() {
    let lines = "%r:_(s32) = G_FREM %a, %b\n$vgpr0 = COPY %r";
    assert_ends(check_edit("remainder", lines, "G_FREM", "afn G_FDIV"), 1, "1 differ");
}

#[test]
fn a_function_that_is_never_defined_is_not_compared() {
    let lines = "%p:_(p1) = G_IMPLICIT_DEF\nG_STORE %a, %p :: (store (s32), addrspace 1)";
    assert_ends(check_edit("undefined", lines, "%a, %p", "%b, %p"), 2, "f: not compared");
}

#[test]
fn a_function_that_the_second_file_lacks_is_an_error() {
    let (before, other) = (function("$vgpr0 = COPY $vgpr1"), function("S_ENDPGM 0").replace("name: f", "name: g"));
    let outcome = gmirc(&["check", "-mcpu=gfx900", "-", &scratch_file("check-other.mir", &other)], before.as_bytes());
    assert_ends(outcome, 2, "the second file has no such function");
}

/// The checker helps an exchange to succeed, but must not change what an earlier load has seen.
#[test]
fn a_function_agrees_with_itself_where_an_exchange_overlaps_a_load() {
    let lines = format!(
        "{POINTER}%four:_(s64) = G_CONSTANT i64 4\n%q:_(p1) = G_PTR_ADD %p, %four
        %seen:_(s32) = G_LOAD %q :: (load (s32), addrspace 1)\n%pair:_(s64) = G_MERGE_VALUES %a, %b
        %old:_(s64) = G_ATOMIC_CMPXCHG %p, %pair, %pair :: (load store monotonic monotonic (s64), addrspace 1)
        $vgpr0 = COPY %seen"
    );
    assert_ends(check_edit("exchange", &lines, "G_LOAD", "G_LOAD"), 0, "1 agree");
}

#[test]
fn an_access_at_any_constant_offset_is_compared() {
    let spaces = [(1, "$vgpr4_vgpr5", 64), (0, "$vgpr4_vgpr5", 64), (3, "$vgpr4", 32), (5, "$vgpr4", 32)];
    for (space, register, bits) in spaces {
        for offset in [7, -3, 4095, 65533, 70001, -70000, i32::MAX, i32::MIN] {
            let lines = format!(
                "%p:_(p{space}) = COPY {register}\n%offset:_(s{bits}) = G_CONSTANT i{bits} {offset}
                %q:_(p{space}) = G_PTR_ADD %p, %offset\n%r:_(s32) = G_LOAD %q :: (load (s32), addrspace {space})\n$vgpr0 = COPY %r"
            );
            let report = gmirc(&["check", "-mcpu=gfx900", "-"], function(&lines).as_bytes()).stdout;
            let runs = report.split_once(" values in ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
            assert!(runs > Some(48), "p{space} + {offset}: {report}");
            assert_ends(check_edit("offset", &lines, "G_LOAD %q", "G_LOAD %p"), 1, "1 differ");
        }
    }
}

#[test]
fn an_offset_inside_an_index_is_made_up_for() {
    let lines = format!(
        "{POINTER}%three:_(s32) = G_CONSTANT i32 3\n%scaled:_(s32) = G_SHL %a, %three\n%odd:_(s32) = G_OR %scaled, %three
        %index:_(s64) = G_ZEXT %odd\n%q:_(p1) = G_PTR_ADD %p, %index\nG_STORE %b, %q :: (store (s32), addrspace 1)"
    );
    assert_ends(check_edit("index", &lines, "%b, %q", "%b, %q"), 0, "1 agree");
}

#[test]
fn a_loop_that_fills_memory_without_end_is_given_up() {
    let lines = format!(
        "{POINTER}%size:_(s64) = G_CONSTANT i64 1048576\n%byte:_(s8) = G_TRUNC %a
        bb.1:\n%at:_(p1) = G_PHI %p, %bb.0, %next, %bb.1\nG_MEMSET %at, %byte, %size, 0 :: (store (s8), addrspace 1)
        %next:_(p1) = G_PTR_ADD %at, %size\nG_BR %bb.1"
    );
    let text = function(&format!("{INPUTS}{lines}")).replace("    bb.", "  bb.");
    assert_ends(
        gmirc(&["check", "-mcpu=gfx900", "-"], text.as_bytes()),
        2,
        "touches more memory than the checker follows",
    );
}
