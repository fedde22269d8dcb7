//! Tail calls that only some lanes make. The checker cannot hold them against the calls that they become.

use crate::{assert_has, gmirc};

const TARGET: [&str; 2] = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx950"];

fn jump(argument: &str) -> String {
    format!("$vgpr0 = COPY {argument}\n    SI_TCRETURN %square, @square, 0, csr_amdgpu, implicit $vgpr0")
}

/// The lanes whose first argument is the less return its square, and the others end as `otherwise` says.
fn program(header: &str, otherwise: &str) -> String {
    format!(
        "--- |
  define i32 @square(i32 %x) {{ ret i32 0 }}
  define i32 @f(i32 %x, i32 %y) {{ ret i32 0 }}
...
---
name: square
body: |
  bb.0:
    liveins: $vgpr0
    %x:_(s32) = COPY $vgpr0
    %square:_(s32) = G_MUL %x, %x
    $vgpr0 = COPY %square
    SI_RETURN implicit $vgpr0
---
name: f
{header}body: |
  bb.0:
    liveins: $vgpr0, $vgpr1
    %x:_(s32) = COPY $vgpr0
    %y:_(s32) = COPY $vgpr1
    %square:ccr_sgpr_64(p0) = G_GLOBAL_VALUE @square
    %is_less:_(s1) = G_ICMP intpred(slt), %x, %y
    G_BRCOND %is_less, %bb.1
    G_BR %bb.2
  bb.1:
    {}
  bb.2:
    {otherwise}\n",
        jump("%x")
    )
}

#[test]
fn each_lane_gets_the_result_of_its_own_way() {
    let plain = "$vgpr0 = COPY %y\n    SI_RETURN implicit $vgpr0".to_owned();
    for (otherwise, expected) in [(plain, "$vgpr0 = 1, 4, 9, 4\n"), (jump("%y"), "$vgpr0 = 1, 16, 9, 16\n")] {
        let compiled = gmirc(&[TARGET[0], TARGET[1], "-verify-machineinstrs"], program("", &otherwise).as_bytes());
        assert_eq!(compiled.status, 0, "{}", compiled.stderr);
        let run =
            gmirc(&["run", TARGET[0], TARGET[1], "--function=f", "-", "1,5,3,9", "4"], compiled.stdout.as_bytes());
        assert!(run.stdout.starts_with(expected), "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn arguments_on_the_stack_are_refused() {
    let text = program("fixedStack:\n  - { id: 0, offset: 0, size: 4, alignment: 4 }\n", &jump("%y"));
    assert_has(&gmirc(&TARGET, text.as_bytes()).stderr, "arguments on the stack prevent an ordinary call");
}
