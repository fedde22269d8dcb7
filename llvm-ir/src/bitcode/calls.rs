//! The records of calls.

use super::function::Function;
use super::instructions::Decoded;
use super::operations;
use super::record::{Record, malformed, pick, refusal};
use crate::*;

const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const HAS_SIGNATURE: u64 = 1 << 15;
const HAS_FAST_MATH: u64 = 1 << 17;

impl Function<'_> {
    pub fn read_bundle(&mut self, mut record: Record<'_>) -> Result<()> {
        let tag = record.next()?;
        if pick(&self.tables.bundle_tags, tag, "tag of operand bundles")? != "convergencectrl" {
            self.bundle = Some(tag);
        }
        Ok(())
    }

    /// `None` for a call of `llvm.dbg.*`.
    pub fn call(&mut self, record: &mut Record<'_>) -> Result<Option<Decoded>> {
        let [list, bits] = record.padded(2)?;
        let mut flags = if bits & HAS_FAST_MATH != 0 { operations::fast_math(record.next()?) } else { Flags::empty() };
        flags.set(Flags::TAIL, bits & (TAIL | MUST_TAIL) != 0);
        flags.set(Flags::MUST_TAIL, bits & MUST_TAIL != 0);
        if self.callee_name(record).starts_with("llvm.dbg.") {
            return Ok(None);
        }
        let (op, ty) = self.callee_and_arguments(record, list, bits)?;
        Ok(Some((op, ty, flags)))
    }

    pub fn call_and_branch(&mut self, record: &mut Record<'_>) -> Result<Decoded> {
        let [list, bits, usual, count] = record.padded(4)?;
        let others = record.take(count)?;
        let (op, ty) = self.callee_and_arguments(record, list, bits)?;
        [usual].iter().chain(others).try_for_each(|&block| self.use_block(block))?;
        Ok((op, ty, Flags::BRANCHES))
    }

    /// Of a record that is at its signature. It is empty if the callee is no global.
    fn callee_name(&self, record: &Record<'_>) -> &str {
        let callee = record.fields.get(1).and_then(|&field| self.tables.values.all.get(self.number(field) as usize));
        match callee.and_then(|(value, _)| value.as_constant()).map(|constant| &self.module.constants[constant].kind) {
            Some(&ConstantKind::Global(global)) => &self.module.globals[global].name,
            _ => "",
        }
    }

    fn callee_and_arguments(&mut self, record: &mut Record<'_>, list: u64, bits: u64) -> Result<(Op, Type)> {
        // Those of `llvm.assume` are promises.
        if let Some(tag) = self.bundle.take().filter(|_| self.callee_name(record) != "llvm.assume") {
            return Err(refusal(&format!("the operand bundle \"{}\"", self.tables.bundle_tags[tag as usize])));
        }
        let attributes = self.tables.attributes.get(list, bits >> 1 & 0x3ff, self.module, &mut self.tables.budget)?;
        let signature = self.ty(record)?;
        let (result, parameters, is_variadic) = match self.module.types.kind(signature) {
            TypeKind::Function { result, parameters, is_variadic } if bits & HAS_SIGNATURE != 0 => {
                (*result, parameters.clone(), *is_variadic)
            }
            _ => return Err(malformed("a call has no signature")),
        };
        self.typed_operand(record)?;
        for &parameter in parameters.iter() {
            match parameter {
                Type::LABEL => return Err(refusal("a block as an argument")),
                Type::METADATA => {
                    let node = self.tables.metadata.get(self.number(record.next()?).into())?;
                    let constant = Constant { ty: Type::METADATA, kind: ConstantKind::Node(node) };
                    self.body.operands.push(Value::constant(self.module.constants.push(constant)));
                }
                _ => self.operand(record)?,
            }
        }
        while !record.fields.is_empty() {
            if !is_variadic {
                return Err(malformed("a call has too many arguments"));
            }
            self.typed_operand(record)?;
        }
        Ok((Op::Call { signature, attributes }, result))
    }
}
