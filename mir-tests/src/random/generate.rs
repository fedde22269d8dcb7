//! The frame of a random program: its types, the values in scope, and its control flow.

use gmir::Ty;
use gmir_semantics::check::Rng;
use index_vec::IndexVec;

use super::program::*;
use super::recipes::{RECIPES, Recipe};
use super::shrink::without_dead_code;

const MAX_DEPTH: u32 = 3;

pub(super) struct Generator {
    pub rng: Rng,
    pub wave_size: u32,
    values: IndexVec<Value, Facts>,
    /// The values that dominate the next statement, oldest first.
    scope: Vec<Value>,
    used: IndexVec<Value, bool>,
    body: Vec<Stmt>,
    /// A program keeps to a few types and recipes, so that its instructions meet and form patterns.
    palette: Vec<Ty>,
    recipes: Vec<Recipe>,
    /// Of four inputs, how many are uniform.
    uniform_share: u32,
    has_control_flow: bool,
}

impl Program {
    /// The program that `seed` names. It is defined for all inputs.
    pub fn generate(seed: u64, wave_size: u32) -> Program {
        let mut rng = Rng::keyed(&[seed]);
        let mut generator = Generator {
            wave_size,
            values: IndexVec::new(),
            scope: Vec::new(),
            used: IndexVec::new(),
            body: Vec::new(),
            palette: (0..rng.between(1, 3)).map(|_| random_type(&mut rng)).collect(),
            recipes: (0..rng.between(2, 7)).map(|_| rng.pick(RECIPES)).collect(),
            uniform_share: rng.below(5),
            has_control_flow: rng.one_in(3),
            rng,
        };
        let steps = generator.rng.between(2, 14);
        generator.steps(steps, 0);
        for value in generator.unused_since(0) {
            generator.body.push(Stmt::Output(value));
        }
        let last = generator.operand(generator.palette[0]);
        generator.body.push(Stmt::Output(last));
        Program { seed, wave_size, values: generator.values, body: without_dead_code(generator.body) }
    }
}

fn random_type(rng: &mut Rng) -> Ty {
    let element = Ty::scalar(match rng.below(20) {
        0..=6 => 32,
        7..=9 => 64,
        10..=12 => 16,
        13 => 8,
        14 => 1,
        15 => rng.pick(&[24, 48, 96, 128]),
        16..=18 => rng.between(2, 70),
        _ if rng.one_in(8) => rng.pick(&[256, 333, 512, 1024]),
        _ => rng.between(65, 200),
    });
    match rng.below(12) {
        _ if element.bits() > 128 => element,
        0 | 1 => element.with_lanes(rng.between(2, 4)),
        2 if element.bits() <= 32 => element.with_lanes(rng.pick(&[2, 4, 5, 7, 8, 16])),
        _ => element,
    }
}

/// Values.
impl Generator {
    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.values[value].uniform
    }

    /// A type of the palette, now and then another.
    pub fn some_type(&mut self) -> Ty {
        if self.rng.one_in(12) { random_type(&mut self.rng) } else { self.rng.pick(&self.palette) }
    }

    /// A type of the palette, with one of these element widths in place of any other.
    pub fn some_type_of(&mut self, widths: &[u32]) -> Ty {
        let ty = self.some_type();
        if widths.contains(&ty.element_bits()) { ty } else { ty.with_element(Ty::scalar(self.rng.pick(widths))) }
    }

    pub fn new_value(&mut self, ty: Ty, uniform: bool) -> Value {
        self.used.push(false);
        let value = self.values.push(Facts { ty, uniform });
        self.scope.push(value);
        value
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.body.push(stmt);
    }

    pub fn emit_many(&mut self, types: &[Ty], opcode: &str, args: Vec<Arg>) -> Vec<Value> {
        let mut uniform = true;
        for value in args.iter().filter_map(Arg::value) {
            uniform &= self.is_uniform(value);
            self.used[value] = true;
        }
        let results = Vec::from_iter(types.iter().map(|&ty| self.new_value(ty, uniform)));
        self.push(Stmt::Pure { results: results.clone(), opcode: opcode.into(), args });
        results
    }

    pub fn emit(&mut self, ty: Ty, opcode: &str, args: Vec<Arg>) -> Value {
        self.emit_many(&[ty], opcode, args)[0]
    }

    /// An instruction whose result has the type of its first input.
    pub fn op(&mut self, opcode: &str, inputs: &[Value]) -> Value {
        self.op_to(self.ty(inputs[0]), opcode, inputs)
    }

    pub fn op_to(&mut self, ty: Ty, opcode: &str, inputs: &[Value]) -> Value {
        self.emit(ty, opcode, inputs.iter().map(|&value| value.into()).collect())
    }

    /// A value whose lanes `lane` makes: one for all of them, or one each.
    pub fn by_lanes(&mut self, ty: Ty, splat: bool, mut lane: impl FnMut(&mut Generator) -> Value) -> Value {
        let first = lane(self);
        if !ty.is_vector() {
            return first;
        }
        let lanes = Vec::from_iter((0..ty.lanes()).map(|index| if splat || index == 0 { first } else { lane(self) }));
        self.op_to(ty, "G_BUILD_VECTOR", &lanes)
    }

    /// A constant: `value` cut or sign-extended to the width of a lane.
    pub fn constant(&mut self, ty: Ty, value: i128) -> Value {
        let width = ty.element_bits();
        let spare = 128u32.saturating_sub(width);
        let text = match value << spare >> spare {
            value if width == 1 => format!("i1 {}", value != 0),
            value => format!("i{width} {value}"),
        };
        let constant = self.by_lanes(ty, true, |this| this.emit(ty.element(), "G_CONSTANT", vec![text.clone().into()]));
        self.used[constant] = true;
        constant
    }

    /// A constant whose lanes `choose` picks.
    pub fn constants(&mut self, ty: Ty, mut choose: impl FnMut(&mut Rng) -> i128) -> Value {
        let splat = !self.rng.one_in(3);
        self.by_lanes(ty, splat, |this| {
            let value = choose(&mut this.rng);
            this.constant(ty.element(), value)
        })
    }

    pub fn random_constant(&mut self, ty: Ty) -> Value {
        let width = ty.element_bits();
        self.constants(ty, |rng| match rng.below(6) {
            0 => i128::from(rng.word()) << 64 | i128::from(rng.word()),
            1 => i128::from(rng.edge_integer(width)) << rng.pick(&[0, 32, 64]),
            2 => (rng.edge_integer(width) as i64).into(),
            _ => rng.edge_integer(width).into(),
        })
    }

    pub fn input(&mut self, ty: Ty) -> Value {
        let uniform = self.rng.below(4) < self.uniform_share;
        let value = self.new_value(ty, uniform);
        self.push(Stmt::Input(value));
        value
    }

    /// A value of this type that is not known to be constant. Recent values are likelier, so chains form and share.
    pub fn variable(&mut self, ty: Ty) -> Value {
        let fitting = Vec::from_iter(self.scope.iter().rev().copied().filter(|&value| self.ty(value) == ty).take(6));
        let fresh = fitting.iter().copied().find(|&value| !self.used[value]);
        let value = match fresh {
            Some(value) if !self.rng.one_in(3) => value,
            _ if self.rng.below(fitting.len() as u32 + 2) >= 2 => self.rng.pick(&fitting),
            _ => self.converted_or_input(ty),
        };
        self.used[value] = true;
        value
    }

    fn converted_or_input(&mut self, ty: Ty) -> Value {
        let convertible = |value: &Value| self.ty(*value).lanes() == ty.lanes() && !self.used[*value];
        match self.scope.iter().rev().copied().find(convertible) {
            Some(value) if self.rng.one_in(2) => self.resize(value, ty),
            _ => self.input(ty),
        }
    }

    pub fn operand(&mut self, ty: Ty) -> Value {
        if self.rng.one_in(5) { self.random_constant(ty) } else { self.variable(ty) }
    }

    pub fn resize(&mut self, value: Value, ty: Ty) -> Value {
        let opcode = match self.ty(value).element_bits().cmp(&ty.element_bits()) {
            std::cmp::Ordering::Less => self.rng.pick(&["G_ZEXT", "G_SEXT"]),
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => "G_TRUNC",
        };
        self.op_to(ty, opcode, &[value])
    }

    /// Makes values that no other recipe may use, such as pointers and values with undefined bits.
    pub fn hidden<T>(&mut self, make: impl FnOnce(&mut Generator) -> T) -> T {
        let visible = self.scope.len();
        let result = make(self);
        self.scope.truncate(visible);
        result
    }

    /// The values from this place in the scope on that nothing reads yet.
    fn unused_since(&self, start: usize) -> Vec<Value> {
        self.scope[start..].iter().copied().filter(|&value| !self.used[value]).collect()
    }
}

/// Control flow.
impl Generator {
    fn steps(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            match self.rng.below(8) {
                0 if self.has_control_flow && depth < MAX_DEPTH => self.branch(depth + 1),
                1 if self.has_control_flow && depth < MAX_DEPTH => self.repeat(depth + 1),
                _ => self.rng.pick(&self.recipes)(self),
            }
        }
    }

    /// Collects the statements that `fill` makes, in a scope of their own.
    fn nested<T>(&mut self, fill: impl FnOnce(&mut Generator) -> T) -> (Vec<Stmt>, T) {
        let (outer, visible) = (std::mem::take(&mut self.body), self.scope.len());
        let result = fill(self);
        self.scope.truncate(visible);
        (std::mem::replace(&mut self.body, outer), result)
    }

    fn phi_types(&mut self) -> Vec<Ty> {
        (0..self.rng.between(1, 3)).map(|_| if self.rng.one_in(4) { Ty::S1 } else { self.some_type() }).collect()
    }

    fn operands(&mut self, types: &[Ty]) -> Vec<Value> {
        types.iter().map(|&ty| self.operand(ty)).collect()
    }

    fn branch(&mut self, depth: u32) {
        let condition = self.condition(1);
        self.used[condition] = true;
        let types = self.phi_types();
        let arm = |this: &mut Generator| {
            this.nested(|this| {
                let count = this.rng.below(4);
                this.steps(count, depth);
                this.operands(&types)
            })
        };
        let (otherwise, second) = if self.rng.one_in(2) { (Vec::new(), self.operands(&types)) } else { arm(self) };
        let (then, first) = arm(self);
        let joins = Vec::from_iter(std::iter::zip(first, second).map(|(a, b)| {
            let uniform = [condition, a, b].iter().all(|&value| self.is_uniform(value));
            Phi { result: self.new_value(self.ty(a), uniform), sources: [a, b] }
        }));
        self.push(Stmt::If { condition, arms: [then, otherwise], joins });
    }

    fn repeat(&mut self, depth: u32) {
        let types = self.phi_types();
        let firsts = self.operands(&types);
        let start = self.scope.len();
        let (body, (counter, carried, exit, insides)) = self.nested(|this| {
            let counter = this.new_value(Ty::S32, true);
            let phis =
                Vec::from_iter(firsts.iter().map(|&first| this.new_value(this.ty(first), this.is_uniform(first))));
            let count = this.rng.between(1, 4);
            this.steps(count, depth);
            let carried = Vec::from_iter(std::iter::zip(phis, &firsts).map(|(result, &first)| {
                let next = this.next_value(result, counter);
                Phi { result, sources: [first, next] }
            }));
            let exit = this.exit_condition(counter);
            let mut insides = this.unused_since(start);
            insides.push(this.rng.pick(&this.scope[start..]));
            insides.push(this.rng.pick(&carried).sources[1]);
            (counter, carried, exit, insides)
        });
        let escapes =
            Vec::from_iter(insides.into_iter().map(|inside| {
                (self.new_value(self.ty(inside), self.is_uniform(inside) && self.is_uniform(exit)), inside)
            }));
        let limit = self.rng.between(2, 5);
        self.push(Stmt::Loop(Loop { counter, limit, carried, body, exit, escapes }));
    }

    /// The value of `phi` in the next round. The body has relied on a uniform phi staying so.
    fn next_value(&mut self, phi: Value, counter: Value) -> Value {
        let ty = self.ty(phi);
        let next = self.variable(ty);
        if self.is_uniform(next) || !self.is_uniform(phi) {
            return next;
        }
        let step = self.by_lanes(ty, true, |this| this.resize(counter, ty.element()));
        self.op("G_ADD", &[phi, step])
    }

    /// A condition that tends to let lanes leave in different rounds.
    fn exit_condition(&mut self, counter: Value) -> Value {
        if self.rng.one_in(2) {
            return self.condition(1);
        }
        let rounds = self.variable(Ty::S32);
        let shifted = self.op("G_LSHR", &[rounds, counter]);
        self.op_to(Ty::S1, "G_TRUNC", &[shifted])
    }
}
