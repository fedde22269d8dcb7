//! Code objects, as a loader reads them. `.ci/objects` holds them against LLVM's tools.

use gmirc::build::{Axis, ProgramBuilder};
use gmirc::{ErrorKind, Program, Target};
use object::{Object, ObjectSection, ObjectSymbol};

fn squares(target: &Target) -> Program {
    let mut builder = ProgramBuilder::new(target);
    let kernel = builder.kernel("squares", |k| {
        let i = k.global_id(Axis::X);
        k.buffer::<u32>("out").store(i, i * i);
    });
    kernel.unwrap();
    builder.finish().unwrap()
}

/// The address of a symbol, and its bytes.
fn symbol<'a>(file: &object::File<'a>, name: &str) -> (u64, &'a [u8]) {
    let symbol = file.symbols().find(|symbol| symbol.name() == Ok(name)).unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    (symbol.address(), section.data_range(symbol.address(), symbol.size()).unwrap().unwrap())
}

fn metadata(file: &object::File<'_>) -> rmpv::Value {
    rmpv::decode::read_value(&mut &file.section_by_name(".note").unwrap().data().unwrap()[20..]).unwrap()
}

#[test]
fn the_exported_descriptor_leads_to_the_code() {
    for (gpu, end) in [("gfx803", 0xbf81_0000_u32), ("gfx950", 0xbf81_0000), ("gfx1101", 0xbfb0_0000)] {
        let target = Target::new(gpu).unwrap();
        let bytes = squares(&target).to_code_object(&target).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        assert!(file.dynamic_symbols().any(|symbol| symbol.name() == Ok("squares.kd")));
        let ((head, descriptor), (start, code)) = (symbol(&file, "squares.kd"), symbol(&file, "squares"));
        assert_eq!(head.wrapping_add_signed(i64::from_le_bytes(descriptor[16..24].try_into().unwrap())), start);
        assert!(head % 64 == 0 && start % 256 == 0 && code.ends_with(&end.to_le_bytes()), "{gpu}");
        let argument = &metadata(&file)["amdhsa.kernels"][0][".args"][0];
        assert_eq!(
            (argument[".name"].as_str(), argument[".value_kind"].as_str()),
            (Some("out"), Some("global_buffer"))
        );
    }
}

#[test]
fn the_target_names_the_modes_that_were_chosen() {
    let target = Target::new("gfx942").unwrap().with_features("-xnack,+sramecc").unwrap();
    let bytes = squares(&target).to_code_object(&target).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    assert_eq!(metadata(&file)["amdhsa.target"].as_str(), Some("amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"));
    assert!(matches!(file.flags(), object::FileFlags::Elf { e_flags: 0xe4c, abi_version: 4, .. }));
}

#[test]
fn an_address_reaches_its_variable() {
    let target = Target::new("gfx900").unwrap();
    let text = "--- |
  @first = internal addrspace(1) global i8 7
  @table = internal addrspace(1) global [2 x i16] [i16 258, i16 772], align 2
  define void @f() { ret void }
...
---
name: f
body: |
  bb.0:
    %address:_(p1) = G_GLOBAL_VALUE @table
    $vgpr0_vgpr1 = COPY %address
    SI_RETURN implicit $vgpr0_vgpr1
";
    let bytes = Program::parse(text, &target).unwrap().to_code_object(&target).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let ((start, code), (table, contents)) = (symbol(&file, "f"), symbol(&file, "table"));
    // A wait, `S_GETPC_B64`, and two additions with their literals.
    let distance = i64::from_le_bytes([&code[12..16], &code[20..24]].concat().try_into().unwrap());
    assert_eq!(((start + 8).wrapping_add_signed(distance), contents), (table, &[2, 1, 4, 3][..]));
}

#[test]
fn a_gpu_whose_hazards_are_not_known_is_refused() {
    for (gpu, features) in
        [("gfx908", ""), ("gfx90a", ""), ("gfx1010", ""), ("gfx1100", "+wavefrontsize64"), ("gfx1150", "")]
    {
        let target = Target::new(gpu).unwrap().with_features(features).unwrap();
        let error = squares(&target).to_code_object(&target).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains(gpu), "{error}");
    }
}
