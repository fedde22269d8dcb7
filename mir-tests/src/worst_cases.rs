//! Programs of the shapes on which a careless pass takes quadratic time.

use std::fmt::Write;

use gmirc::Target;
use gmirc::build::{Body, ProgramBuilder, Val, Var};

pub const GPU: &str = "gfx950";

pub struct WorstCase {
    /// What `size` counts.
    pub name: &'static str,
    pub size: u32,
    /// The `.mir` text for a size.
    pub text: fn(u32) -> String,
}

pub const ALL: [WorstCase; 16] = [
    WorstCase { name: "instructions in one block", size: 1_000_000, text: one_block },
    WorstCase { name: "blocks in a divergent loop", size: 50_000, text: many_blocks },
    WorstCase { name: "nested divergent loops", size: 200, text: nested_loops },
    WorstCase { name: "nested loops whose tests are read last", size: 20_000, text: nested_tests },
    WorstCase { name: "nested uniform loops", size: 20_000, text: uniform_nest },
    WorstCase { name: "divergent cases that run into each other", size: 10_000, text: falling_cases },
    WorstCase { name: "nested loops that lanes leave all at once", size: 2_000, text: far_breaks },
    WorstCase { name: "exits of a loop, each with its own value", size: 5_000, text: many_exits },
    WorstCase { name: "blocks that jump anywhere", size: 10_000, text: wild_jumps },
    WorstCase { name: "words of a product", size: 2_000, text: wide_product },
    WorstCase { name: "long divisions in one block", size: 5_000, text: long_divisions },
    WorstCase { name: "functions with huge numbers", size: 10_000, text: huge_numbers },
    WorstCase { name: "edges into one phi", size: 10_000, text: wide_phi },
    WorstCase { name: "uses of one value", size: 100_000, text: many_uses },
    WorstCase { name: "gates in a shared network", size: 100_000, text: logic_network },
    WorstCase { name: "small functions", size: 10_000, text: many_functions },
];

fn functions(count: u32, build: impl Fn(Body<'_>) -> Val<'_, u32>) -> String {
    let target = Target::new(GPU).expect("the GPU is known");
    let mut builder = ProgramBuilder::new(&target);
    for number in 0..count {
        builder.function(&format!("f{number}"), &build).expect("the function is well formed");
    }
    builder.finish().expect("the program is well formed").to_string()
}

/// Ten instructions, constants included, of which few can be combined.
fn mix<'b>(a: Val<'b, u32>, b: Val<'b, u32>, round: u32) -> Val<'b, u32> {
    let turned = (a + b) ^ (a >> (round % 31 + 1));
    turned.lt(b).select(turned * a, turned - (b | round))
}

fn mixes(f: Body<'_>, rounds: u32) -> Val<'_, u32> {
    let (a, b) = (f.argument::<u32>("a"), f.argument::<u32>("b"));
    (1..=rounds).fold((a, b), |(a, b), round| (mix(a, b, round), a)).0
}

fn one_block(instructions: u32) -> String {
    functions(1, |f| mixes(f, instructions / 10))
}

pub fn many_functions(count: u32) -> String {
    functions(count, |f| mixes(f, 4))
}

fn many_blocks(blocks: u32) -> String {
    functions(1, |f| {
        let (limit, sum) = (f.argument::<u32>("limit"), f.variable(f.argument::<u32>("start")));
        f.do_while(|| {
            for step in 1..=blocks / 2 {
                f.if_then(sum.get().lt(limit), || sum.set(sum.get() + step));
            }
            sum.get().ne(limit)
        });
        sum.get()
    })
}

fn nested_loops(depth: u32) -> String {
    fn nest<'b>(f: Body<'b>, depth: u32, limit: Val<'b, u32>, sum: Var<'b, u32>) {
        f.do_while(|| {
            let outer = sum.get();
            sum.set(outer + depth);
            if depth > 1 {
                nest(f, depth - 1, limit, sum);
            }
            (sum.get() ^ outer).lt(limit)
        });
    }
    functions(1, |f| {
        let (limit, sum) = (f.argument::<u32>("limit"), f.variable(f.argument::<u32>("start")));
        nest(f, depth, limit, sum);
        sum.get()
    })
}

/// Each loop counts up to the argument in `limit`, and a select after the outermost reads each count and each test.
fn nest(depth: u32, limit: &str) -> String {
    let is_divergent = limit.starts_with("$vgpr");
    let only_divergent = |line: String| if is_divergent { line } else { String::new() };
    let rejoin = |level| {
        only_divergent(format!("    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %left{level}\n"))
    };
    let mut text = format!(
        "---\nname: f\nbody: |\n  bb.0:
    %limit:_(s32) = COPY {limit}
    %sum0:_(s32) = COPY $vgpr1
    %one:_(s32) = G_CONSTANT i32 1
    %none:_(s64) = G_CONSTANT i64 0\n"
    );
    let latch = |level| 2 * depth + 1 - level;
    for level in 1..=depth {
        let (before, latch) = (level - 1, latch(level));
        let start = if level == 1 { "%one".to_owned() } else { format!("%count{before}") };
        text += &format!(
            "  bb.{level}:\n    %count{level}:_(s32) = G_PHI {start}, %bb.{before}, %next{level}, %bb.{latch}\n"
        );
        text += &only_divergent(format!(
            "    %mask{level}:_(s64) = G_PHI %none, %bb.{before}, %left{level}, %bb.{latch}\n"
        ));
    }
    for level in (1..=depth).rev() {
        text += &format!("  bb.{}:\n{}", latch(level), if level < depth { rejoin(level + 1) } else { String::new() });
        text += &format!("    %next{level}:_(s32) = G_ADD %count{level}, %one\n");
        text += &format!("    %done{level}:_(s1) = G_ICMP intpred(ugt), %next{level}, %limit\n");
        text += &only_divergent(format!(
            "    %left{level}:_(s64) = G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), %done{level}, %mask{level}
    %all{level}:_(s1) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.loop), %left{level}\n"
        ));
        let condition = if is_divergent { "all" } else { "done" };
        text += &format!("    G_BRCOND %{condition}{level}, %bb.{}\n    G_BR %bb.{level}\n", latch(level) + 1);
    }
    text += &format!("  bb.{}:\n{}", latch(0), rejoin(1));
    for level in 1..=depth {
        text += &format!("    %term{level}:_(s32) = G_SELECT %done{level}, %next{level}, %sum0\n");
        text += &format!("    %sum{level}:_(s32) = G_ADD %sum{}, %term{level}\n", level - 1);
    }
    text + &format!("    $vgpr0 = COPY %sum{depth}\n    SI_RETURN implicit $vgpr0\n")
}

pub fn nested_tests(depth: u32) -> String {
    nest(depth, "$vgpr0")
}

fn uniform_nest(depth: u32) -> String {
    nest(depth, "$sgpr4")
}

/// A kernel that applies an operation to its two buffers so many times, and leaves the result in the first.
pub fn wide_operation(opcode: &str, bits: u32, count: u32) -> String {
    let steps = (0..count).map(|step| format!("    %x{}:_(s{bits}) = {opcode} %x{step}, %y\n", step + 1));
    format!(
        "--- |
  define amdgpu_kernel void @f(ptr addrspace(1) %x, ptr addrspace(1) %y) {{ ret void }}
...
---
name: f
machineFunctionInfo:
  argumentInfo:
    kernargSegmentPtr: {{ reg: '$sgpr4_sgpr5' }}
body: |
  bb.0:
    %arguments:_(p4) = G_INTRINSIC intrinsic(@llvm.amdgcn.kernarg.segment.ptr)
    %both:_(<2 x p1>) = G_LOAD %arguments :: (load (<2 x p1>), addrspace 4)
    %p:_(p1), %q:_(p1) = G_UNMERGE_VALUES %both
    %x0:_(s{bits}) = G_LOAD %p :: (volatile load (s{bits}), align 4, addrspace 1)
    %y:_(s{bits}) = G_LOAD %q :: (volatile load (s{bits}), align 4, addrspace 1)
{}    G_STORE %x{count}, %p :: (store (s{bits}), align 4, addrspace 1)
    S_ENDPGM 0\n",
        String::from_iter(steps)
    )
}

fn wide_product(words: u32) -> String {
    wide_operation("G_MUL", 32 * words, 1)
}

fn long_divisions(count: u32) -> String {
    wide_operation("G_UDIV", 128, count)
}

fn huge_numbers(count: u32) -> String {
    let code = "%1048000:_(s32) = COPY $vgpr0\n    %1:_(s32) = G_CTPOP %1048000\n    $vgpr0 = COPY %1";
    (0..count).map(|number| format!("---\nname: f{number}\nbody: |\n  bb.1048000:\n    {code}\n")).collect()
}

/// A switch, as LLVM leaves it: a chain of tests, each with an edge to the join.
fn wide_phi(edges: u32) -> String {
    let mut text = "---\nname: f\nbody: |\n  bb.0:\n    liveins: $sgpr4, $vgpr0\n".to_owned();
    text += "    %0:_(s32) = COPY $sgpr4\n    %1:_(s32) = COPY $vgpr0\n";
    let (join, mut values, mut truths) = (edges + 1, Vec::new(), Vec::new());
    for case in 1..=edges {
        let [label, is_case, value, truth] = [0, 1, 2, 3].map(|nth| 4 * case + nth);
        let _ = write!(
            text,
            "  bb.{case}:
    %{label}:_(s32) = G_CONSTANT i32 {case}
    %{is_case}:_(s1) = G_ICMP intpred(eq), %0, %{label}
    %{value}:_(s32) = G_ADD %1, %{label}
    %{truth}:_(s1) = G_ICMP intpred(ult), %1, %{label}
    G_BRCOND %{is_case}, %bb.{join}\n"
        );
        values.push(format!("%{value}, %bb.{case}"));
        truths.push(format!("%{truth}, %bb.{case}"));
    }
    let (values, truths, chosen) = (values.join(", "), truths.join(", "), 4 * join);
    let _ = write!(
        text,
        "  bb.{join}:
    %2:_(s32) = G_PHI {values}
    %3:_(s1) = G_PHI {truths}
    %{chosen}:_(s32) = G_SELECT %3, %2, %1
    $vgpr0 = COPY %{chosen}
    SI_RETURN implicit $vgpr0\n"
    );
    text
}

/// A function without marks, from the one or two successors of each block. The last has none. Each block adds to a
/// sum, and branches on that.
fn graph(count: u32, successors: impl Fn(u32) -> Vec<u32>) -> String {
    let mut incoming = vec![Vec::new(); count as usize];
    for block in 0..count - 1 {
        successors(block)
            .into_iter()
            .for_each(|next| incoming[next as usize].push(format!("%sum{block}, %bb.{block}")));
    }
    let mut text = "---\nname: f\nbody: |\n".to_owned();
    for (block, incoming) in (0..).zip(incoming) {
        let start = if block == 0 { "COPY $vgpr0".to_owned() } else { format!("G_PHI {}", incoming.join(", ")) };
        text += &format!("  bb.{block}:\n    %start{block}:_(s32) = {start}\n");
        text += if block == 0 { "    %limit:_(s32) = COPY $vgpr1\n" } else { "" };
        text += &format!("    %sum{block}:_(s32) = G_MUL %start{block}, %limit\n");
        text += &match (block < count - 1).then(|| successors(block)).as_deref() {
            Some([taken, other]) => format!(
                "    %test{block}:_(s1) = G_ICMP intpred(slt), %sum{block}, %limit
    G_BRCOND %test{block}, %bb.{taken}\n    G_BR %bb.{other}\n"
            ),
            Some(only) => format!("    G_BR %bb.{}\n", only[0]),
            None => format!("    $vgpr0 = COPY %sum{block}\n    SI_RETURN implicit $vgpr0\n"),
        };
    }
    text
}

/// The tree of compares is a heap, whose leaves are the cases.
fn falling_cases(cases: u32) -> String {
    graph(2 * cases - 1, |block| if block < cases - 1 { vec![2 * block + 1, 2 * block + 2] } else { vec![block + 1] })
}

fn far_breaks(depth: u32) -> String {
    let last = 2 * depth + 1;
    graph(last + 1, |block| match block {
        0 => vec![1],
        header if header <= depth => vec![last, header + 1],
        latch => vec![last - latch, latch + 1],
    })
}

fn many_exits(exits: u32) -> String {
    graph(2 * exits + 2, |block| match block {
        0 => vec![1],
        test if test <= exits => vec![test + exits, test % exits + 1],
        _ => vec![2 * exits + 1],
    })
}

fn wild_jumps(blocks: u32) -> String {
    let far = |block: u32| 1 + (block.wrapping_mul(0x9e37_79b9) >> 8) % (blocks - 1);
    graph(blocks, |block| if far(block) == block + 1 { vec![block + 1] } else { vec![far(block), block + 1] })
}

fn many_uses(uses: u32) -> String {
    functions(1, |f| {
        let (start, shared) = (f.argument::<u32>("start"), f.argument::<u32>("shared") & 0xffff);
        (0..uses / 2).fold(start, |sum, _| (sum * shared) ^ shared)
    })
}

/// Every gate has two users, so the number of paths doubles with each.
fn logic_network(gates: u32) -> String {
    functions(1, |f| {
        let mut wires = ["a", "b", "c", "d", "e"].map(|name| f.argument::<u32>(name));
        for gate in 0..gates {
            let (newest, oldest) = (wires[4], wires[0]);
            wires.rotate_left(1);
            wires[4] = match gate % 3 {
                0 => newest & oldest,
                1 => newest ^ oldest,
                _ => newest | oldest,
            };
        }
        wires.into_iter().reduce(|sum, wire| sum + wire).expect("there are five")
    })
}
