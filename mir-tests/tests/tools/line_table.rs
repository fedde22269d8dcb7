//! The DWARF of a code object. `.ci/clang` has LLVM's tools read it.

use gmirc::{FileType, Program, Target};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

const WITH_LINES: &str = include_str!("../../fixtures/code-object/line-table.mir");
/// `DW_LNE_set_address`, with the length of its operand.
const SET_ADDRESS: [u8; 3] = [0, 9, 2];

fn compile(text: &str, file_type: FileType) -> Vec<u8> {
    let target = Target::new("gfx900").unwrap();
    Program::parse(text, &target).unwrap().to_binary(&target).unwrap().to_bytes(file_type).unwrap()
}

fn section(object: &[u8], name: &str) -> Option<Vec<u8>> {
    Some(object::File::parse(object).unwrap().section_by_name(name)?.data().unwrap().to_vec())
}

#[test]
fn lines_change_no_code() {
    let [with, without] =
        [WITH_LINES, &WITH_LINES.replace("!DIFile", "!Other")].map(|it| compile(it, FileType::Loadable));
    assert_eq!(section(&with, ".text"), section(&without, ".text"));
    for name in [".debug_line", ".debug_info", ".debug_abbrev"] {
        assert!(section(&with, name).is_some() && section(&without, name).is_none(), "{name}");
    }
}

#[test]
fn a_sequence_starts_at_its_function() {
    let object = compile(WITH_LINES, FileType::Loadable);
    let address = object::File::parse(&*object).unwrap().symbol_by_name("f").unwrap().address();
    let start = [&SET_ADDRESS[..], &address.to_le_bytes()].concat();
    assert!(section(&object, ".debug_line").unwrap().windows(start.len()).any(|bytes| bytes == start));
}

#[test]
fn a_linker_is_told_to_fill_that_address_in() {
    let object = compile(WITH_LINES, FileType::Relocatable);
    let file = object::File::parse(&*object).unwrap();
    let lines = file.section_by_name(".debug_line").unwrap();
    let [(at, relocation)] = &lines.relocations().collect::<Vec<_>>()[..] else { panic!("one function has lines") };
    let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("{relocation:?}") };
    assert!(lines.data().unwrap()[..*at as usize].ends_with(&SET_ADDRESS));
    assert_eq!(
        file.symbol_by_index(symbol).unwrap().section_index(),
        file.section_by_name(".text").map(|it| it.index())
    );
}
