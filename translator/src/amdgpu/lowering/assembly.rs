//! Inline assembly. After its text and its options, each operand is a word that says what it is, and a register or a
//! number.

use gmir::builder::Parts;
use gmir::*;
use gmir_amdgpu::{bank, reg};
use gmir_llvm_ir::{Assembly, Flags, Op};

use super::Cx;
use super::convention::WORD;
use crate::function::{Operation, Val, invalid, unsupported};

mod option {
    pub const SIDE_EFFECTS: i64 = 1;
    pub const ALIGNS_STACK: i64 = 2;
    pub const TOUCHES_MEMORY: i64 = 8 | 16;
    pub const CONVERGENT: i64 = 32;
}

/// The words, each for one register or number.
mod word {
    pub const INPUT: i64 = 1 | 1 << 3;
    pub const OUTPUT: i64 = 2 | 1 << 3;
    pub const EARLY_OUTPUT: i64 = 3 | 1 << 3;
    pub const CLOBBER: i64 = 4 | 1 << 3;
    pub const NUMBER: i64 = 5 | 1 << 3;
    pub const TIED: i64 = 1 << 31;
}

/// The constraints that take a constant.
const NUMBERS: [&str; 10] = ["i", "n", "I", "J", "A", "B", "C", "DA", "DB", "X"];

#[derive(Clone, Copy)]
enum Home {
    Class(RegClass),
    Register(PhysReg),
}

impl Cx<'_, '_> {
    pub(super) fn inline_assembly(&mut self, assembly: &Assembly, it: &Operation<'_>) -> Result<Val> {
        if it.flags.contains(Flags::BRANCHES) {
            return Err(unsupported("inline assembly cannot branch"));
        }
        let (leaves, mut arguments) = (self.leaves_of(it.ty)?, it.operands.iter());
        let miscount = || invalid("the constraints do not fit the results and the arguments");
        let (mut operands, mut outputs, mut copies) = (Vec::new(), Vec::<(Home, Operand)>::new(), Vec::new());
        let mut options = self.assembly_options(assembly, it);
        for constraint in assembly.constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            if constraint.contains('*') {
                return Err(unsupported("an operand of inline assembly cannot lie in memory"));
            } else if let Some(clobbered) = constraint.strip_prefix('~') {
                options |= if clobbered == "{memory}" { option::TOUCHES_MEMORY } else { 0 };
                let how = RegUse::with(RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::EARLY_CLOBBER);
                operands.extend(
                    named_register(clobbered).into_iter().flat_map(|it| [word::CLOBBER.into(), Operand::Phys(it, how)]),
                );
            } else if let Some(code) = constraint.strip_prefix('=') {
                let is_first = operands.len() == 2 * outputs.len();
                let (leaf, is_early) =
                    (leaves.get(outputs.len()).filter(|_| is_first).ok_or_else(miscount)?, code.starts_with('&'));
                let home = self.home(code.trim_start_matches('&'), leaf.ty)?;
                let how = RegUse::with(if is_early { RegFlags::DEF | RegFlags::EARLY_CLOBBER } else { RegFlags::DEF });
                let output = match home {
                    Home::Class(class) => Operand::Reg(self.func.new_reg(Ty::NONE, Constraint::Class(class)), how),
                    Home::Register(register) => Operand::Phys(register, RegUse::with(how.flags | RegFlags::IMPLICIT)),
                };
                operands.extend([(if is_early { word::EARLY_OUTPUT } else { word::OUTPUT }).into(), output]);
                outputs.push((home, output));
            } else {
                let (argument, code) =
                    (*arguments.next().ok_or_else(miscount)?, constraint.trim_start_matches(['%', '^']));
                let value = self.reg(argument)?;
                let takes_number = NUMBERS.contains(&code) || !code.starts_with('{') && code.contains(['i', 'n']);
                if let Some(number) = self.func.constant(value).filter(|_| takes_number) {
                    operands
                        .extend(operands![word::NUMBER, if self.ty(value) == Ty::S1 { number & 1 } else { number }]);
                    continue;
                }
                let tie = code.parse::<u8>().ok().filter(|&index| index < 100);
                let home = match tie {
                    Some(index) => outputs.get(usize::from(index)).ok_or_else(miscount)?.0,
                    None => self.home(code, self.ty(value))?,
                };
                let how = RegUse::READ.or_tied_to(tie.map(|index| 3 + 2 * index));
                operands
                    .push(tie.map_or(word::INPUT, |index| word::INPUT | word::TIED | i64::from(index) << 16).into());
                operands.push(self.assembly_input(home, value, how, &mut copies)?);
            }
        }
        if outputs.len() != leaves.len() || arguments.next().is_some() {
            return Err(miscount());
        }
        self.copy_to_registers(&copies);
        let name = self.func.add_symbol(&assembly.text);
        operands.splice(..0, [Operand::External { target_flags: 0, name }, options.into()]);
        self.inst(op::INLINEASM, &[], &operands);
        let mut taken = Parts::new();
        for &(home, output) in &outputs {
            let source = output.reg().map(Operand::from).or(output.phys().map(Operand::from));
            taken.push(self.copy(Ty::scalar(bits_of(home)), source.expect("it is a register")));
        }
        self.each_leaf(it.ty, |e, index, leaf| {
            let bits = e.trunc(leaf.ty.as_scalar(), taken[index]);
            Ok(e.reinterpret(leaf.ty, bits))
        })
    }

    fn assembly_options(&self, assembly: &Assembly, it: &Operation<'_>) -> i64 {
        let is_convergent =
            matches!(it.op, Op::Call { attributes, .. } if self.source.attributes(attributes).has("convergent"));
        let options = [
            (assembly.has_side_effects, option::SIDE_EFFECTS),
            (assembly.aligns_stack, option::ALIGNS_STACK),
            (is_convergent, option::CONVERGENT),
        ];
        options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)).sum()
    }

    fn home(&self, code: &str, ty: Ty) -> Result<Home> {
        let misfit = || unsupported(format!("the constraint '{}' has no register for {ty}", code.escape_debug()));
        if let Some(first) = named_register(code) {
            // A single register stands for the tuple that starts with it.
            let (place, words) = (reg::decode(first), ty.bits().div_ceil(WORD));
            let tuple = || {
                reg::find(&format!("{}_{}", self.func.isa.phys_reg_name(first).trim_start_matches('$'), words * WORD))
            };
            return (if place.bits.div_ceil(WORD) == words { Some(first) } else { tuple() })
                .map(Home::Register)
                .ok_or_else(misfit);
        }
        let bank = match code.trim_matches(['i', 'n']) {
            "v" | "VA" => bank::VGPR,
            "s" | "r" => bank::SGPR,
            "a" => bank::AGPR,
            _ => return Err(misfit()),
        };
        self.target.gpu.class_for(bank, ty.bits()).map(Home::Class).ok_or_else(misfit)
    }

    fn assembly_input(
        &mut self,
        home: Home,
        value: Reg,
        how: RegUse,
        copies: &mut Vec<(PhysReg, Reg)>,
    ) -> Result<Operand> {
        let (own, wanted) = (self.ty(value), bits_of(home));
        if own.bits() > wanted {
            return Err(invalid("an argument is wider than the result that it is tied to"));
        }
        let bits = self.reinterpret(own.as_scalar(), value);
        let mut whole = self.cast(if own == Ty::S1 { op::G_ZEXT } else { op::G_ANYEXT }, Ty::scalar(wanted), bits);
        let is_scalar = match home {
            Home::Class(class) => gmir_amdgpu::class::has_bank(class, bank::SGPR),
            Home::Register(register) => !reg::is_vector(register),
        };
        if is_scalar && wanted >= WORD {
            let words = self.unmerge(Ty::S32, whole).into_iter().map(|word| self.word_for(reg::sgpr(0, 1), word));
            let words = Parts::from_iter(words);
            whole = self.merge(Ty::scalar(wanted), &words);
        }
        Ok(match home {
            Home::Class(class) => {
                let input = self.func.new_reg(Ty::NONE, Constraint::Class(class));
                self.inst(op::COPY, &[input], &operands![whole]);
                Operand::Reg(input, how)
            }
            Home::Register(register) => {
                copies.push((register, whole));
                Operand::Phys(register, how)
            }
        })
    }
}

fn bits_of(home: Home) -> u32 {
    match home {
        Home::Class(class) => gmir_amdgpu::class::bits(class),
        Home::Register(register) => reg::bits(register),
    }
}

/// `{v3}`, `{s[4:7]}` or `{vcc}`.
fn named_register(code: &str) -> Option<PhysReg> {
    let name = code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase();
    let numbered = |(file, numbers): (&str, &str)| {
        let range = numbers.trim_matches(['[', ']']);
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let (first, last) = (first.parse::<u16>().ok()?, last.parse::<u16>().ok()?);
        match (u32::from(last.checked_sub(first)?) + 1) * WORD {
            WORD => reg::find(&format!("{file}gpr{first}")),
            bits => reg::find(&format!("{file}gpr{first}_{bits}")),
        }
    };
    name.split_at_checked(1).and_then(numbered).or_else(|| reg::find(&name))
}
