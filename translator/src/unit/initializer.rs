//! The first contents of a variable, as bytes and addresses.

use gmir::text::limits::INITIALIZER_BYTES;
use gmir::{ErrorKind, Initializer, Relocation, Result, bits};
use gmir_llvm_ir::{Binary, Cast, ConstId, ConstantKind, Expression, GlobalId, GlobalKind, Op, Type, TypeKind, limits};

use super::Unit;

/// Constants can share their parts, so a small file can ask for any number of steps.
const MOST_STEPS: u32 = 1 << 24;

pub(super) fn decode(unit: &Unit, variable: GlobalId, value: ConstId) -> Result<Initializer> {
    let (mut decoder, global) = (Decoder { unit, contents: Initializer::default(), steps: 0 }, unit.global(variable));
    let refuse =
        |kind, cause: &str| unit.error_at(variable, kind, format!("the initializer of '@{}' {cause}", global.name));
    let is_zero = unit.source().constants[value].kind == ConstantKind::Zero;
    if !is_zero && unit.source().types[global.ty].size > INITIALIZER_BYTES {
        return Err(refuse(ErrorKind::LimitExceeded, &format!("has over {INITIALIZER_BYTES} bytes")));
    }
    match decoder.store(value, 0) {
        Some(()) => Ok(decoder.contents),
        None if decoder.steps > MOST_STEPS => {
            Err(refuse(ErrorKind::LimitExceeded, &format!("has over {MOST_STEPS} parts")))
        }
        None => Err(refuse(ErrorKind::Unsupported, "has an expression that is neither a number nor an address")),
    }
}

/// A number, which may count from the address of a global.
#[derive(Clone, Copy)]
struct Sum(Option<GlobalId>, i64);

struct Decoder<'a> {
    unit: &'a Unit,
    contents: Initializer,
    steps: u32,
}

impl Decoder<'_> {
    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MOST_STEPS).then_some(())
    }

    /// The place counts bits, as the lanes of a vector need not be whole bytes.
    fn store(&mut self, value: ConstId, place: u64) -> Option<()> {
        let module = self.unit.source();
        let (constant, types) = (&module.constants[value], &module.types);
        let (ty, width) = (constant.ty, types[constant.ty].bits);
        let lane_bits = u64::from(types[types.scalar(ty)].bits);
        let start = |index: u64| place + types.member(ty, index).map_or(index * lane_bits, |(_, offset)| 8 * offset);
        self.step()?;
        match &constant.kind {
            ConstantKind::Undefined | ConstantKind::Zero => {}
            &ConstantKind::Bits(bits) => self.store_words(place, width, &[bits]),
            ConstantKind::WideBits(words) => self.store_words(place, width, words),
            ConstantKind::Data(bytes) => self.bytes(place / 8, bytes.len()).copy_from_slice(bytes),
            &ConstantKind::Splat(lane) => {
                (0..types.lanes(ty)?).try_for_each(|at| self.store(lane, start(at.into())))?
            }
            ConstantKind::Aggregate(members) => {
                (0..).zip(members).try_for_each(|(at, &it)| self.store(it, start(at)))?
            }
            _ => match self.evaluate(value, 0)? {
                Sum(None, number) => self.store_words(place, width, &[number as u64]),
                Sum(Some(target), addend) => {
                    let address_space = types.address_space(ty).unwrap_or(self.unit.global(target).address_space);
                    let (offset, size, target) = (place / 8, u64::from(width / 8), self.unit.id_in_module(target)?);
                    self.contents.relocations.push(Relocation { offset, size, target, addend, address_space });
                }
            },
        }
        Some(())
    }

    fn store_words(&mut self, place: u64, width: u32, words: &[u64]) {
        let shift = (place % 8) as u32;
        if words.iter().all(|&word| word == 0) {
            return;
        }
        let bytes = self.bytes(place / 8, (shift + width).div_ceil(8) as usize);
        if shift == 0 && width.is_multiple_of(8) {
            return bytes
                .iter_mut()
                .zip(words.iter().flat_map(|word| word.to_le_bytes()))
                .for_each(|(to, it)| *to = it);
        }
        for bit in (0..width).filter(|&bit| words[bit as usize / 64] >> (bit % 64) & 1 == 1) {
            bytes[(shift + bit) as usize / 8] |= 1 << ((shift + bit) % 8);
        }
    }

    /// Places only ever go up.
    fn bytes(&mut self, offset: u64, count: usize) -> &mut [u8] {
        const BRIDGED_GAP: u64 = 64;
        let runs = &mut self.contents.runs;
        let is_after_address = |start: u64| self.contents.relocations.last().is_some_and(|last| last.offset >= start);
        if runs
            .last()
            .is_none_or(|(start, run)| start + run.len() as u64 + BRIDGED_GAP < offset || is_after_address(*start))
        {
            runs.push((offset, Vec::new()));
        }
        let (start, run) = runs.last_mut().expect("there is one by now");
        let from = (offset - *start) as usize;
        run.resize(from + count, 0);
        &mut run[from..]
    }

    fn evaluate(&mut self, value: ConstId, depth: u32) -> Option<Sum> {
        let module = self.unit.source();
        let (constant, width) = (&module.constants[value], module.types[module.constants[value].ty].bits);
        self.step().filter(|()| depth <= 2 * limits::NESTING && (1..=64).contains(&width))?;
        let Sum(base, number) = match &constant.kind {
            _ if module.types.lanes(constant.ty).is_some() => return None,
            ConstantKind::Undefined | ConstantKind::Zero => Sum(None, 0),
            &ConstantKind::Bits(bits) => Sum(None, bits as i64),
            &ConstantKind::Global(id) => match self.unit.global(module.resolve(id)).kind {
                GlobalKind::Alias(target) => self.evaluate(target, depth + 1)?,
                _ => Sum(Some(module.resolve(id)), 0),
            },
            ConstantKind::Expression(expression) => self.expression(expression, constant.ty, depth + 1)?,
            _ => return None,
        };
        Some(Sum(base, bits::sign_extend(number as u64, width)))
    }

    fn expression(&mut self, Expression { op, operands, .. }: &Expression, ty: Type, depth: u32) -> Option<Sum> {
        let (module, Sum(base, first)) = (self.unit.source(), self.evaluate(operands[0], depth)?);
        let (types, from) = (&module.types, module.constants[operands[0]].ty);
        let number = match *op {
            Op::Cast(Cast::AddrSpace) if base.is_none() => {
                let [old, new] = [from, ty].map(|ty| (self.unit.memory.null)(types.address_space(ty).unwrap_or(0)));
                if first == old { new } else { (types[from].bits >= types[ty].bits).then_some(first)? }
            }
            Op::Cast(Cast::AddrSpace | Cast::BitCast) => first,
            Op::Cast(Cast::PtrToInt | Cast::PtrToAddr | Cast::IntToPtr | Cast::Trunc) => match base {
                Some(_) => (types[from].bits == types[ty].bits).then_some(first)?,
                None => (first as u64 & bits::mask(types[from].bits)) as i64,
            },
            Op::Binary(binary) => match (binary, base, self.evaluate(operands[1], depth)?) {
                (Binary::Add, None, Sum(other, second)) => return Some(Sum(other, first.wrapping_add(second))),
                (Binary::Add, _, Sum(None, second)) => first.wrapping_add(second),
                (Binary::Sub, _, Sum(None, second)) => first.wrapping_sub(second),
                (Binary::Sub, _, Sum(other, second)) if other == base => {
                    return Some(Sum(None, first.wrapping_sub(second)));
                }
                (Binary::Xor, None, Sum(None, second)) => first ^ second,
                (Binary::Mul, None, Sum(None, second)) => first.wrapping_mul(second),
                _ => return None,
            },
            Op::ElementPointer { source } => {
                let (mut offset, mut outer) = (first, None);
                for &index in &operands[1..] {
                    let Sum(None, index) = self.evaluate(index, depth)? else { return None };
                    let (inner, bytes) = match outer.map(|outer| (outer, types.kind(outer))) {
                        Some((outer, TypeKind::Struct { .. })) => types.member(outer, index as u64)?,
                        Some((_, &(TypeKind::Array { element, .. } | TypeKind::Vector { element, .. }))) => {
                            (element, types[element].size.wrapping_mul(index as u64))
                        }
                        _ => (source, types[source].size.wrapping_mul(index as u64)),
                    };
                    (outer, offset) = (Some(inner), offset.wrapping_add_unsigned(bytes));
                }
                offset
            }
            _ => return None,
        };
        Some(Sum(base, number))
    }
}
