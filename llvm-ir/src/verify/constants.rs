//! Constants.

use hashbrown::HashSet;

use super::calls::is_intrinsic;
use super::require;
use crate::*;

/// Checks each constant that has parts only once, since they may be shared.
pub(super) struct Constants<'m> {
    module: &'m Module,
    seen: HashSet<ConstId>,
    pending: Vec<ConstId>,
}

impl<'m> Constants<'m> {
    pub fn new(module: &'m Module) -> Self {
        Constants { module, seen: HashSet::new(), pending: Vec::new() }
    }

    #[inline]
    pub fn check_callee(&mut self, callee: ConstId) -> Result<()> {
        match self.module.constants[callee] {
            Constant { kind: ConstantKind::Assembly(_), .. } => Ok(()),
            Constant { kind: ConstantKind::Global(global), ty } => self.check_address(global, ty),
            _ => self.check(callee),
        }
    }

    #[inline]
    pub fn check(&mut self, constant: ConstId) -> Result<()> {
        if let Constant { kind: ConstantKind::Bits(bits), ty } = self.module.constants[constant]
            && self.number_width(ty).is_some_and(|width| width <= 64 && bits >> (width - 1) <= 1)
        {
            return Ok(());
        }
        self.check_with_parts(constant)
    }

    fn check_with_parts(&mut self, constant: ConstId) -> Result<()> {
        self.check_one(constant)?;
        while let Some(part) = self.pending.pop() {
            self.check_one(part)?;
        }
        Ok(())
    }

    #[inline]
    fn number_width(&self, ty: Type) -> Option<u32> {
        let data = &self.module.types[ty];
        matches!(data.kind, TypeKind::Integer(_) | TypeKind::Float(_)).then_some(data.bits)
    }

    fn check_address(&self, global: GlobalId, ty: Type) -> Result<()> {
        let Global { name, address_space, .. } = &self.module.globals[global];
        let is_there = matches!(self.module.types.kind(ty), TypeKind::Pointer(space) if space == address_space);
        require!(is_there, "'@{name}' is in address space {address_space}");
        Ok(())
    }

    fn check_one(&mut self, constant: ConstId) -> Result<()> {
        let (module, types) = (self.module, &self.module.types);
        let &Constant { ty, ref kind } = &module.constants[constant];
        let sequence = match *types.kind(ty) {
            TypeKind::Vector { lanes, element } => Some((u64::from(lanes), element)),
            TypeKind::Array { len, element } => Some((len, element)),
            _ => None,
        };
        let fits = match kind {
            ConstantKind::Undefined | ConstantKind::Zero => !matches!(
                types.kind(ty),
                TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Function { .. }
            ),
            ConstantKind::Bits(bits) => {
                self.number_width(ty).is_some_and(|width| width <= 64 && bits >> (width - 1) <= 1)
            }
            ConstantKind::WideBits(words) => {
                self.number_width(ty).is_some_and(|width| width > 64 && words.len() == width.div_ceil(64) as usize)
            }
            &ConstantKind::Global(global) => {
                require!(!is_intrinsic(&module.globals[global]), "an intrinsic can only be called");
                return self.check_address(global, ty);
            }
            &ConstantKind::Splat(lane) => {
                self.pending.push(lane);
                types.lanes(ty).is_some() && module.constants[lane].ty == types.scalar(ty)
            }
            ConstantKind::Data(bytes) => sequence.is_some_and(|(len, element)| {
                let width = self.number_width(element);
                matches!(width, Some(8 | 16 | 32 | 64)) && len * types[element].size == bytes.len() as u64
            }),
            ConstantKind::Aggregate(_) | ConstantKind::Expression(_) if !self.seen.insert(constant) => true,
            ConstantKind::Aggregate(members) => {
                self.pending.extend(members);
                let mut found = members.iter().map(|&member| module.constants[member].ty);
                match (types.kind(ty), sequence) {
                    (TypeKind::Struct { fields, .. }, _) => found.eq(fields.iter().copied()),
                    (_, Some((len, element))) => members.len() as u64 == len && found.all(|ty| ty == element),
                    _ => false,
                }
            }
            ConstantKind::Expression(expression) => {
                self.pending.extend(&expression.operands);
                return super::expression(module, ty, expression);
            }
            ConstantKind::Assembly(_) => return Err(Error::invalid("assembly can only be called")),
            ConstantKind::Node(_) => ty == Type::METADATA,
        };
        require!(fits, "a constant does not fit its type '{}'", types.display(ty));
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Number(u64),
    Undefined,
    Other,
}

/// Of a checked constant that is an `i32` or a vector of them.
pub(super) fn lane(module: &Module, constant: ConstId, index: usize) -> Lane {
    match &module.constants[constant].kind {
        ConstantKind::Undefined => Lane::Undefined,
        ConstantKind::Zero => Lane::Number(0),
        &ConstantKind::Bits(bits) => Lane::Number(bits),
        &ConstantKind::Splat(each) => lane(module, each, 0),
        ConstantKind::Aggregate(members) => members.get(index).map_or(Lane::Other, |&member| lane(module, member, 0)),
        ConstantKind::Data(bytes) => {
            bytes.as_chunks().0.get(index).map_or(Lane::Other, |&word| Lane::Number(u32::from_le_bytes(word).into()))
        }
        _ => Lane::Other,
    }
}
