//! Calls: which are inlined, which are intrinsics, and which are left to the target.

use gmir::builder::Parts;
use gmir::*;
use gmir_llvm_ir::{
    self as llvm, AttributesId, ConstantKind, Flags, InstId, Op, Passing, PassingFlags, Type, TypeKind, Value,
};

use super::{Activation, Emitter, Lowering, Operation, Val, invalid, unsupported};
use crate::unit::Callee;

/// Each variable argument starts at a multiple of it.
const VARIABLE_ALIGN: u64 = 4;

#[derive(Clone, Copy)]
pub struct Argument {
    pub value: Val,
    pub ty: Type,
    pub passing: Passing,
}

#[derive(Clone, Copy)]
pub enum Destination {
    Function(llvm::GlobalId),
    Address(Reg),
}

pub struct Call<'a> {
    pub to: Destination,
    /// Variable ones lie on the stack, and the last of these points to them.
    pub arguments: &'a [Argument],
    pub result: Type,
    pub attributes: &'a llvm::Attributes,
    /// It reads nothing of the caller's frame, and the function's only return follows it and gives its result.
    pub is_last: bool,
}

impl<'a, T: Lowering> Emitter<'a, T> {
    pub(super) fn call_instruction(
        &mut self,
        inst: InstId,
        signature: Type,
        attributes: AttributesId,
        it: Operation<'a>,
    ) -> Result<Val> {
        let (callee, end) = (it.operands[0], it.operands.iter().position(|it| it.as_block().is_some()));
        let it = Operation { operands: &it.operands[1..end.unwrap_or(it.operands.len())], ..it };
        let function = self.unit.global_behind(callee).filter(|&id| self.unit.global(id).attributes().is_some());
        let to = match (function, callee.as_constant().map(|callee| &self.source.constants[callee].kind)) {
            (Some(function), _) => match self.unit.callees[function] {
                Callee::Function => Destination::Function(function),
                _ => return self.intrinsic_call(function, &it),
            },
            (_, Some(ConstantKind::Assembly(assembly))) => return T::assembly(self, assembly, &it),
            _ => Destination::Address(self.reg(callee)?),
        };
        let attributes = self.source.attributes(attributes);
        let arguments = self.arguments(function, signature, attributes, it.operands)?;
        let is_inlined =
            |&id: &llvm::GlobalId| self.unit.is_inlined(id) && self.unit.may_inline(id, signature, attributes);
        if let Some(function) = function.filter(is_inlined) {
            return self.inline(function, &arguments);
        }
        let is_last = it.flags.intersects(Flags::TAIL | Flags::MUST_TAIL) && self.is_last(inst);
        let result = T::call(self, &Call { to, arguments: &arguments, result: it.ty, attributes, is_last })?;
        if it.flags.contains(Flags::MUST_TAIL) && !self.is_unreached {
            return Err(unsupported("this call cannot be made a jump, as `musttail` demands"));
        }
        Ok(result)
    }

    fn intrinsic_call(&mut self, id: llvm::GlobalId, it: &Operation<'_>) -> Result<Val> {
        let name = &self.unit.global(id).name;
        match self.unit.callees[id] {
            Callee::Builtin(builtin) => self.builtin(builtin, it),
            Callee::StandIn(function) => self.stand_in(function, it),
            Callee::Intrinsic(intrinsic) => T::intrinsic(self, Some(intrinsic), name, it),
            _ => T::intrinsic(self, None, name, it),
        }
    }

    /// How a call passes one of its arguments.
    pub(super) fn passing(&self, call: &Operation<'_>, index: usize) -> Passing {
        let Op::Call { attributes, .. } = call.op else { return Passing::default() };
        self.source.attributes(attributes).parameter(index)
    }

    fn is_last(&self, call: InstId) -> bool {
        let (body, next) = (self.active.body, call + 1);
        !self.active.is_inlined
            && body.insts.get(next).is_some_and(|next| next.op == Op::Return)
            && body.operands_of(next).iter().all(|&result| result == Value::result(call))
            && body.block_ends.iter().filter(|&&end| body.insts[end - 1].op == Op::Return).count() == 1
    }

    fn arguments(
        &mut self,
        callee: Option<llvm::GlobalId>,
        signature: Type,
        call: &llvm::Attributes,
        values: &[Value],
    ) -> Result<Vec<Argument>> {
        let declared = callee.filter(|&id| self.unit.global(id).ty == signature).map(|id| self.unit.attributes(id));
        let argument = |(index, &value): (usize, &Value)| {
            // Generators often leave out at a call what the declaration says.
            let own = Some(call.parameter(index)).filter(|&own| own != Passing::default());
            let passing = match (own, declared.map(|declared| declared.parameter(index))) {
                (Some(own), Some(declared)) => {
                    Passing { flags: own.flags | declared.flags, pointee: own.pointee.or(declared.pointee), ..own }
                }
                (own, declared) => own.or(declared).unwrap_or_default(),
            };
            Ok(Argument { value: self.value(value)?, ty: self.type_of(value), passing })
        };
        let mut arguments = values.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        if let TypeKind::Function { parameters, is_variadic: true, .. } = self.source.types.kind(signature) {
            let value = self.variable_arguments(&arguments.split_off(parameters.len()))?.into();
            arguments.push(Argument { value, ty: Type::PTR, passing: Passing::default() });
        }
        Ok(arguments)
    }

    fn variable_arguments(&mut self, arguments: &[Argument]) -> Result<Reg> {
        let (types, align) = (&self.source.types, Align::of(VARIABLE_ALIGN));
        let copied = |argument: &Argument| {
            argument
                .passing
                .pointee
                .filter(|_| argument.passing.flags.intersects(PassingFlags::BY_VALUE | PassingFlags::BY_REFERENCE))
        };
        let size = |argument: &Argument| types[copied(argument).unwrap_or(argument.ty)].size;
        let room = |argument: &Argument| size(argument).next_multiple_of(VARIABLE_ALIGN);
        let list = self.stack_slot(arguments.iter().map(room).fold(0, u64::saturating_add), align)?;
        let (memory, mut offset) = (MemOperand::new(MemFlags::STORE, Ty::NONE, self.unit.memory.stack_space, align), 0);
        for argument in arguments {
            let place = self.within(list.into(), offset);
            match copied(argument) {
                Some(_) => self.copy_bytes((place, memory), self.pointee(argument), size(argument))?,
                None => self.store_value(argument.ty, argument.value, place, memory)?,
            }
            offset += room(argument);
        }
        let flat = self.ty_for(Type::PTR)?;
        Ok(self.cast(op::G_ADDRSPACE_CAST, flat, list))
    }

    /// `va_arg`.
    pub(super) fn next_argument(&mut self, it: &Operation<'_>) -> Result<Val> {
        let (list, space) =
            (self.value(it.operands[0])?, self.source.types.address_space(self.type_of(it.operands[0])));
        let access = |flags, space| MemOperand::new(flags, Ty::NONE, space, Align::of(VARIABLE_ALIGN));
        let place = self.load_value(Type::PTR, list, access(MemFlags::LOAD, space.unwrap_or(0)))?;
        let next = self.within(place, self.source.types[it.ty].size.next_multiple_of(VARIABLE_ALIGN));
        self.store_value(Type::PTR, next, list, access(MemFlags::STORE, space.unwrap_or(0)))?;
        self.load_value(it.ty, place, access(MemFlags::LOAD, 0))
    }

    /// The memory that an argument points to, for a copy.
    pub fn pointee(&self, argument: &Argument) -> (Val, MemOperand) {
        let space = self.source.types.address_space(argument.ty).unwrap_or(0);
        (argument.value, MemOperand::new(MemFlags::LOAD, Ty::NONE, space, self.pointee_layout(argument.passing).1))
    }

    /// The size and the alignment of what is passed `byval`.
    pub fn pointee_layout(&self, passing: Passing) -> (u64, Align) {
        let layout = &self.source.types[passing.pointee.unwrap_or(Type::I8)];
        (layout.size, Align::of(passing.align_log2.map_or(layout.align, |log2| 1 << log2)))
    }

    fn inline(&mut self, id: llvm::GlobalId, arguments: &[Argument]) -> Result<Val> {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(match argument.passing.flags.contains(PassingFlags::BY_VALUE) {
                true => self.private_copy(argument)?.into(),
                false => argument.value,
            });
        }
        let body = self.unit.body(id).expect("only a definition is inlined");
        self.body(Activation { id, body, is_inlined: true, is_before_loops: true, ..self.active }, &values)
    }

    fn private_copy(&mut self, argument: &Argument) -> Result<Reg> {
        let (size, align) = self.pointee_layout(argument.passing);
        let (copy, ty) = (self.stack_slot(size, align)?, self.ty_for(argument.ty)?);
        let memory = MemOperand::new(MemFlags::STORE, Ty::NONE, self.unit.memory.stack_space, align);
        self.copy_bytes((copy.into(), memory), self.pointee(argument), size)?;
        Ok(self.cast(op::G_ADDRSPACE_CAST, ty, copy))
    }

    fn stand_in(&mut self, function: llvm::GlobalId, it: &Operation<'_>) -> Result<Val> {
        let (types, global) = (&self.source.types, self.unit.global(function));
        let element = if self.unit.shapes.is_bfloat(it.ty) { Type::FLOAT } else { types.scalar(it.ty) };
        let is_alike = matches!(types.kind(global.ty), TypeKind::Function { result, parameters, is_variadic: false }
            if *result == element && parameters.len() == it.operands.len() && parameters.iter().all(|&it| it == element));
        if !is_alike || it.operands.iter().any(|&operand| self.type_of(operand) != it.ty) {
            return Err(invalid(format!("the call does not have the types of '@{}', which computes it", global.name)));
        }
        let operands = it.operands.iter().map(|&operand| self.operand(operand).map(|reg| self.lanes(reg)));
        let (operands, ty) = (operands.collect::<Result<Vec<_>>>()?, self.working_ty(it.ty)?);
        let (mut lanes, attributes) = (Parts::new(), self.unit.attributes(function));
        for lane in 0..ty.lanes() as usize {
            let argument =
                |lanes: &Parts| Argument { value: lanes[lane].into(), ty: element, passing: Passing::default() };
            let (arguments, to) = (&Vec::from_iter(operands.iter().map(argument)), Destination::Function(function));
            let result = match self.unit.is_inlined(function) {
                true => self.inline(function, arguments)?,
                false => T::call(self, &Call { to, arguments, result: element, attributes, is_last: false })?,
            };
            let Some(result) = result.reg() else { return Ok(Val::NONE) };
            lanes.push(result);
        }
        let whole = self.merge(ty, &lanes);
        Ok(self.result(it.ty, whole).into())
    }
}
