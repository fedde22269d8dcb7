//! An IR module that was not read from a `.mir` file, as the first document of one. It says all that the passes and
//! llc ask of a module, and its functions have no code.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use crate::text::{names, shared_array_name};
use crate::*;

/// `functions` name the shared arrays that no variable stands for.
pub fn write_module(isa: &Isa, module: &IrModule, functions: &[Function], out: &mut dyn Write) -> fmt::Result {
    let taken = module.name_nodes.keys().chain(module.fenced_spaces.keys());
    let first_node = taken.max().map_or(0, |last| last + 1);
    let mut writer = ModuleWriter { module, out, first_node, nodes: Vec::new() };
    writeln!(writer.out, "--- |\n  target triple = {}", quoted(module.triple.as_bytes()))?;
    // llc numbers the scopes as it meets them.
    let mut scopes = if module.is_translated() { isa.sync_scopes } else { &[] };
    let mut bodies = functions.iter().peekable();
    for (id, global) in module.globals().iter_enumerated() {
        match &global.kind {
            GlobalKind::Variable(variable) => writer.variable(id, variable)?,
            GlobalKind::Function(function) if global.is_declaration => writer.signature(global, function)?,
            GlobalKind::Function(function) => {
                writer.signature(global, function)?;
                let named = function.fence_scopes.iter().map(String::as_str);
                let scopes = std::mem::take(&mut scopes).iter().copied().chain(named);
                writer.body(bodies.next_if(|body| body.name == global.name), scopes)?;
            }
        }
        writeln!(writer.out)?;
    }
    writer.metadata()?;
    writeln!(writer.out, "...")
}

struct ModuleWriter<'a> {
    module: &'a IrModule,
    out: &'a mut dyn Write,
    /// The items of the nodes that have been named so far, whose numbers start at `first_node`.
    nodes: Vec<String>,
    first_node: u32,
}

impl ModuleWriter<'_> {
    fn node(&mut self, items: impl IntoIterator<Item = impl Display>) -> String {
        self.nodes.push(listed(items));
        format!("!{}", self.first_node as usize + self.nodes.len() - 1)
    }

    fn properties(&mut self, global: &Global) -> fmt::Result {
        let is_implied = !global.visibility.is_empty() || matches!(global.linkage, "private" | "internal");
        let words = [global.linkage, if global.is_local && !is_implied { "dso_local" } else { "" }, global.visibility];
        words.iter().filter(|word| !word.is_empty()).try_for_each(|word| write!(self.out, "{word} "))
    }

    fn variable(&mut self, id: GlobalId, variable: &IrVariable) -> fmt::Result {
        let global = &self.module.globals()[id];
        let external = if global.is_declaration && global.linkage.is_empty() { "external " } else { "" };
        write!(self.out, "\n  @{} = {external}", spelled(&global.name))?;
        self.properties(global)?;
        let kind = if variable.is_constant { "constant" } else { "global" };
        write!(self.out, "addrspace({}) {kind} ", global.address_space)?;
        if variable.is_initialized {
            let members = self.members(&self.module.initializer(id).map_err(|_| fmt::Error)?, variable.size);
            let values = members.iter().map(|(ty, value)| format!("{ty} {value}"));
            write!(self.out, "<{{ {} }}> <{{ {} }}>", listed(members.iter().map(|member| &member.0)), listed(values))?;
        } else {
            write!(self.out, "[{} x i8]{}", variable.size, if global.is_declaration { "" } else { " poison" })?;
        }
        write!(self.out, ", align {}", variable.align.bytes())?;
        let Some(address) = variable.absolute_address else { return Ok(()) };
        let bounds = self.node([address, address + 1].map(|bound| format!("i32 {bound}")));
        write!(self.out, ", !absolute_symbol {bounds}")
    }

    /// The types and values of a packed structure with these contents.
    fn members(&self, contents: &Initializer, size: u64) -> Vec<(String, String)> {
        let bytes = |count: u64| format!("[{count} x i8]");
        let runs = contents
            .runs
            .iter()
            .map(|(at, run)| (*at, run.len() as u64, (bytes(run.len() as u64), format!("c{}", quoted(run)))));
        let addresses = contents.relocations.iter().map(|it| (it.offset, it.size, self.address(it)));
        let mut parts: Vec<_> = runs.chain(addresses).collect();
        parts.sort_by_key(|part| part.0);
        let (mut members, mut end) = (Vec::new(), 0);
        let zeros = |count: u64| (count > 0).then(|| (bytes(count), "zeroinitializer".to_owned()));
        for (at, size, member) in parts {
            members.extend(zeros(at - end).into_iter().chain([member]));
            end = at + size;
        }
        members.extend(zeros(size - end));
        members
    }

    fn address(&self, &Relocation { target, addend, address_space, .. }: &Relocation) -> (String, String) {
        let target = &self.module.globals()[target];
        let [own, stored] = [target.address_space, address_space].map(|space| format!("ptr addrspace({space})"));
        let address = format!("getelementptr (i8, {own} @{}, i64 {addend})", spelled(&target.name));
        let value = if own == stored { address } else { format!("addrspacecast ({own} {address} to {stored})") };
        (stored, value)
    }

    fn signature(&mut self, global: &Global, function: &IrFunction) -> fmt::Result {
        write!(self.out, "\n  {} ", if global.is_declaration { "declare" } else { "define" })?;
        self.properties(global)?;
        if !function.calling_convention.is_empty() {
            write!(self.out, "{} ", function.calling_convention)?;
        }
        let name_of = |index| function.argument_names.get(index).map_or("", String::as_str);
        let parameters = function.arguments.iter().enumerate().map(|(index, it)| parameter(it, name_of(index)));
        let result = function.simple_result.unwrap_or("void");
        write!(self.out, "{result} @{}({})", spelled(&global.name), listed(parameters))?;
        for (key, value) in function.attributes.iter() {
            match (key.as_str(), value.as_str()) {
                ("strictfp", _) => write!(self.out, " strictfp")?,
                (_, "") => write!(self.out, " {}", quoted(key.as_bytes()))?,
                _ => write!(self.out, " {}={}", quoted(key.as_bytes()), quoted(value.as_bytes()))?,
            }
        }
        for (kind, integers) in &function.metadata {
            let node = self.node(integers.iter().map(|integer| format!("i32 {integer}")));
            write!(self.out, " !{kind} {node}")?;
        }
        for (kind, strings) in &function.string_lists {
            let node = self.node(strings.iter().map(|string| string_node(string)));
            write!(self.out, " !{kind} {node}")?;
        }
        Ok(())
    }

    /// It only names what the machine code refers to.
    fn body<'s>(&mut self, code: Option<&Function>, scopes: impl Iterator<Item = &'s str>) -> fmt::Result {
        let accesses = code.into_iter().flat_map(|code| code.all_insts().flat_map(|inst| code.memory_operands(inst)));
        let arrays = accesses.filter_map(|it| if let MemBase::Array(array) = it.base { Some(array) } else { None });
        writeln!(self.out, " {{")?;
        for array in BTreeSet::from_iter(arrays) {
            // An access can lie anywhere in its array, so LLVM must know nothing of this pointer.
            writeln!(self.out, "    %{} = load ptr addrspace(3), ptr addrspace(1) poison", shared_array_name(array))?;
        }
        for scope in scopes {
            writeln!(self.out, "    fence syncscope({}) acquire", quoted(scope.as_bytes()))?;
        }
        write!(self.out, "    unreachable\n  }}")
    }

    fn metadata(&mut self) -> fmt::Result {
        let module = self.module;
        let flags = module.flags.iter().map(|(name, value)| format!("i32 1, {}, i32 {value}", string_node(name)));
        let flags = listed(flags.map(|flag| self.node([flag])));
        writeln!(self.out, "\n  !llvm.module.flags = !{{{flags}}}")?;
        if let Some(formats) = &module.printf_formats {
            let formats = listed(formats.iter().map(|format| self.node([string_node(format)])));
            writeln!(self.out, "  !llvm.printf.fmts = !{{{formats}}}")?;
        }
        let mut nodes = Vec::from_iter(module.name_nodes.iter().map(|(&number, name)| (number, string_node(name))));
        for (&number, spaces) in BTreeSet::from_iter(&module.fenced_spaces) {
            let tags = spaces.iter().map(|space| self.node(["amdgpu-synchronize-as", space].map(string_node)));
            nodes.push((number, listed(tags)));
        }
        nodes.sort_unstable();
        nodes.extend((self.first_node..).zip(self.nodes.drain(..)));
        nodes.iter().try_for_each(|(number, items)| writeln!(self.out, "  !{number} = !{{{items}}}"))
    }
}

fn parameter(argument: &IrArgument, name: &str) -> String {
    let mut text = match (argument.simple_type, argument.address_space) {
        (Some(ty), _) => ty.to_owned(),
        (_, Some(space)) if !argument.is_byref => {
            let align = argument.pointee_align.map_or(String::new(), |align| format!(" align {}", align.bytes()));
            format!("ptr addrspace({space}){align}")
        }
        // Only its place among the arguments matters any more.
        _ => format!("ptr addrspace(4) byref([{} x i8]) align {}", argument.size, argument.align.bytes()),
    };
    let access = match (argument.is_never_read, argument.is_never_written) {
        (true, true) => " readnone",
        (true, false) => " writeonly",
        (false, true) => " readonly",
        (false, false) => "",
    };
    text.extend([if argument.is_noalias { " noalias" } else { "" }, access]);
    if name.is_empty() { text } else { format!("{text} %{}", spelled(name)) }
}

fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

fn spelled(name: &str) -> String {
    let mut text = Vec::new();
    names::write(name, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    names::write_quoted(bytes, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

fn string_node(string: &str) -> String {
    format!("!{}", quoted(string.as_bytes()))
}
