//! The two kinds of metadata in the bodies of functions that matter after the IR translator.

use hashbrown::{HashMap, HashSet};
use memchr::memmem::Finder;

use crate::text::cursor::{Cursor, is_identifier_byte};
use crate::text::names;

/// The labels of the blocks of a definition that end in a conditional branch that is noted as uniform.
pub(super) fn uniform_branches(definition: &str, branches: &Finder<'_>) -> HashSet<String> {
    let (mut labels, mut block_start) = (HashSet::new(), 0);
    for at in branches.find_iter(definition.as_bytes()) {
        let line = Cursor::new(definition, at).rest_of_line();
        if line.contains("!amdgpu.uniform") || line.contains("!structurizecfg.uniform") {
            match last_label(&definition[block_start..at]) {
                Some(label) => labels.insert(label),
                None => block_start == 0 && labels.insert(String::new()),
            };
        }
        block_start = at;
    }
    labels
}

fn last_label(code: &str) -> Option<String> {
    memchr::memrchr_iter(b':', code.as_bytes()).find_map(|colon| {
        // No instruction has a colon outside quotes and comments, so most blocks have just the one.
        let before = &code[..colon];
        let start = match before.strip_suffix('"') {
            Some(open) => open.rfind('"')?,
            None => colon - before.bytes().rev().take_while(|&byte| is_identifier_byte(byte)).count(),
        };
        let starts_line = code[..start].trim_end_matches([' ', '\t']).ends_with('\n');
        Some(names::read(&mut Cursor::new(before, start)).ok().filter(|_| starts_line)?.into_owned())
    })
}

/// The address space in a node such as `!{!"amdgpu-synchronize-as", !"local"}`, from just after its brace.
pub(super) fn fenced_space(mut node: Cursor<'_>) -> Option<String> {
    (node.eat_text("!\"amdgpu-synchronize-as\"") && node.eat_mark(b',') && node.eat(b'!')).then_some(())?;
    node.string().ok().map(str::to_owned)
}

/// Adds the nodes that list some of those.
pub(super) fn gather_fenced_spaces(spaces: &mut HashMap<u32, Vec<String>>, lists: &[(u32, Cursor<'_>)]) {
    if spaces.is_empty() {
        return;
    }
    let mut gathered = Vec::new();
    for &(number, mut list) in lists {
        let mut own = Vec::new();
        while list.eat(b'!') {
            own.extend(list.name().parse::<u32>().ok().and_then(|item| spaces.get(&item)?.first().cloned()));
            list.eat_mark(b',');
        }
        gathered.extend((!own.is_empty()).then_some((number, own)));
    }
    spaces.extend(gathered);
}

/// The scopes that the fences of a function name, each once. `fences` finds what stands before such a name.
pub(super) fn fence_scopes(definition: &str, fences: &memchr::memmem::Finder<'_>) -> Vec<String> {
    let starts = fences.find_iter(definition.as_bytes()).map(|at| at + fences.needle().len());
    let names = std::collections::BTreeSet::from_iter(starts.filter_map(|start| definition[start..].split('"').next()));
    names.into_iter().map(str::to_owned).collect()
}

/// The strings of the nodes that a list such as `!{!0, !1}` names.
pub(super) fn strings_in(list: &str, nodes: &HashMap<u32, String>) -> Vec<String> {
    let numbers = list.split([',', '{', '}']).filter_map(|item| item.trim().strip_prefix('!')?.parse::<u32>().ok());
    numbers.filter_map(|number| Some(names::unescaped(nodes.get(&number)?).into_owned())).collect()
}
