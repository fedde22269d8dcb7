//! Sync scopes and register masks. Each is a number: first come those that the [`Isa`](crate::Isa) lists, and then any
//! other that the input of one function names.

use super::{Function, Symbol};

/// The threads among which an atomic operation orders memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SyncScope(u8);

/// The names of the scopes that every target has.
const SHARED_SCOPES: [&str; 2] = ["", "singlethread"];

impl SyncScope {
    pub const SYSTEM: SyncScope = SyncScope(0);
    /// It binds only the compiler.
    pub const SINGLE_THREAD: SyncScope = SyncScope(1);

    /// An entry of [`Isa::sync_scopes`](crate::Isa).
    pub const fn of_target(index: u8) -> SyncScope {
        SyncScope(SHARED_SCOPES.len() as u8 + index)
    }

    /// The second operand of a `G_FENCE`. LLVM has the two shared scopes the other way round.
    pub const fn fence_number(self) -> i64 {
        (if self.0 < 2 { self.0 ^ 1 } else { self.0 }) as i64
    }

    pub fn of_fence_number(number: i64) -> SyncScope {
        u8::try_from(if number < 2 { number ^ 1 } else { number }).map_or(SyncScope::SYSTEM, SyncScope)
    }
}

/// The registers that a call preserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegMask(u32);

impl RegMask {
    /// An entry of [`Isa::register_masks`](crate::Isa).
    pub const fn of_target(index: u8) -> RegMask {
        RegMask(index as u32)
    }
}

impl Function {
    /// `None` if the function names more scopes than there are numbers for.
    pub fn sync_scope_named(&mut self, name: &str) -> Option<SyncScope> {
        let known = self.sync_scope_names().position(|known| known == name);
        let number = u8::try_from(known.unwrap_or_else(|| self.sync_scope_names().count())).ok()?;
        if known.is_none() {
            let symbol = self.add_symbol(name);
            self.other_scopes.push(symbol);
        }
        Some(SyncScope(number))
    }

    /// That of the whole system is empty.
    pub fn sync_scope_name(&self, scope: SyncScope) -> &str {
        self.sync_scope_names().nth(scope.0.into()).expect("a scope belongs to its function or its target")
    }

    fn sync_scope_names(&self) -> impl Iterator<Item = &str> {
        let others = self.other_scopes.iter().map(|&name| self.symbol(name));
        SHARED_SCOPES.iter().chain(self.isa.sync_scopes).copied().chain(others)
    }

    /// The mask that the text form spells so, be it by a name or as a list of registers.
    pub fn register_mask_named(&mut self, text: &str) -> RegMask {
        let masks = self.isa.register_masks;
        let known = masks.iter().position(|&name| name == text);
        RegMask(known.unwrap_or_else(|| masks.len() + self.add_symbol(text).index()) as u32)
    }

    pub fn register_mask_name(&self, mask: RegMask) -> &str {
        let (masks, index) = (self.isa.register_masks, mask.0 as usize);
        masks.get(index).copied().unwrap_or_else(|| self.symbol(Symbol::new(index - masks.len())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    static ISA: Isa = Isa { sync_scopes: &["group"], register_masks: &["csr_few"], ..crate::testing::ISA };

    #[test]
    fn a_name_of_the_target_has_its_number_and_any_other_survives() {
        let mut func = Function::new(&ISA, "f");
        assert_eq!(func.sync_scope_named("group"), Some(SyncScope::of_target(0)));
        assert_eq!(func.register_mask_named("csr_few"), RegMask::of_target(0));
        let (mask, scope) = (func.register_mask_named("CustomRegMask($r0)"), func.sync_scope_named("rack").unwrap());
        assert_eq!((func.register_mask_name(mask), func.sync_scope_name(scope)), ("CustomRegMask($r0)", "rack"));
        assert_eq!(func.sync_scope_named("rack"), Some(scope));
    }

    #[test]
    fn scopes_do_not_wrap_around() {
        let mut func = Function::new(&ISA, "f");
        let named = (0..300).filter_map(|number| func.sync_scope_named(&format!("scope{number}"))).count();
        assert_eq!((named, func.sync_scope_named("")), (253, Some(SyncScope::SYSTEM)));
    }
}
