//! Constants. Each is made once, in the entry block.

use gmir::builder::Parts;
use gmir::*;
use gmir_llvm_ir::{self as llvm, ConstId, ConstantKind, FloatKind, Type, TypeKind, Value};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Emitter, Lowering, Operation, Val, invalid};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Integer(Ty, i64),
    Float(FloatFormat, u64),
    Undefined(Ty),
    Splat(Ty, Reg),
    Global(llvm::GlobalId),
    Compound(ConstId),
}

#[derive(Default)]
pub(super) struct Known {
    values: HashMap<Key, Val>,
    /// How many are being made for each other.
    depth: u32,
}

impl Known {
    pub fn clear(&mut self) {
        self.values.clear();
        self.depth = 0;
    }
}

impl<T: Lowering> Emitter<'_, T> {
    pub(super) fn constant_value(&mut self, id: ConstId) -> Result<Val> {
        let llvm::Constant { ty, ref kind } = self.source.constants[id];
        match *kind {
            ConstantKind::Bits(bits) => self.number(ty, bits).map(Val::from),
            ConstantKind::Zero => self.each_leaf(ty, |e, _, leaf| {
                let zero = match e.source.types.float_kind(leaf.source) {
                    Some(_) => e.number(e.source.types.scalar(leaf.source), 0)?,
                    None => e.integer(leaf.ty.element(), 0),
                };
                Ok(e.repeated(leaf.ty, zero))
            }),
            ConstantKind::Undefined => self.each_leaf(ty, |e, _, leaf| Ok(e.undefined(leaf.ty))),
            ConstantKind::Splat(lane) => {
                let lane = self.constant_value(lane)?;
                self.each_leaf(ty, |e, index, leaf| Ok(e.repeated(leaf.ty, e.leaf(lane, index))))
            }
            ConstantKind::Global(global) => {
                let global = self.source.resolve(global);
                self.shared(Key::Global(global), |e| e.address_of(global, ty))
            }
            ConstantKind::Assembly(_) => Err(invalid("inline assembly can only be called")),
            ConstantKind::Node(_) => Ok(Val::NONE),
            _ => self.shared(Key::Compound(id), |e| e.compound(ty, kind)),
        }
    }

    fn compound(&mut self, ty: Type, kind: &ConstantKind) -> Result<Val> {
        let types = &self.source.types;
        let members = match (kind, types.kind(ty)) {
            (ConstantKind::WideBits(words), _) => {
                let ty = self.ty_for(ty)?;
                return Ok(self.wide_constant(ty, words).into());
            }
            (ConstantKind::Expression(expression), _) => {
                let operands =
                    SmallVec::<[Value; 4]>::from_iter(expression.operands.iter().copied().map(Value::constant));
                let llvm::Expression { op, flags, .. } = **expression;
                return self.operation(&Operation { op, ty, flags, operands: &operands, attachments: &[] });
            }
            (ConstantKind::Data(bytes), &(TypeKind::Array { element, .. } | TypeKind::Vector { element, .. })) => {
                self.leaves_of(ty)?;
                let bits = |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
                let members = bytes.chunks(types[element].size as usize);
                members.map(|bytes| self.number(element, bits(bytes)).map(Val::from)).collect::<Result<Vec<_>>>()?
            }
            (ConstantKind::Aggregate(members), _) => {
                self.leaves_of(ty)?;
                members.iter().map(|&member| self.constant_value(member)).collect::<Result<_>>()?
            }
            _ => unreachable!("the others are no compounds"),
        };
        if types.is_aggregate(ty) {
            let regs = Parts::from_iter(members.iter().flat_map(|&member| self.regs(member)));
            return Ok(self.value_in(&regs));
        }
        self.each_leaf(ty, |e, index, leaf| {
            let lanes = Parts::from_iter(members.iter().map(|&lane| e.leaf(lane, index)));
            Ok(e.merge(leaf.ty, &lanes))
        })
    }

    fn address_of(&mut self, global: llvm::GlobalId, ty: Type) -> Result<Val> {
        if let llvm::GlobalKind::Alias(target) = self.unit.global(global).kind {
            return self.constant_value(target);
        }
        if let Some(address) = T::address(self, global) {
            return Ok(self.integer(self.ty_for(ty)?, address).into());
        }
        let id = self.unit.id_in_module(global);
        let id = id.ok_or_else(|| invalid(format!("'@{}' has no address", self.unit.global(global).name)))?;
        let ty = self.ty_for(ty)?;
        Ok(self.emit(op::G_GLOBAL_VALUE, ty, &[Operand::Global { target_flags: 0, id, offset: 0 }]).into())
    }

    /// A scalar of up to 64 bits.
    fn number(&mut self, ty: Type, bits: u64) -> Result<Reg> {
        let own = self.ty_for(ty)?;
        Ok(match (self.source.types.kind(ty), FloatFormat::of_width(own.bits())) {
            // To the passes, a float of 16 bits is a half.
            (&TypeKind::Float(kind), Some(format)) if kind != FloatKind::BFloat => {
                self.leaf_constant(Key::Float(format, bits), op::G_FCONSTANT, own, &[Operand::Float(format, bits)])
            }
            _ => self.integer(own, bits as i64),
        })
    }

    /// `value`, truncated or sign-extended to the type; for a vector, in every lane.
    pub fn integer(&mut self, ty: Ty, value: i64) -> Reg {
        let (element, value) = (ty.element(), bits::sign_extend(value as u64, ty.element_bits()));
        let lane = self.leaf_constant(Key::Integer(element, value), op::G_CONSTANT, element, &operands![value]);
        self.repeated(ty, lane)
    }

    pub fn undefined(&mut self, ty: Ty) -> Reg {
        self.leaf_constant(Key::Undefined(ty), op::G_IMPLICIT_DEF, ty, &[])
    }

    fn repeated(&mut self, ty: Ty, lane: Reg) -> Reg {
        if !ty.is_vector() {
            return lane;
        }
        let lanes: SmallVec<[Operand; 8]> = smallvec::smallvec![lane.into(); ty.lanes() as usize];
        self.leaf_constant(Key::Splat(ty, lane), op::G_BUILD_VECTOR, ty, &lanes)
    }

    fn leaf_constant(&mut self, key: Key, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> Reg {
        if let Some(known) = self.buffers.constants.values.get(&key).and_then(|known| known.reg()) {
            return known;
        }
        let reg = self.in_entry(|e| e.emit(opcode, ty, inputs));
        self.buffers.constants.values.insert(key, reg.into());
        reg
    }

    fn shared(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Result<Val>) -> Result<Val> {
        if let Some(&known) = self.buffers.constants.values.get(&key) {
            return Ok(known);
        }
        // Aliases add up the nesting of several constants, and those of two files can form a cycle.
        self.buffers.constants.depth += 1;
        if self.buffers.constants.depth > llvm::limits::NESTING + 2 {
            return Err(Error::new(ErrorKind::LimitExceeded, "the aliases are nested too deeply, or form a cycle"));
        }
        let value = self.in_entry(make)?;
        self.buffers.constants.depth -= 1;
        self.buffers.constants.values.insert(key, value);
        Ok(value)
    }

    /// Builds at the end of the entry block, from where a value reaches all that is still to be translated.
    pub fn in_entry<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        let entry = self.func.before_terminators(self.func.entry().expect("it is made first"));
        let here = std::mem::replace(&mut self.builder.at, entry);
        let result = build(self);
        self.builder.at = here;
        result
    }
}
