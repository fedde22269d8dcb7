//! What the passes need to know of the LLVM IR module that the functions belong to.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use index_vec::IndexVec;

use super::{Align, Function, GlobalId, Node, Operand};
use crate::text::module::{Positions, TypeTable};

/// The globals of a module. It is read or built once, and then shared by all functions and threads.
#[derive(Clone, Debug, Default)]
pub struct IrModule {
    globals: IndexVec<GlobalId, Global>,
    by_name: HashMap<String, GlobalId>,
    /// The `target triple`, or empty.
    pub triple: String,
    /// The metadata nodes that are lists of integers, by their number, with each integer sign-extended.
    pub(crate) integer_nodes: HashMap<u32, Vec<i64>>,
    /// The address spaces, such as `local`, that each `mmra` node lets a fence order.
    pub fenced_spaces: HashMap<u32, Vec<String>>,
    /// The nodes that are one string.
    pub name_nodes: HashMap<u32, String>,
    /// The integers of `!llvm.module.flags`.
    pub flags: Vec<(String, i64)>,
    /// The strings of `!llvm.printf.fmts`, if it has that.
    pub printf_formats: Option<Vec<String>>,
    /// The files that a [`SourcePosition`](crate::SourcePosition) may be in. Without any, there is no line table.
    pub source_files: Vec<SourceFile>,
    pub(crate) positions: Positions,
    pub(crate) types: TypeTable,
}

/// A file from which the front end made the module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// Where `name` starts, unless that is absolute. It may be empty.
    pub directory: String,
    pub name: String,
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
    /// Such as `internal` or `extern_weak`; empty for the ordinary external linkage.
    pub linkage: &'static str,
    /// `hidden`, `protected`, or empty.
    pub visibility: &'static str,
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
    /// It has an initializer other than `undef` or `poison`; see [`IrModule::initializer`].
    pub is_initialized: bool,
    pub definition: Definition,
}

/// Where the first contents of a variable come from.
#[derive(Clone, Debug)]
pub enum Definition {
    /// The type and the initializer as the module of a `.mir` file spells them. Most runs never ask for them.
    Spelled(String),
    Decoded(Initializer),
}

impl Default for Definition {
    fn default() -> Self {
        Definition::Decoded(Initializer::default())
    }
}

/// The first contents of a variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Initializer {
    /// Runs of bytes with their offsets, in ascending order. All else is zero: padding, what is undefined, and what
    /// lies under a relocation.
    pub runs: Vec<(u64, Vec<u8>)>,
    pub relocations: Vec<Relocation>,
}

/// The address of a global, stored in an initializer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    /// The number of bytes that it takes.
    pub size: u64,
    pub target: GlobalId,
    pub addend: i64,
    /// That of the stored pointer, which differs from the target's after an `addrspacecast`.
    pub address_space: u32,
}

/// A parameter of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IrArgument {
    /// The size of its type in memory, padding included; with `byref`, that of the type it refers to.
    pub size: u64,
    /// The alignment of that type, or with `byref` the stated one.
    pub align: Align,
    /// The address space, if it is a pointer.
    pub address_space: Option<u32>,
    /// The `align` of a pointer.
    pub pointee_align: Option<Align>,
    pub is_byref: bool,
    pub is_inreg: bool,
    pub is_noalias: bool,
    pub is_never_read: bool,
    pub is_never_written: bool,
    /// Its type, if that is [one word](SIMPLE_TYPES).
    pub simple_type: Option<&'static str>,
}

/// The types that a host language is likely to have too.
pub const SIMPLE_TYPES: [&str; 8] = ["void", "i1", "i8", "i16", "i32", "i64", "float", "double"];

#[derive(Clone, Debug, Default)]
pub struct IrFunction {
    /// Such as `amdgpu_kernel`; empty for the ordinary one.
    pub calling_convention: String,
    /// Keys and values, without quotes; a flag has an empty value. Functions share those of an attribute group.
    pub attributes: Arc<[(String, String)]>,
    /// From `!reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    pub arguments: Vec<IrArgument>,
    /// Those of a kernel. One that is only numbered has an empty name.
    pub argument_names: Vec<String>,
    /// The type of its result, if that is [one word](SIMPLE_TYPES).
    pub simple_result: Option<&'static str>,
    /// The attached nodes that are lists of integers, by kind without the `!`, such as `llvm.amdgcn.lds.kernel.id`.
    pub metadata: Vec<(String, Vec<i64>)>,
    /// The labels of the blocks whose conditional branch is noted as uniform. An entry block may have an empty one.
    pub uniform_branches: HashSet<String>,
    /// The scopes that its fences name.
    pub fence_scopes: Vec<String>,
    /// The attached nodes that list strings, by kind.
    pub string_lists: Vec<(String, Vec<String>)>,
}

impl IrFunction {
    /// The strings of an attached node, such as `kernel_arg_type`.
    pub fn strings(&self, kind: &str) -> &[String] {
        self.string_lists.iter().find(|(name, _)| name == kind).map_or(&[], |(_, strings)| strings)
    }

    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

impl IrModule {
    /// The flag of a module that our translator has made.
    pub const TRANSLATED: &str = "gmir-translated";

    /// If so, no optimizer of LLVM's back end has seen the functions, and each fence has the
    /// [number](super::SyncScope::fence_number) that the target gives its scope.
    pub fn is_translated(&self) -> bool {
        self.flag(IrModule::TRANSLATED).is_some()
    }

    pub fn kind_mut(&mut self, id: GlobalId) -> &mut GlobalKind {
        &mut self.globals[id].kind
    }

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

    /// The items of a node that lists integers, sign-extended.
    pub fn integers(&self, node: Node) -> Option<&[i64]> {
        let Node::Numbered(number) = node else { return None };
        self.integer_nodes.get(&number).map(Vec::as_slice)
    }

    /// The address spaces to which the `mmra` among an instruction's [notes](crate::Origin::notes) confines a fence.
    pub fn fenced_spaces(&self, notes: &str) -> Option<&[String]> {
        let node = notes.split(", ").find_map(|note| note.strip_prefix("mmra !"))?;
        self.fenced_spaces.get(&node.trim().parse::<u32>().ok()?).map(Vec::as_slice)
    }

    /// The string in a node such as `!0 = !{!"exec"}`, given the operand `!0`.
    pub fn name_in(&self, func: &Function, node: Operand) -> Option<&str> {
        let Operand::Opaque(node) = node else { return None };
        self.name_nodes.get(&func.symbol(node).strip_prefix('!')?.parse::<u32>().ok()?).map(String::as_str)
    }

    /// An integer among the module's flags, such as `amdhsa_code_object_version`.
    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flags.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }

    pub fn function(&self, name: &str) -> Option<&IrFunction> {
        match &self.globals[self.find(name)?].kind {
            GlobalKind::Function(function) => Some(function),
            GlobalKind::Variable(_) => None,
        }
    }
}
