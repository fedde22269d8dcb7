//! Calls.

use smallvec::SmallVec;

use super::attributes::{Draft, Group};
use super::body::Parsed;
use super::names::Name;
use super::{Parser, unsupported};
use crate::*;

enum Callee<'s> {
    Known(GlobalId),
    /// An intrinsic, which takes its type from the call.
    Undeclared(Name<'s>, u32),
    /// One of `llvm.dbg.*`.
    Debug,
    Other,
}

impl<'s> Parser<'_, 's> {
    pub(super) fn marked_call(&mut self, flags: Flags) -> Result<Option<Parsed>> {
        self.input.expect_word("call")?;
        self.call(flags)
    }

    /// What follows `call` or `callbr`.
    pub(super) fn call(&mut self, flags: Flags) -> Result<Option<Parsed>> {
        let flags = flags | self.input.flags(Flags::FAST);
        let mut draft = Draft::default();
        let (space, stated) = self.up_to_name(&mut draft)?;
        let (callee_index, pointer) = (self.body.operands.len(), self.module.types.pointer(space)?);
        let callee = self.callee(pointer, stated)?;
        if let Callee::Debug = callee {
            self.input.skip_group(b'(', b')')?;
            return self.function_attributes(&mut Group::default()).map(|()| None);
        }
        let mut arguments = SmallVec::<[Type; 16]>::new();
        self.input.expect(b'(')?;
        self.list(b')', |parser| parser.argument(&mut draft, &mut arguments))?;
        let (signature, ty) = self.call_signature(stated, &arguments, &callee)?;
        self.function_attributes(&mut draft.function)?;
        if self.input.eat(b'[') {
            self.list(b']', |parser| parser.bundle(&callee))?;
        }
        if flags.contains(Flags::BRANCHES) {
            self.input.expect_word("to")?;
            self.target()?;
            self.input.expect(b'[')?;
            self.list(b']', Self::target)?;
        }
        if let Callee::Undeclared(name, offset) = callee {
            let declaration = Global { ty: signature, address_space: space, ..self.blank_global(offset) };
            self.body.operands[callee_index] = Value::constant(self.add_global(&name, declaration)?.1);
        }
        Ok(Some(Parsed { op: Op::Call { signature, attributes: self.intern_attributes(&draft)? }, ty, flags }))
    }

    fn callee(&mut self, pointer: Type, stated: Type) -> Result<Callee<'s>> {
        if self.input.eat_word("asm") {
            let assembly = ConstantKind::Assembly(Box::new(self.assembly()?));
            let assembly = self.add_constant(pointer, assembly);
            self.body.operands.push(Value::constant(assembly));
            return Ok(Callee::Other);
        }
        if self.input.peek() != b'@' {
            return self.operand(pointer).map(|()| Callee::Other);
        }
        let (offset, name) = (self.input.offset(), self.input.name()?);
        if stated == Type::VOID && name.bytes().starts_with(b"llvm.dbg.") {
            return Ok(Callee::Debug);
        }
        let address = match self.file.globals.get(&name) {
            Some(address) if self.module.constants[address].ty == pointer => address,
            None if name.bytes().starts_with(b"llvm.") => {
                self.body.operands.push(Value::argument(0));
                return Ok(Callee::Undeclared(name, offset));
            }
            _ => self.address_of(name, pointer, offset)?,
        };
        self.body.operands.push(Value::constant(address));
        Ok(match self.module.constants[address].kind {
            ConstantKind::Global(global) => Callee::Known(global),
            _ => Callee::Other,
        })
    }

    fn assembly(&mut self) -> Result<Assembly> {
        let (has_side_effects, aligns_stack) = (self.input.eat_word("sideeffect"), self.input.eat_word("alignstack"));
        self.input.eat_word("inteldialect");
        self.input.eat_word("unwind");
        let text = self.input.string()?;
        self.input.expect(b',')?;
        Ok(Assembly { text, constraints: self.input.string()?, has_side_effects, aligns_stack })
    }

    #[inline]
    fn argument(&mut self, draft: &mut Draft, types: &mut SmallVec<[Type; 16]>) -> Result<()> {
        if self.input.peek() == b'.' && self.input.eat_ellipsis() {
            return Err(unsupported("passing on variable arguments with '...'"));
        }
        let ty = self.ty()?;
        if ty == Type::METADATA {
            let node = self.metadata()?;
            let node = self.add_constant(ty, ConstantKind::Node(node));
            self.body.operands.push(Value::constant(node));
        } else if ty == Type::LABEL {
            return Err(Error::invalid("a block cannot be an argument"));
        } else {
            draft.set_parameter(types.len(), self.parameter_attributes(ty)?);
            self.operand(ty)?;
        }
        types.push(ty);
        Ok(())
    }

    /// Gives the type of the result too. A call states either that or its whole signature.
    fn call_signature(&mut self, stated: Type, arguments: &[Type], callee: &Callee<'_>) -> Result<(Type, Type)> {
        let types = &mut self.module.types;
        if let &TypeKind::Function { result, .. } = types.kind(stated) {
            return Ok((stated, result));
        }
        if let &Callee::Known(global) = callee
            && let signature = self.module.globals[global].ty
            && let TypeKind::Function { result, parameters, is_variadic: false } = types.kind(signature)
            && (*result, &**parameters) == (stated, arguments)
        {
            return Ok((signature, stated));
        }
        let kind = TypeKind::Function { result: stated, parameters: arguments.into(), is_variadic: false };
        Ok((types.intern(kind)?, stated))
    }

    fn bundle(&mut self, callee: &Callee<'_>) -> Result<()> {
        let is_assumption = match callee {
            &Callee::Known(global) => self.module.globals[global].name == "llvm.assume",
            Callee::Undeclared(name, _) => name.bytes() == b"llvm.assume",
            _ => false,
        };
        match self.input.string()? {
            tag if is_assumption || tag == "convergencectrl" => self.input.skip_group(b'(', b')'),
            tag => Err(unsupported(format_args!("the operand bundle {tag:?}"))),
        }
    }
}
