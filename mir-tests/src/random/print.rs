//! A program as `.mir` text, with control flow in the form that LLVM's structurizer and IR translator leave.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use gmir::Ty;

use super::program::*;

const SIDE_EFFECTS: &str = "G_INTRINSIC_W_SIDE_EFFECTS";
const INPUT_VGPRS: u32 = 31;
const INPUT_SGPRS: std::ops::Range<u32> = 16..30;
const OUTPUT_VGPRS: u32 = 32;

pub(super) struct Printer<'a> {
    program: &'a Program,
    interlude: &'a [String],
    pub is_kernel: bool,
    /// The copies from argument registers, which belong at the top of the entry block.
    arguments: BTreeMap<String, String>,
    /// Each block's number and lines, in layout order.
    blocks: Vec<(u32, Vec<String>)>,
    next_block: u32,
    next_temporary: usize,
    /// How many words of divergent and of uniform input have been taken.
    inputs_taken: [u32; 2],
    pub output_words: Vec<String>,
    windows: BTreeMap<Space, String>,
}

/// The code of a program, without what brings its arguments and takes its results.
pub(super) struct Body {
    /// For each argument register, the definition of the value that stands for it, as in `%vgpr0:_(s32)`.
    pub arguments: BTreeMap<String, String>,
    blocks: Vec<(u32, Vec<String>)>,
    pub results: Vec<String>,
    has_stack: bool,
}

impl Program {
    /// The lines of `interlude` come after some statements.
    pub(super) fn print(&self, interlude: &[String], is_kernel: bool) -> Body {
        let mut printer = Printer {
            program: self,
            interlude,
            is_kernel,
            arguments: BTreeMap::new(),
            blocks: vec![(0, Vec::new())],
            next_block: 1,
            next_temporary: self.values.len(),
            inputs_taken: [0; 2],
            output_words: Vec::new(),
            windows: BTreeMap::new(),
        };
        printer.open_windows();
        printer.statements(&self.body);
        let results = printer.results();
        let Printer { arguments, blocks, windows, .. } = printer;
        Body { arguments, blocks, results, has_stack: windows.contains_key(&Space::Private) }
    }
}

impl Body {
    pub fn of_lines(lines: Vec<String>) -> Body {
        Body { arguments: BTreeMap::new(), blocks: vec![(0, lines)], results: Vec::new(), has_stack: false }
    }

    /// A whole function, with `header` among its keys and these lines at its start and its end.
    pub fn between(&self, name: &str, header: &str, [first, last]: [&[String]; 2]) -> String {
        let mut text = format!("---\nname: {name}\ntracksRegLiveness: true\n{header}");
        if self.has_stack {
            text += &format!("stack:\n  - {{ id: 0, size: {}, alignment: 16 }}\n", Space::WINDOW_BYTES);
        }
        text += "body: |\n";
        for (number, lines) in &self.blocks {
            text += &format!("  bb.{number}:\n");
            text.extend(first.iter().filter(|_| *number == 0).chain(lines).map(|line| format!("    {line}\n")));
        }
        text.extend(last.iter().map(|line| format!("    {line}\n")));
        text + "...\n"
    }

    /// As a function under the ordinary convention.
    pub fn as_function(&self, name: &str) -> String {
        // Without these, llc cannot spill.
        const HEADER: &str = "machineFunctionInfo:
  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'
  frameOffsetReg: '$sgpr33'
  stackPtrOffsetReg: '$sgpr32'
";
        let registers = Vec::from_iter(self.arguments.keys().map(String::as_str));
        let mut first = Vec::from_iter((!registers.is_empty()).then(|| format!("liveins: {}", registers.join(", "))));
        first.extend(self.arguments.iter().map(|(phys, reg)| format!("{reg} = COPY {phys}")));
        let mut last =
            Vec::from_iter(self.results.iter().enumerate().map(|(index, word)| format!("$vgpr{index} = COPY {word}")));
        let reads = Vec::from_iter((0..self.results.len()).map(|index| format!(" implicit $vgpr{index}")));
        last.push(format!("SI_RETURN{}", reads.join(",")));
        self.between(name, HEADER, [&first, &last])
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(&[], false).as_function(&format!("random_{}", self.seed)))
    }
}

impl Printer<'_> {
    pub fn line(&mut self, line: String) {
        self.blocks.last_mut().expect("the entry block").1.push(line);
    }

    pub fn temporary(&mut self) -> String {
        self.next_temporary += 1;
        format!("%{}", self.next_temporary - 1)
    }

    pub fn emit(&mut self, ty: Ty, text: String) -> String {
        let name = self.temporary();
        self.line(format!("{name}:_({ty}) = {text}"));
        name
    }

    pub fn constant(&mut self, ty: Ty, value: i64) -> String {
        self.emit(ty, format!("G_CONSTANT i{} {value}", ty.bits()))
    }

    fn ty(&self, value: Value) -> Ty {
        self.program.values[value].ty
    }

    fn def(&self, value: Value) -> String {
        format!("{value}:_({})", self.ty(value))
    }

    pub fn mask_ty(&self) -> Ty {
        Ty::scalar(self.program.wave_size)
    }

    fn argument(&mut self, phys: String, ty: Ty) -> String {
        let name = format!("%{}", &phys[1..]);
        self.arguments.insert(phys, format!("{name}:_({ty})"));
        name
    }

    fn statements(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Input(value) => self.input(*value),
                Stmt::Output(value) => self.output(*value),
                Stmt::Pure { results, opcode, args } => {
                    let results = Vec::from_iter(results.iter().map(|&value| self.def(value)));
                    let args = Vec::from_iter(args.iter().map(|arg| match arg {
                        Arg::Value(value) => value.to_string(),
                        Arg::Text(text) => text.clone(),
                    }));
                    self.line(format!("{} = {opcode} {}", results.join(", "), args.join(", ")));
                }
                Stmt::Memory { result, opcode, data, access } => self.memory(*result, opcode, data, access),
                Stmt::If { condition, arms, joins } if self.program.values[*condition].uniform => {
                    self.uniform_if(*condition, arms, joins);
                }
                Stmt::If { condition, arms, joins } => self.divergent_if(*condition, arms, joins),
                Stmt::Loop(inner) => self.repeat(inner),
                Stmt::Tangle(tangle) => tangle.print(self),
            }
            if stmt.results().first().is_some_and(|value| value.index() % 5 == 2) {
                let label = self.blocks.last().map_or(0, |block| block.1.len());
                let own = format!("%i{}_{label}_", self.current());
                self.interlude.iter().for_each(|line| self.line(line.replace("%", &own)));
            }
        }
    }
}

/// Arguments and results.
impl Printer<'_> {
    pub fn input_scalar(&mut self, ty: Ty, uniform: bool) -> String {
        let words = Vec::from_iter((0..ty.bits().div_ceil(32)).map(|_| {
            let taken = self.inputs_taken[usize::from(uniform)];
            self.inputs_taken[usize::from(uniform)] += 1;
            let phys = match uniform {
                true => format!("$sgpr{}", INPUT_SGPRS.start + taken % INPUT_SGPRS.len() as u32),
                false => format!("$vgpr{}", taken % INPUT_VGPRS),
            };
            self.argument(phys, Ty::S32)
        }));
        let whole = Ty::scalar(32 * words.len() as u32);
        let joined = match words.as_slice() {
            [word] => word.clone(),
            _ => self.emit(whole, format!("G_MERGE_VALUES {}", words.join(", "))),
        };
        if whole == ty { joined } else { self.emit(ty, format!("G_TRUNC {joined}")) }
    }

    fn input(&mut self, value: Value) {
        let Facts { ty, uniform } = self.program.values[value];
        let text = if !ty.is_vector() {
            format!("COPY {}", self.input_scalar(ty, uniform))
        } else if ty.element_bits() == 16 && ty.lanes() % 2 == 0 {
            format!("G_BITCAST {}", self.input_scalar(ty.as_scalar(), uniform))
        } else {
            let lanes = Vec::from_iter((0..ty.lanes()).map(|_| self.input_scalar(ty.element(), uniform)));
            format!("G_BUILD_VECTOR {}", lanes.join(", "))
        };
        self.line(format!("{} = {text}", self.def(value)));
    }

    fn unmerge(&mut self, whole: String, part: Ty, count: u32) -> Vec<String> {
        if count == 1 {
            return vec![whole];
        }
        let parts = Vec::from_iter((0..count).map(|_| self.temporary()));
        let defs = Vec::from_iter(parts.iter().map(|name| format!("{name}:_({part})")));
        self.line(format!("{} = G_UNMERGE_VALUES {whole}", defs.join(", ")));
        parts
    }

    fn output(&mut self, value: Value) {
        let ty = self.ty(value);
        let words = ty.element_bits().div_ceil(32);
        for mut lane in self.unmerge(value.to_string(), ty.element(), ty.lanes()) {
            if ty.element_bits() != 32 * words {
                let extension = ["G_ZEXT", "G_SEXT"][value.index() % 2];
                lane = self.emit(Ty::scalar(32 * words), format!("{extension} {lane}"));
            }
            let parts = self.unmerge(lane, Ty::S32, words);
            self.output_words.extend(parts);
        }
    }

    fn results(&mut self) -> Vec<String> {
        let mut words = std::mem::take(&mut self.output_words);
        // What does not fit the result registers is mixed into them, so that it still counts.
        for (index, extra) in words.split_off(words.len().min(OUTPUT_VGPRS as usize)).into_iter().enumerate() {
            let slot = index % words.len();
            words[slot] = self.emit(Ty::S32, format!("G_ADD {}, {extra}", words[slot]));
        }
        words
    }
}

/// Memory.
impl Printer<'_> {
    fn open_windows(&mut self) {
        let spaces = BTreeSet::from_iter(flatten(&self.program.body).into_iter().filter_map(|stmt| match stmt {
            Stmt::Memory { access, .. } => Some(access.space),
            _ => None,
        }));
        for space in spaces {
            let pointer = space.pointer();
            let window = match space {
                Space::Table => self.argument("$sgpr4_sgpr5".into(), pointer),
                Space::Global => self.lane_window("$sgpr6_sgpr7", pointer),
                // Before gfx9, a cast to a flat pointer finds the hidden arguments through $sgpr8_sgpr9.
                Space::Flat => self.lane_window("$sgpr12_sgpr13", pointer),
                Space::Local => self.lane_window("$sgpr10", pointer),
                Space::Private => self.filled_stack_object(),
            };
            self.windows.insert(space, window);
        }
    }

    pub fn lane_window(&mut self, phys: &str, pointer: Ty) -> String {
        let base = self.argument(phys.into(), pointer);
        let all = self.constant(Ty::S32, -1);
        let mut lane = self.constant(Ty::S32, 0);
        for half in &["lo", "hi"][..self.program.wave_size as usize / 32] {
            lane = self.emit(Ty::S32, format!("G_INTRINSIC intrinsic(@llvm.amdgcn.mbcnt.{half}), {all}, {lane}"));
        }
        let stride = self.constant(Ty::S32, Space::WINDOW_BYTES.into());
        let offset = self.emit(Ty::S32, format!("G_MUL {lane}, {stride}"));
        self.add_to_pointer(pointer, &base, offset)
    }

    /// The stack starts undefined, so every word of the object is written before anything can read it.
    fn filled_stack_object(&mut self) -> String {
        let pointer = Space::Private.pointer();
        let object = self.emit(pointer, "G_FRAME_INDEX %stack.0".into());
        let words = Vec::from_iter((0..4).map(|_| self.input_scalar(Ty::S32, false)));
        let filling = self.emit(Ty::V4S32, format!("G_BUILD_VECTOR {}", words.join(", ")));
        for offset in (0..Space::WINDOW_BYTES).step_by(16) {
            let offset = self.constant(Ty::S32, offset.into());
            let address = self.add_to_pointer(pointer, &object, offset);
            self.line(format!("G_STORE {filling}, {address} :: (store (<4 x s32>), addrspace 5)"));
        }
        object
    }

    fn add_to_pointer(&mut self, pointer: Ty, base: &str, word: String) -> String {
        let offset = if pointer.bits() == 32 { word } else { self.emit(Ty::S64, format!("G_ZEXT {word}")) };
        self.emit(pointer, format!("G_PTR_ADD {base}, {offset}"))
    }

    fn memory(&mut self, result: Option<Value>, opcode: &str, data: &[Value], access: &Access) {
        let pointer = access.space.pointer();
        let mut address = self.windows[&access.space].clone();
        let detour = gmir::bits::sign_extend(access.detour as u64, pointer.bits());
        if detour != 0 {
            let away = self.constant(pointer.as_scalar(), detour);
            let away = self.emit(pointer.as_scalar(), format!("G_CONSTANT_FOLD_BARRIER {away}"));
            address = self.emit(pointer, format!("G_PTR_ADD {address}, {away}"));
        }
        if let Some(index) = access.index {
            let mask = self.constant(Ty::S32, 0x30);
            let offset = self.emit(Ty::S32, format!("G_AND {index}, {mask}"));
            address = self.add_to_pointer(pointer, &address, offset);
        }
        if access.offset != 0 || detour != 0 {
            let offset = self.constant(
                pointer.as_scalar(),
                gmir::bits::sign_extend((i64::from(access.offset) - detour) as u64, pointer.bits()),
            );
            address = self.emit(pointer, format!("G_PTR_ADD {address}, {offset}"));
        }
        let values = Vec::from_iter(data.iter().map(Value::to_string)).join(", ");
        let (operands, kind) = match opcode {
            "G_STORE" => (format!("{values}, {address}"), "store"),
            "G_MEMSET" => (format!("{address}, {values}, 0"), "store"),
            "G_ATOMIC_CMPXCHG" => (format!("{address}, {values}"), "load store monotonic monotonic"),
            _ if !data.is_empty() => (format!("{address}, {values}"), "load store monotonic"),
            _ if access.space == Space::Table => (address, "invariant load"),
            _ => (address, "load"),
        };
        let def = result.map_or(String::new(), |value| self.def(value) + " = ");
        let Access { ty, align, space, .. } = *access;
        self.line(format!("{def}{opcode} {operands} :: ({kind} ({ty}), align {align}, addrspace {})", space as u32));
    }
}

/// Control flow.
impl Printer<'_> {
    pub fn new_blocks<const N: usize>(&mut self) -> [u32; N] {
        let first = self.next_block;
        self.next_block += N as u32;
        std::array::from_fn(|index| first + index as u32)
    }

    pub fn current(&self) -> u32 {
        self.blocks.last().expect("the entry block").0
    }

    pub fn begin(&mut self, block: u32) {
        self.blocks.push((block, Vec::new()));
    }

    pub fn prepend(&mut self, block: u32, lines: impl IntoIterator<Item = String>) {
        self.blocks.iter_mut().rfind(|it| it.0 == block).expect("the block has begun").1.splice(0..0, lines);
    }

    /// Ends the current block, and returns its number. Some branches are inverted, as the translator inverts those
    /// that can fall through.
    pub fn branch(&mut self, condition: &str, taken: u32, other: u32) -> u32 {
        if self.next_temporary.is_multiple_of(2) {
            let one = self.emit(Ty::S1, "G_CONSTANT i1 true".into());
            let inverse = self.emit(Ty::S1, format!("G_XOR {condition}, {one}"));
            self.line(format!("G_BRCOND {inverse}, %bb.{other}"));
            self.line(format!("G_BR %bb.{taken}"));
        } else {
            self.line(format!("G_BRCOND {condition}, %bb.{taken}"));
            self.line(format!("G_BR %bb.{other}"));
        }
        self.current()
    }

    /// Prints an arm that starts at `first` and goes on to `next`, and returns its last block.
    fn arm(&mut self, first: u32, body: &[Stmt], next: u32) -> u32 {
        self.begin(first);
        self.statements(body);
        self.line(format!("G_BR %bb.{next}"));
        self.current()
    }

    fn join(&mut self, phi: &Phi, blocks: [u32; 2]) {
        let ([a, b], [from_a, from_b]) = (phi.sources, blocks);
        self.line(format!("{} = G_PHI {a}, %bb.{from_a}, {b}, %bb.{from_b}", self.def(phi.result)));
    }

    fn uniform_if(&mut self, condition: Value, arms: &[Vec<Stmt>; 2], joins: &[Phi]) {
        let [then, otherwise, end] = self.new_blocks();
        let head = self.branch(&condition.to_string(), then, if arms[1].is_empty() { end } else { otherwise });
        let then_end = self.arm(then, &arms[0], end);
        let otherwise_end = if arms[1].is_empty() { head } else { self.arm(otherwise, &arms[1], end) };
        self.begin(end);
        joins.iter().for_each(|phi| self.join(phi, [then_end, otherwise_end]));
    }

    /// Ends the current block with `amdgcn.if` or `amdgcn.else`, and returns its number and the saved mask.
    fn split_lanes(&mut self, intrinsic: &str, operand: &str, taken: u32, other: u32) -> (u32, String) {
        let (enter, saved, mask) = (self.temporary(), self.temporary(), self.mask_ty());
        let call = format!("{SIDE_EFFECTS} intrinsic(@llvm.amdgcn.{intrinsic}), {operand}");
        self.line(format!("{enter}:_(s1), {saved}:_({mask}) = {call}"));
        (self.branch(&enter, taken, other), saved)
    }

    fn rejoin_lanes(&mut self, saved: &str) {
        self.line(format!("{SIDE_EFFECTS} intrinsic(@llvm.amdgcn.end.cf), {saved}"));
    }

    fn divergent_if(&mut self, condition: Value, arms: &[Vec<Stmt>; 2], joins: &[Phi]) {
        let [then, flow, otherwise, end] = self.new_blocks();
        if arms[1].is_empty() {
            let (head, saved) = self.split_lanes("if", &condition.to_string(), then, end);
            let then_end = self.arm(then, &arms[0], end);
            self.begin(end);
            joins.iter().for_each(|phi| self.join(phi, [then_end, head]));
            return self.rejoin_lanes(&saved);
        }
        let undefs = Vec::from_iter(joins.iter().map(|phi| self.emit(self.ty(phi.result), "G_IMPLICIT_DEF".into())));
        let (head, saved) = self.split_lanes("if", &condition.to_string(), then, flow);
        let then_end = self.arm(then, &arms[0], flow);
        self.begin(flow);
        let halfway = Vec::from_iter(joins.iter().zip(undefs).map(|(phi, undef)| {
            self.emit(self.ty(phi.result), format!("G_PHI {}, %bb.{then_end}, {undef}, %bb.{head}", phi.sources[0]))
        }));
        let (_, saved) = self.split_lanes("else", &saved, otherwise, end);
        let last = self.arm(otherwise, &arms[1], end);
        self.begin(end);
        for (phi, first) in joins.iter().zip(halfway) {
            self.line(format!("{} = G_PHI {first}, %bb.{flow}, {}, %bb.{last}", self.def(phi.result), phi.sources[1]));
        }
        self.rejoin_lanes(&saved);
    }

    fn repeat(&mut self, inner: &Loop) {
        let divergent = !self.program.values[inner.exit].uniform;
        let ([header, end], mask) = (self.new_blocks(), self.mask_ty());
        let zero = self.constant(Ty::S32, 0);
        let nobody = divergent.then(|| self.constant(mask, 0));
        self.line(format!("G_BR %bb.{header}"));
        let before = self.current();
        self.begin(header);
        self.statements(&inner.body);

        let (one, limit) = (self.constant(Ty::S32, 1), self.constant(Ty::S32, inner.limit.into()));
        let count = self.emit(Ty::S32, format!("G_ADD {}, {one}", inner.counter));
        let spent = self.emit(Ty::S1, format!("G_ICMP intpred(uge), {count}, {limit}"));
        let mut leave = self.emit(Ty::S1, format!("G_OR {}, {spent}", inner.exit));
        let mut phis = vec![(self.def(inner.counter), zero, count)];
        let mut gone = None;
        if let Some(nobody) = nobody {
            let earlier = self.temporary();
            let now = self.emit(mask, format!("G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), {leave}, {earlier}"));
            leave = self.emit(Ty::S1, format!("{SIDE_EFFECTS} intrinsic(@llvm.amdgcn.loop), {now}"));
            phis.push((format!("{earlier}:_({mask})"), nobody, now.clone()));
            gone = Some(now);
        }
        let latch = self.branch(&leave, end, header);
        for Phi { result, sources: [first, next] } in &inner.carried {
            phis.push((self.def(*result), first.to_string(), next.to_string()));
        }
        let phis =
            phis.iter().map(|(def, first, next)| format!("{def} = G_PHI {first}, %bb.{before}, {next}, %bb.{latch}"));
        self.prepend(header, phis);

        self.begin(end);
        for &(outside, inside) in &inner.escapes {
            self.line(format!("{} = G_PHI {inside}, %bb.{latch}", self.def(outside)));
        }
        if let Some(gone) = gone {
            let saved = self.emit(mask, format!("G_PHI {gone}, %bb.{latch}"));
            self.rejoin_lanes(&saved);
        }
    }
}
