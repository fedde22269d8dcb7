//! A program inside a kernel, which loads its arguments and stores its results, and a launch of that.

use gmir_semantics::check::Rng;
use gmirc::simulate::Launch;

use super::print::Body;
use super::program::Space;
use super::{Gpu, Program};

/// How a program becomes a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    Plain,
    /// The kernel calls it.
    Callee,
    /// With so few scalar and vector registers that nearly all is spilled.
    Starved(u32, u32),
    /// With the fewest registers that allow calls, and calls all through it that destroy what they may.
    Calling,
}

/// The words of input, and those of output, that each lane has.
const WORDS: usize = 32;
const LDS_BYTES: u32 = 64 * Space::WINDOW_BYTES;

const MODULE: &str = "--- |
  define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(4) %table, ptr addrspace(1) %global, ptr %flat, ptr addrspace(3) %local) #0 { ret void }
  define internal void @callee() { ret void }
";

const KERNEL_INFO: &str = "machineFunctionInfo:
  explicitKernArgSize: 44
  maxKernArgAlign: 8
  isEntryFunction: true
  argumentInfo:
";

const INPUTS_WITH_RESOURCE: &str = "    privateSegmentBuffer: { reg: '$sgpr0_sgpr1_sgpr2_sgpr3' }
    kernargSegmentPtr: { reg: '$sgpr4_sgpr5' }
    flatScratchInit: { reg: '$sgpr6_sgpr7' }
    workGroupIDX: { reg: '$sgpr8' }
    privateSegmentWaveByteOffset: { reg: '$sgpr9' }
    workItemIDX: { reg: '$vgpr0' }
";

const INPUTS: &str = "    kernargSegmentPtr: { reg: '$sgpr0_sgpr1' }
    workGroupIDX: { reg: '$sgpr2' }
    workItemIDX: { reg: '$vgpr0' }
";

impl Frame {
    /// A third of the seeds have a small budget. Each GPU meets each frame.
    pub fn of_seed(seed: u64) -> Frame {
        let mut rng = Rng::keyed(&[seed, 1]);
        match seed % 9 {
            0 | 3 => Frame::Starved(rng.between(32, 40), rng.between(12, 20)),
            6 => Frame::Calling,
            1 | 4 | 7 => Frame::Callee,
            _ => Frame::Plain,
        }
    }

    /// The text of a `.mir` file.
    pub fn around(self, program: &Program, gpu: Gpu) -> String {
        let has_resource = !matches!(gpu.name, "gfx942" | "gfx950" | "gfx1100" | "gfx1101" | "gfx1201");
        let (inputs, segment) =
            if has_resource { (INPUTS_WITH_RESOURCE, "$sgpr4_sgpr5") } else { (INPUTS, "$sgpr0_sgpr1") };
        let interlude = if self == Frame::Calling { call(has_resource, &[], 0) } else { Vec::new() };
        let body = program.print(&interlude, self != Frame::Callee);
        let [first, last] = [loads(&body, segment), stores(&body.results)];
        let header = format!("{KERNEL_INFO}{inputs}");
        let (kernel, callee) = if self == Frame::Callee {
            let passed = Vec::from_iter(body.arguments.keys().map(String::as_str).chain(["$sgpr8_sgpr9"]));
            let results = Vec::from_iter((0..body.results.len()).map(|index| format!("%result{index}")));
            let caller = Body::of_lines(call(has_resource, &passed, results.len()));
            (caller.between("kernel", &header, [&first, &stores(&results)]), body.as_function("callee"))
        } else {
            (body.between("kernel", &header, [&first, &last]), destroyer())
        };
        let (sgprs, vgprs) = match self {
            Frame::Starved(sgprs, vgprs) => (sgprs, vgprs),
            Frame::Calling => (48, 48),
            Frame::Plain | Frame::Callee => (0, 0),
        };
        format!(
            "{MODULE}  attributes #0 = {{ \"amdgpu-num-sgpr\"=\"{sgprs}\" \"amdgpu-num-vgpr\"=\"{vgprs}\" }}\n...\n{kernel}{callee}"
        )
    }
}

/// Defines the values that a function would have from its argument registers.
fn loads(body: &Body, segment: &str) -> Vec<String> {
    let mut lines = vec![
        format!("liveins: {segment}, $vgpr0"),
        format!("%segment:_(p4) = COPY {segment}"),
        "%item:_(s32) = COPY $vgpr0".to_owned(),
        format!("%stride:_(s32) = G_CONSTANT i32 {}", 4 * WORDS),
        "%skipped:_(s32) = G_MUL %item, %stride".to_owned(),
        "%wide:_(s64) = G_ZEXT %skipped".to_owned(),
        "%hidden:_(s64) = G_CONSTANT i64 48".to_owned(),
        "%sgpr8_sgpr9:_(p4) = G_PTR_ADD %segment, %hidden".to_owned(),
    ];
    lines.extend(load("%in:_(p1)", "%segment", 0).into_iter().chain(load("%out:_(p1)", "%segment", 8)));
    lines.extend(load("%table:_(p4)", "%segment", 16));
    lines.extend(["%own_in:_(p1) = G_PTR_ADD %in, %wide", "%own_out:_(p1) = G_PTR_ADD %out, %wide"].map(String::from));
    for (register, definition) in &body.arguments {
        let number = register[5..].parse().unwrap_or(0);
        lines.extend(match register.as_str() {
            "$sgpr4_sgpr5" => load(definition, "%segment", 16),
            "$sgpr6_sgpr7" => load(definition, "%segment", 24),
            "$sgpr12_sgpr13" => load(definition, "%segment", 32),
            "$sgpr10" => load(definition, "%segment", 40),
            scalar if scalar.starts_with("$s") => load(definition, "%table", 4 * number),
            _ => load(definition, "%own_in", 4 * number),
        });
    }
    // Shared memory starts undefined.
    if body.arguments.contains_key("$sgpr10") {
        lines.push("%own_local:_(p3) = G_PTR_ADD %sgpr10, %skipped".to_owned());
        lines.push("%filling:_(<32 x s32>) = G_LOAD %own_in :: (load (<32 x s32>), align 16, addrspace 1)".to_owned());
        lines.push("G_STORE %filling, %own_local :: (store (<32 x s32>), align 16, addrspace 3)".to_owned());
    }
    lines
}

fn load(definition: &str, base: &str, offset: usize) -> [String; 3] {
    let (name, ty) = definition.split_once(":_").unwrap_or_default();
    let space = if base == "%own_in" { 1 } else { 4 };
    [
        format!("{name}_offset:_(s64) = G_CONSTANT i64 {offset}"),
        format!("{name}_at:_(p{space}) = G_PTR_ADD {base}, {name}_offset"),
        format!("{definition} = G_LOAD {name}_at :: (invariant load {ty}, addrspace {space})"),
    ]
}

fn stores(words: &[String]) -> Vec<String> {
    let store = |(index, word)| {
        [
            format!("%offset{index}:_(s64) = G_CONSTANT i64 {}", 4 * index),
            format!("%at{index}:_(p1) = G_PTR_ADD %own_out, %offset{index}"),
            format!("G_STORE {word}, %at{index} :: (store (s32), addrspace 1)"),
        ]
    };
    words.iter().enumerate().flat_map(store).chain(["S_ENDPGM 0".to_owned()]).collect()
}

/// Each argument is the value that is named after its register.
fn call(has_resource: bool, arguments: &[&str], results: usize) -> Vec<String> {
    let mut lines =
        vec!["ADJCALLSTACKUP 0, 0, implicit-def $scc".to_owned(), "%callee:_(p0) = G_GLOBAL_VALUE @callee".to_owned()];
    lines.extend(arguments.iter().map(|register| format!("{register} = COPY %{}", &register[1..])));
    let mut implicit = String::from_iter(arguments.iter().map(|register| format!(", implicit {register}")));
    if has_resource {
        lines.push("%resource:_(<4 x s32>) = COPY $private_rsrc_reg".to_owned());
        lines.push("$sgpr0_sgpr1_sgpr2_sgpr3 = COPY %resource".to_owned());
        implicit += ", implicit $sgpr0_sgpr1_sgpr2_sgpr3";
    }
    implicit.extend((0..results).map(|index| format!(", implicit-def $vgpr{index}")));
    lines.push(format!("$sgpr30_sgpr31 = noconvergent G_SI_CALL %callee, @callee, csr_amdgpu{implicit}"));
    lines.extend((0..results).map(|index| format!("%result{index}:_(s32) = COPY $vgpr{index}")));
    lines.push("ADJCALLSTACKDOWN 0, 0, implicit-def $scc".to_owned());
    lines
}

/// A function that writes every register which a caller of that size cannot count on.
fn destroyer() -> String {
    let registers =
        Vec::from_iter((4..30).map(|it| format!("$sgpr{it}")).chain((0..40).map(|it| format!("$vgpr{it}"))));
    let mut lines = vec!["%junk:_(s32) = G_CONSTANT i32 -559038737".to_owned()];
    lines.extend(registers.iter().map(|register| format!("{register} = COPY %junk")));
    lines.push(format!("SI_RETURN implicit {}", registers.join(", implicit ")));
    Body::of_lines(lines).between("callee", "", [&[], &[]])
}

/// The memory of one launch: input, output, the table, and the windows of global and flat accesses.
#[derive(Clone, PartialEq, Eq)]
pub struct Buffers {
    lanes: u32,
    pub words: [Vec<u32>; 5],
}

impl Buffers {
    pub fn random(seed: u64, wave_size: u32) -> Buffers {
        let mut rng = Rng::keyed(&[seed, 2]);
        let lanes = if rng.one_in(16) { wave_size } else { rng.between(3, 9) };
        let mut word = || if rng.one_in(2) { rng.word() as u32 } else { rng.edge_integer(32) as u32 };
        Buffers { lanes, words: [(); 5].map(|()| (0..lanes as usize * WORDS).map(|_| word()).collect()) }
    }

    pub fn launch(&mut self) -> Launch<'_> {
        let launch = Launch::new("kernel", [self.lanes, 1, 1], [self.lanes, 1, 1]);
        self.words.iter_mut().fold(launch, |launch, words| launch.buffer(words)).shared(LDS_BYTES)
    }
}
