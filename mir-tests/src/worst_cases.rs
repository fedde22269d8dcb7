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

pub const ALL: [WorstCase; 7] = [
    WorstCase { name: "instructions in one block", size: 1_000_000, text: one_block },
    WorstCase { name: "blocks in a divergent loop", size: 50_000, text: many_blocks },
    WorstCase { name: "nested divergent loops", size: 200, text: nested_loops },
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
