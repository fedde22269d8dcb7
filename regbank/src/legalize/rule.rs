//! The rows of a target's table, and how the row for an instruction is found.

use std::fmt::Write;

use gmir::pass::RuleInfo;
use gmir::{Constraint, Function, Inst, Intrinsic, Isa, Opcode, Operand, Reg, Ty, inquiry, op};

use super::{BankRules, Emitter, Query};

/// Rewrites an instruction whose inputs are still in whichever bank their definitions left them.
pub type Lowering<T> = fn(&mut Emitter<'_, T>, Inst);

/// One row. Of those for an opcode, the first that fits an instruction applies.
pub struct Rule<T: BankRules> {
    pub(super) name: &'static str,
    opcodes: &'static [Opcode],
    intrinsics: &'static [Intrinsic],
    first_type: Types,
    last_type: Types,
    condition: Option<T::Condition>,
    pub(super) form: Form,
    pub(super) lowering: Option<Lowering<T>>,
}

/// Which instructions a row takes, and the banks that it gives their operands.
#[derive(Clone, Copy)]
pub enum Form {
    /// Uniform ones, with all operands scalar. Where the inputs are better left in vector registers, a later row
    /// applies.
    Scalar,
    /// Any: as [`Scalar`](Form::Scalar) where that applies, and else with all operands in vector registers.
    Either,
    /// As [`Either`](Form::Either), for what mostly costs nothing, and so is no reason to move a value.
    Moves,
    /// The banks that [`banks`] spells. A row with a scalar result takes only uniform instructions.
    Fixed(Banks),
}

/// The bank that a row wants for an operand. For a boolean, a vector is a lane mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Want {
    Scalar,
    Vector,
    /// Scalar, with a loop over the different values where it is divergent.
    Waterfall,
    AsItIs,
}

/// The banks of an instruction's operands.
#[derive(Clone, Copy)]
pub struct Banks {
    results: Want,
    /// The last repeats.
    inputs: [Want; 6],
    /// `inputs` starts with the last register.
    is_reversed: bool,
    /// All operands want what the results do.
    is_even: bool,
    /// Some input wants a scalar.
    pub(super) needs_scalars: bool,
}

/// A letter for all results, `=`, and a letter for each register input, of which the last repeats. After a `*` it is
/// the first that repeats.
///
/// `v` is a vector or a lane mask, `s` a scalar (of a divergent value, the first lane), `w` a scalar through a
/// waterfall loop, and `.` whatever bank the register has.
pub const fn banks(letters: &'static str) -> Form {
    Form::Fixed(Banks::parse(letters))
}

/// Any instruction, with all operands in vector registers.
pub const VECTOR: Form = Form::Fixed(Banks::VECTOR);

impl Want {
    pub const fn is_scalar(self) -> bool {
        matches!(self, Want::Scalar | Want::Waterfall)
    }

    const fn of(letter: u8) -> Want {
        match letter {
            b's' => Want::Scalar,
            b'v' => Want::Vector,
            b'w' => Want::Waterfall,
            b'.' => Want::AsItIs,
            _ => panic!("no such bank"),
        }
    }
}

impl Banks {
    pub(super) const SCALAR: Banks = Banks::parse("s=s");
    pub(super) const VECTOR: Banks = Banks::parse("v=v");

    const fn parse(letters: &str) -> Banks {
        let (results, rest) = match letters.as_bytes() {
            [b'=', rest @ ..] => (Want::AsItIs, rest),
            [letter, b'=', rest @ ..] => (Want::of(*letter), rest),
            _ => panic!("banks begin with the results and `=`"),
        };
        let (is_reversed, mut rest) = if let [b'*', rest @ ..] = rest { (true, rest) } else { (false, rest) };
        let (mut inputs, mut index, mut want) = ([Want::AsItIs; 6], 0, Want::AsItIs);
        let mut needs_scalars = false;
        while index < inputs.len() {
            if let Some((letter, others)) = if is_reversed { rest.split_last() } else { rest.split_first() } {
                (want, rest) = (Want::of(*letter), others);
            }
            (inputs[index], needs_scalars) = (want, needs_scalars || want.is_scalar());
            index += 1;
        }
        assert!(rest.is_empty(), "too many letters");
        Banks { results, inputs, is_reversed, needs_scalars, is_even: matches!(letters.as_bytes(), b"s=s" | b"v=v") }
    }

    #[inline]
    pub(super) fn results(self) -> Want {
        self.results
    }

    /// For the `nth` register input of `inst`.
    #[inline]
    pub(super) fn input(self, func: &Function, inst: Inst, nth: usize) -> Want {
        let index = if self.is_reversed { func.used_regs(inst).count() - 1 - nth } else { nth };
        self.inputs[index.min(self.inputs.len() - 1)]
    }

    fn describe(self) -> String {
        let name = |want| match want {
            Want::Scalar => "scalar",
            Want::Vector => "vector",
            Want::Waterfall => "waterfall",
            Want::AsItIs => "any",
        };
        let repeats = self.inputs.iter().rev().take_while(|want| Some(*want) == self.inputs.last()).count();
        let mut inputs: Vec<_> = self.inputs[..=self.inputs.len() - repeats].iter().copied().map(name).collect();
        if self.is_reversed {
            inputs.reverse();
        }
        format!("{} = {}", name(self.results), inputs.join(", "))
    }
}

/// A set of types, told apart as far as banks care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const BOOLEAN: Types = Types(1);
    pub const HALF: Types = Types(1 << 1);
    /// Two halves in a word.
    pub const PACKED: Types = Types(1 << 2);
    pub const WORD: Types = Types(1 << 3);
    /// Anything of 64 bits.
    pub const PAIR: Types = Types(1 << 4);
    /// Three words or more.
    pub const WIDE: Types = Types(1 << 5);
    /// Any other width, an operand that is no virtual register, and one that has no type.
    const OTHER: Types = Types(1 << 6);
    pub const ANY: Types = Types((1 << Types::KINDS) - 1);
    const KINDS: usize = 7;

    pub const fn or(self, other: Types) -> Types {
        Types(self.0 | other.0)
    }

    /// The position of the one bit that stands for the operand's type.
    #[inline(always)]
    fn index_of(func: &Function, reg: Option<Reg>) -> usize {
        let ty = reg.map_or(Ty::NONE, |reg| func.ty(reg));
        let kind = match if ty == Ty::S32 { 32 } else { ty.bits() } {
            32 if ty.is_vector() => Types::PACKED,
            32 => Types::WORD,
            64 => Types::PAIR,
            1 => Types::BOOLEAN,
            16 => Types::HALF,
            bits @ 96.. if bits.is_multiple_of(32) => Types::WIDE,
            _ => Types::OTHER,
        };
        kind.0.trailing_zeros() as usize
    }

    fn describe(self) -> String {
        let names = ["1", "16", "2 x 16", "32", "64", "over 64"].into_iter().enumerate();
        names.filter(|(bit, _)| self.0 >> bit & 1 != 0).map(|(_, name)| name).collect::<Vec<_>>().join("/")
    }
}

impl<T: BankRules> Rule<T> {
    pub const fn new(name: &'static str, form: Form, opcodes: &'static [Opcode]) -> Self {
        let (first_type, last_type) = (Types::ANY, Types::ANY);
        Rule { name, opcodes, intrinsics: &[], first_type, last_type, condition: None, form, lowering: None }
    }

    pub const fn intrinsics(self, intrinsics: &'static [Intrinsic]) -> Self {
        Rule { intrinsics, ..self }
    }

    /// The types of the first operand, which is the result where there is one.
    pub const fn of(self, first_type: Types) -> Self {
        Rule { first_type, ..self }
    }

    /// The types of the last operand.
    pub const fn from(self, last_type: Types) -> Self {
        Rule { last_type, ..self }
    }

    pub const fn when(self, condition: T::Condition) -> Self {
        Rule { condition: Some(condition), ..self }
    }

    pub const fn lower(self, lowering: Lowering<T>) -> Self {
        Rule { lowering: Some(lowering), ..self }
    }

    fn info(&self, isa: &Isa) -> RuleInfo {
        let opcodes = self.opcodes.iter().map(|&opcode| isa.opcode_name(opcode));
        let names: Vec<_> = opcodes.chain(self.intrinsics.iter().map(|id| isa.intrinsics[id.index()].name)).collect();
        let mut summary = names.join(", ");
        for (word, types) in [("of", self.first_type), ("from", self.last_type)] {
            if types != Types::ANY {
                let _ = write!(summary, " {word} {} bits", types.describe());
            }
        }
        if let Some(condition) = self.condition {
            let _ = write!(summary, " when {condition:?}");
        }
        let banks = match self.form {
            Form::Scalar => "scalar".to_owned(),
            Form::Either | Form::Moves => "scalar or vector".to_owned(),
            Form::Fixed(banks) => banks.describe(),
        };
        let _ = write!(summary, ": {banks}{}", if self.lowering.is_some() { ", lowered" } else { "" });
        RuleInfo::new(self.name, summary)
    }
}

/// Generic opcodes, the target's included, are numbered below this.
const MAX_OPCODES: usize = 512;
/// A row can name the intrinsics that are numbered below this.
const MAX_INTRINSICS: usize = 1024;

/// What a glance at the banks of a plain instruction can tell of whether a row leaves it as it is.
#[derive(Clone, Copy)]
pub(super) enum Glance {
    Useless,
    /// The row changes no instruction, and takes no intrinsic, which might wake lanes.
    Needless,
    /// All registers must be vectors or lane masks.
    AtLanes,
    /// All registers must be in the banks of the unit that has been chosen.
    AtUnit,
}

impl<T: BankRules> Rule<T> {
    const fn glance(&self) -> Glance {
        use Want::AsItIs;
        match self.form {
            _ if self.lowering.is_some() || matches!(self.opcodes, [op::G_PHI]) => Glance::Useless,
            Form::Fixed(Banks { results: Want::Vector, is_even: true, .. }) => Glance::AtLanes,
            Form::Fixed(Banks {
                results: Want::AsItIs,
                inputs: [AsItIs, AsItIs, AsItIs, AsItIs, AsItIs, AsItIs],
                ..
            }) if self.intrinsics.is_empty() => Glance::Needless,
            Form::Fixed(_) => Glance::Useless,
            _ => Glance::AtUnit,
        }
    }
}

/// The commonest instructions, for which the opcode mostly decides the row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Common {
    DivergentWord,
    DivergentPair,
    Mask,
    /// A uniform word that is made from nothing.
    Constant,
    Jump,
}

impl Common {
    const ALL: [Common; 5] =
        [Common::DivergentWord, Common::DivergentPair, Common::Mask, Common::Constant, Common::Jump];

    #[inline(always)]
    pub fn of<T: BankRules>(func: &Function, inst: Inst) -> Option<Common> {
        let Some(plain) = func.plain(inst) else { return (func.opcode(inst) == op::G_BR).then_some(Common::Jump) };
        let Constraint::Bank(bank) = func.constraint(plain.result) else { return None };
        match func.ty(plain.result) {
            Ty::S32 if bank == T::VECTOR => Some(Common::DivergentWord),
            Ty::S32 if bank == T::SCALAR && plain.reads().is_empty() => Some(Common::Constant),
            Ty::S1 if bank == T::MASK => Some(Common::Mask),
            ty if bank == T::VECTOR && ty.bits() == 64 => Some(Common::DivergentPair),
            _ => None,
        }
    }
}

/// The rules of a target, with the set of rows for each opcode, intrinsic and type worked out at compile time.
pub struct Table<T: BankRules> {
    pub(super) rules: &'static [Rule<T>],
    by_opcode: [u128; MAX_OPCODES],
    by_intrinsic: [u128; MAX_INTRINSICS],
    by_first_type: [u128; Types::KINDS],
    by_last_type: [u128; Types::KINDS],
    glances: [Glance; 256],
    /// The rows that take only uniform instructions.
    for_scalars: u128,
    /// By shared opcode and kind, the row that applies whatever else holds, if there is one.
    for_commons: [[Option<u8>; Common::ALL.len()]; op::INFO.len()],
}

impl<T: BankRules> Table<T> {
    pub const fn new(rules: &'static [Rule<T>]) -> Self {
        let mut table = Table {
            rules,
            by_opcode: [0; MAX_OPCODES],
            by_intrinsic: [0; MAX_INTRINSICS],
            by_first_type: [0; Types::KINDS],
            by_last_type: [0; Types::KINDS],
            glances: [Glance::Useless; _],
            for_scalars: 0,
            for_commons: [[None; _]; _],
        };
        let mut row = 0;
        while row < rules.len() {
            let (mut opcodes, mut intrinsics) = (rules[row].opcodes, rules[row].intrinsics);
            while let [opcode, rest @ ..] = opcodes {
                table.by_opcode[opcode.index()] |= 1 << row;
                opcodes = rest;
            }
            while let [intrinsic, rest @ ..] = intrinsics {
                table.by_intrinsic[intrinsic.index()] |= 1 << row;
                intrinsics = rest;
            }
            let mut kind = 0;
            while kind < Types::KINDS {
                table.by_first_type[kind] |= ((rules[row].first_type.0 >> kind & 1) as u128) << row;
                table.by_last_type[kind] |= ((rules[row].last_type.0 >> kind & 1) as u128) << row;
                kind += 1;
            }
            if matches!(rules[row].form, Form::Scalar | Form::Fixed(Banks { results: Want::Scalar, .. })) {
                table.for_scalars |= 1 << row;
            }
            table.glances[row] = rules[row].glance();
            row += 1;
        }
        let mut entry = 0;
        while entry < op::G_INTRINSIC.index() * Common::ALL.len() {
            let (opcode, kind) = (entry / Common::ALL.len(), Common::ALL[entry % Common::ALL.len()]);
            table.for_commons[opcode][kind as usize] = table.certain_row(opcode, kind);
            entry += 1;
        }
        table
    }

    const fn certain_row(&self, opcode: usize, kind: Common) -> Option<u8> {
        let (result, left_out) = match kind {
            Common::DivergentWord => (Types::WORD, self.for_scalars),
            Common::DivergentPair => (Types::PAIR, self.for_scalars),
            Common::Mask => (Types::BOOLEAN, self.for_scalars),
            Common::Constant => (Types::WORD, 0),
            Common::Jump => (Types::OTHER, 0),
        };
        let rows = self.by_opcode[opcode] & self.by_first_type[result.0.trailing_zeros() as usize] & !left_out;
        if rows == 0 {
            return None;
        }
        let row = rows.trailing_zeros() as u8;
        let rule = &self.rules[row as usize];
        let needs_no_plan = match (kind, rule.form) {
            (Common::Jump, _) => matches!(rule.glance(), Glance::Needless),
            (_, Form::Either | Form::Moves) => true,
            (Common::Constant, _) => false,
            (_, form) => matches!(form, Form::Fixed(Banks { results: Want::Vector, is_even: true, .. })),
        };
        if needs_no_plan && rule.condition.is_none() && rule.last_type.0 == Types::ANY.0 { Some(row) } else { None }
    }

    #[inline(always)]
    pub(super) fn for_common(&self, opcode: Opcode, kind: Common) -> Option<u8> {
        self.for_commons.get(opcode.index())?[kind as usize]
    }

    #[inline(always)]
    pub(super) fn glance(&self, row: u8) -> Glance {
        self.glances[usize::from(row)]
    }

    pub fn list(&self, isa: &Isa) -> Vec<RuleInfo> {
        self.rules.iter().map(|rule| rule.info(isa)).collect()
    }

    #[inline]
    fn rows_for(&self, func: &Function, inst: Inst) -> u128 {
        let opcode = func.opcode(inst);
        let intrinsic = if opcode.is_intrinsic() { func.intrinsic(inst) } else { None };
        self.by_opcode.get(opcode.index()).map_or(0, |&rows| rows)
            | intrinsic.and_then(|intrinsic| self.by_intrinsic.get(intrinsic.index())).map_or(0, |&rows| rows)
    }

    /// Says why the row of an [inquiry] has not been `chosen`.
    #[cold]
    pub(super) fn answer_inquiry(&self, query: &mut Query<'_, T>, inst: Inst, chosen: usize) {
        let (func, rows) = (query.func, self.rows_for(query.func, inst));
        let is_asked = |&row: &usize| rows >> row & 1 != 0 && inquiry::is_about(self.rules[row].name);
        let Some(row) = (0..self.rules.len()).find(is_asked) else { return };
        let (rule, operands) = (&self.rules[row], func.operands(inst));
        let misfits = |types: Types, operand: Option<&Operand>| {
            types.0 >> Types::index_of(func, operand.and_then(|operand| operand.reg())) & 1 == 0
        };
        let needs_scalars = self.for_scalars >> row & 1 != 0;
        let reason = if misfits(rule.first_type, operands.first()) {
            format!("it needs a first operand of {} bits", rule.first_type.describe())
        } else if misfits(rule.last_type, operands.last()) {
            format!("it needs a last operand of {} bits", rule.last_type.describe())
        } else if needs_scalars && func.defined_regs(inst).any(|reg| func.bank(reg) != Some(T::SCALAR)) {
            "it needs a uniform result, and this one is divergent".to_owned()
        } else if let Some(condition) = rule.condition.filter(|&condition| !T::holds(condition, query, inst)) {
            format!("the condition {condition:?} does not hold")
        } else if chosen > row {
            "only the vector unit can compute an input, and reading that into a scalar register would not pay"
                .to_owned()
        } else {
            inquiry::PREEMPTED.to_owned()
        };
        inquiry::missed(func, inst, reason);
    }

    /// The first row that fits. Only with `as_scalar` may it be one for the scalar unit.
    #[inline(always)]
    pub(super) fn find(&self, query: &mut Query<'_, T>, inst: Inst, as_scalar: bool) -> Option<usize> {
        let func = query.func;
        let operands = func.operands(inst);
        let first = Types::index_of(func, operands.first().and_then(|operand| operand.reg()));
        let last = Types::index_of(func, operands.last().and_then(|operand| operand.reg()));
        let mut rows = self.rows_for(func, inst) & self.by_first_type[first] & self.by_last_type[last];
        if !as_scalar {
            rows &= !self.for_scalars;
        }
        while rows != 0 {
            let row = rows.trailing_zeros() as usize;
            if self.rules[row].condition.is_none_or(|condition| T::holds(condition, query, inst)) {
                return Some(row);
            }
            rows &= rows - 1;
        }
        None
    }
}
