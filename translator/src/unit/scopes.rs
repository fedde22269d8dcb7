//! Alias scopes, as far as they tell an access to LDS from a load into it that is still under way.

use gmir::Scopes;
use gmir_llvm_ir::{self as llvm, Attachment, NodeId};

use super::Unit;

/// Those that get a bit. With a declaration a scope holds for one run through some code, and none is kept.
pub(super) fn numbered(unit: &Unit) -> Vec<NodeId> {
    let calls = |part: &str| {
        unit.program.used.iter().map(|&id| &unit.global(id).name).any(|it| it.starts_with("llvm.") && it.contains(part))
    };
    let mut scopes = Vec::new();
    if (calls("load.lds") || calls("load.to.lds")) && !calls("noalias.scope.decl") {
        let attached = unit.program.used.iter().filter_map(|&id| unit.body(id)).flat_map(|body| &body.attachments);
        for &scope in attached.filter(|it| it.0 == Attachment::AliasScope).flat_map(|it| unit.source().items(it.1)) {
            if scopes.len() < u32::BITS as usize && !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
    }
    scopes
}

impl Unit {
    #[inline]
    pub fn scopes(&self, attachments: &[(Attachment, llvm::NodeId)]) -> Scopes {
        if self.alias_scopes.is_empty() {
            return Scopes::default();
        }
        let bits = |kind| {
            let lists = attachments.iter().filter(move |it| it.0 == kind).flat_map(|it| self.source().items(it.1));
            lists.map(|scope| Some(1 << self.alias_scopes.iter().position(|it| it == scope)?))
        };
        let own = bits(Attachment::AliasScope).try_fold(0, |all, bit| Some(all | bit?)).unwrap_or(0);
        Scopes { own, apart_from: bits(Attachment::NoAlias).flatten().fold(0, |all, bit| all | bit) }
    }
}
