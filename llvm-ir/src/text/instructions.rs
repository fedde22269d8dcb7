//! Instructions, but for calls.

use super::body::Parsed;
use super::cursor::Cursor;
use super::opcodes::{modification, operation, ordering};
use super::{Parser, unsupported};
use crate::*;

fn plain(op: Op, ty: Type) -> Parsed {
    Parsed { op, ty, flags: Flags::empty() }
}

impl Parser<'_, '_> {
    /// `None` for one that a [`Body`] leaves out.
    #[inline]
    pub(super) fn instruction(&mut self) -> Result<Option<Parsed>> {
        let (start, word) = (self.input, self.input.peek_word());
        self.input.advance(word.len());
        if let Some((op, allowed)) = operation(word) {
            return self.operation(op, allowed).map(Some);
        }
        Ok(Some(match word {
            b"call" => return self.call(Flags::empty()),
            b"callbr" => return self.call(Flags::BRANCHES),
            b"tail" => return self.marked_call(Flags::TAIL),
            b"musttail" => return self.marked_call(Flags::TAIL | Flags::MUST_TAIL),
            b"notail" => return self.marked_call(Flags::empty()),
            b"load" => self.load_or_store(true)?,
            b"store" => self.load_or_store(false)?,
            b"br" => plain(self.branch()?, Type::VOID),
            b"phi" => self.phi()?,
            b"ret" => {
                let ty = self.ty()?;
                if ty != Type::VOID {
                    self.operand(ty)?;
                }
                plain(Op::Return, Type::VOID)
            }
            b"switch" => self.switch().map(|()| plain(Op::Switch, Type::VOID))?,
            b"unreachable" => plain(Op::Unreachable, Type::VOID),
            b"freeze" => plain(Op::Freeze, self.typed_operand()?),
            b"extractvalue" => {
                let aggregate = self.typed_operand()?;
                plain(Op::ExtractValue, self.member_indices(aggregate)?)
            }
            b"insertvalue" => {
                let (aggregate, _) = (self.typed_operand()?, self.next_operand()?);
                self.member_indices(aggregate).map(|_| plain(Op::InsertValue, aggregate))?
            }
            b"alloca" => self.alloca()?,
            b"atomicrmw" => self.modify()?,
            b"cmpxchg" => self.compare_exchange()?,
            b"fence" => {
                let Access { ordering, scope, .. } = self.atomicity()?;
                plain(Op::Fence(ordering, scope), Type::VOID)
            }
            b"va_arg" => {
                self.typed_operand()?;
                self.input.expect(b',')?;
                plain(Op::VaArg, self.ty()?)
            }
            _ => return Err(no_instruction(start)),
        }))
    }

    #[inline]
    fn operation(&mut self, op: Op, allowed: Flags) -> Result<Parsed> {
        let flags = self.input.flags(allowed);
        let mut op = self.input.predicate(op)?;
        if let Op::ElementPointer { source } = &mut op {
            *source = self.ty()?;
            self.input.expect(b',')?;
        }
        let (start, first) = (self.input, self.typed_operand()?);
        let mut last = first;
        match op {
            Op::Cast(cast) => return self.cast_target(cast, first, start).map(|(op, ty)| Parsed { op, ty, flags }),
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.input.expect(b',')?;
                self.operand(first)?;
            }
            Op::ExtractElement => last = self.next_operand()?,
            Op::Select | Op::InsertElement | Op::ShuffleVector => {
                self.next_operand()?;
                last = self.next_operand()?;
            }
            Op::ElementPointer { .. } => {
                while self.eat_inner_comma() {
                    let index = self.typed_operand()?;
                    if self.module.types.lanes(index).is_some() {
                        last = index;
                    }
                }
            }
            _ => {}
        }
        Ok(Parsed { op, ty: self.result_type(op, first, last)?, flags })
    }

    fn branch(&mut self) -> Result<Op> {
        if self.input.is_word("label") {
            return self.target().map(|()| Op::Jump);
        }
        self.typed_operand()?;
        for _ in 0..2 {
            self.input.expect(b',')?;
            self.target()?;
        }
        Ok(Op::Branch)
    }

    fn switch(&mut self) -> Result<()> {
        let ty = self.typed_operand()?;
        self.input.expect(b',')?;
        self.target()?;
        self.input.expect(b'[')?;
        while !self.input.eat(b']') {
            self.expect_type(ty)?;
            let case = self.constant(ty)?;
            self.body.operands.push(Value::constant(case));
            self.input.expect(b',')?;
            self.target()?;
        }
        Ok(())
    }

    fn phi(&mut self) -> Result<Parsed> {
        let (flags, ty) = (self.input.flags(Flags::FAST), self.ty()?);
        let mut has_more = self.input.peek() == b'[';
        while has_more {
            self.input.expect(b'[')?;
            self.operand(ty)?;
            self.input.expect(b',')?;
            self.operand(Type::LABEL)?;
            self.input.expect(b']')?;
            has_more = self.eat_inner_comma();
        }
        Ok(Parsed { op: Op::Phi, ty, flags })
    }

    /// Gives the type of the member that they lead to.
    fn member_indices(&mut self, mut ty: Type) -> Result<Type> {
        self.input.expect(b',')?;
        loop {
            let index = u64::from(self.input.number::<u32>()?);
            ty = verify::member(&self.module.types, ty, index)?;
            let index = self.scalar(Type::I32, index);
            self.body.operands.push(Value::constant(index));
            if !self.eat_inner_comma() {
                return Ok(ty);
            }
        }
    }

    fn alloca(&mut self) -> Result<Parsed> {
        if let word @ (b"inalloca" | b"swifterror") = self.input.peek_word() {
            return Err(unsupported(format_args!("an 'alloca' with '{}'", word.escape_ascii())));
        }
        let ty = self.ty()?;
        let (mut align_log2, mut space, mut has_count) = (self.preferred_align_log2(ty), 0, false);
        while self.eat_inner_comma() {
            if self.input.eat_word("align") {
                align_log2 = self.alignment()?;
            } else if self.input.is_word("addrspace") {
                space = self.address_space()?;
            } else if has_count {
                return Err(self.input.expected("'align' or 'addrspace'"));
            } else {
                has_count = self.typed_operand().map(|_| true)?;
            }
        }
        if !has_count {
            let one = self.scalar(Type::I32, 1);
            self.body.operands.push(Value::constant(one));
        }
        Ok(plain(Op::Alloca { ty, align_log2 }, self.module.types.pointer(space)?))
    }

    /// LLVM likes a structure on the stack to be aligned to 8 bytes.
    fn preferred_align_log2(&self, mut ty: Type) -> u8 {
        let types = &self.module.types;
        while let &TypeKind::Array { element, .. } = types.kind(ty) {
            ty = element;
        }
        types[ty].align.max(if types.is_aggregate(ty) { 8 } else { 1 }).ilog2() as u8
    }

    fn load_or_store(&mut self, is_load: bool) -> Result<Parsed> {
        let is_atomic = self.input.eat_word("atomic");
        let flags = if self.input.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() };
        // An access that is atomic as a whole is atomic in each element.
        let _ = is_atomic && self.input.eat_word("elementwise");
        let ty = if is_load { self.ty()? } else { self.typed_operand()? };
        self.next_operand()?;
        let access = if is_atomic { self.atomicity()? } else { Access::default() };
        let access = self.aligned(access, self.module.types[ty].align)?;
        let (op, ty) = if is_load { (Op::Load(access), ty) } else { (Op::Store(access), Type::VOID) };
        Ok(Parsed { op, ty, flags })
    }

    fn modify(&mut self) -> Result<Parsed> {
        let flags = self.input.flags(Flags::VOLATILE);
        let is_elementwise = self.input.eat_word("elementwise");
        let modification = self.input.expect_keyword("an atomic operation", modification)?;
        let (_, ty) = (self.typed_operand()?, self.next_operand()?);
        if is_elementwise && (self.module.types.float_kind(ty).is_none() || modification == Modification::Xchg) {
            return Err(unsupported("an 'elementwise' atomic operation that is not float arithmetic"));
        }
        let access = self.atomicity()?;
        let access = self.aligned(access, self.module.types[ty].size)?;
        Ok(Parsed { op: Op::Modify(modification, access), ty, flags })
    }

    fn compare_exchange(&mut self) -> Result<Parsed> {
        let flags = self.input.flags(Flags::WEAK | Flags::VOLATILE);
        let (_, ty, _) = (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
        let (access, failure) = (self.atomicity()?, self.input.expect_keyword("an ordering", ordering)?);
        let access = self.aligned(access, self.module.types[ty].size)?;
        let ty = self.module.types.intern(TypeKind::Struct { fields: [ty, Type::I1].into(), is_packed: false })?;
        Ok(Parsed { op: Op::CompareExchange(access, failure), ty, flags })
    }

    /// A scope and an ordering.
    fn atomicity(&mut self) -> Result<Access> {
        let mut scope = Scope::default();
        if self.input.eat_word("syncscope") {
            self.input.expect(b'(')?;
            scope = self.module.scope_named(&self.input.string()?)?;
            self.input.expect(b')')?;
        }
        Ok(Access { align_log2: 0, ordering: self.input.expect_keyword("an ordering", ordering)?, scope })
    }

    #[inline]
    fn aligned(&mut self, access: Access, default: u64) -> Result<Access> {
        if !self.eat_inner_comma() {
            return Ok(Access { align_log2: default.max(1).ilog2() as u8, ..access });
        }
        self.input.expect_word("align")?;
        Ok(Access { align_log2: self.alignment()?, ..access })
    }
}

#[cold]
fn no_instruction(mut input: Cursor<'_>) -> Error {
    let start = input;
    match input.peek_word() {
        _ if input.peek() == b'}' || matches!(input.label(), Ok(Some(_))) => {
            start.invalid("the block ends without a terminator, such as 'br' or 'ret'")
        }
        word @ (b"invoke" | b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad"
        | b"cleanupret" | b"indirectbr" | b"bitextract" | b"bitinsert") => {
            unsupported(format_args!("the instruction '{}'", word.escape_ascii()))
        }
        _ => start.expected("an instruction"),
    }
}
