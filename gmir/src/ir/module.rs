//! What the passes need to know of the LLVM IR module that a `.mir` file embeds.

use hashbrown::HashMap;
use index_vec::IndexVec;

use super::{Align, GlobalId};

/// The globals of a module. It is read once, and then shared by all functions and threads.
#[derive(Clone, Debug, Default)]
pub struct IrModule {
    globals: IndexVec<GlobalId, Global>,
    by_name: HashMap<String, GlobalId>,
}

/// A global variable or a function.
#[derive(Clone, Debug, Default)]
pub struct Global {
    /// Without the `@`, quotes or escapes.
    pub name: String,
    pub address_space: u32,
    /// The module only declares it.
    pub is_declaration: bool,
    /// It resolves within the code object: by linkage, visibility or `dso_local`.
    pub is_local: bool,
    pub kind: GlobalKind,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(IrVariable),
    Function(IrFunction),
}

impl Default for GlobalKind {
    fn default() -> Self {
        GlobalKind::Function(IrFunction::default())
    }
}

#[derive(Clone, Debug, Default)]
pub struct IrVariable {
    pub size: u64,
    pub align: Align,
    pub is_constant: bool,
    /// The address that `!absolute_symbol` fixes.
    pub absolute_address: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct IrFunction {
    /// Such as `amdgpu_kernel`; empty for the ordinary one.
    pub calling_convention: String,
    /// Keys and values, without quotes; a flag has an empty value.
    pub attributes: Vec<(String, String)>,
    /// From `!reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
}

impl IrFunction {
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

impl IrModule {
    pub fn add(&mut self, global: Global) -> GlobalId {
        self.by_name.insert(global.name.clone(), self.globals.next_idx());
        self.globals.push(global)
    }

    pub fn globals(&self) -> &IndexVec<GlobalId, Global> {
        &self.globals
    }

    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.by_name.get(name).copied()
    }

    pub fn function(&self, name: &str) -> Option<&IrFunction> {
        match &self.globals[self.find(name)?].kind {
            GlobalKind::Function(function) => Some(function),
            GlobalKind::Variable(_) => None,
        }
    }
}
