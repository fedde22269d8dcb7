//! Files that are hostile, refused, or from versions after LLVM 22. The numbers are those of LLVM's `LLVMBitCodes.h`.

use gmir_llvm_ir::ErrorKind::{self, *};

use crate::dump::dump;
use crate::links;
use crate::writer::Writer;

const HUGE: u64 = 4_000_000_000;
const GROUPS: u64 = 10;
const CONSTANTS: u64 = 11;
const METADATA: u64 = 15;
const TYPES: u64 = 17;

/// 0 is `i64`, 1 `ptr`, 2 `void`, 3 `void (ptr, i64)`, 4 `i65536` and 5 `[2 x i64]`.
pub fn with_types(contents: impl FnOnce(&mut Writer) -> &mut Writer) -> Vec<u8> {
    let types: [&[u64]; _] = [&[7, 64], &[25, 0], &[2], &[21, 0, 2, 1, 0], &[7, 65536], &[11, 2, 0]];
    Writer::file(b"fg", |module| _ = contents(module.records(TYPES, &types)))
}

fn with_block(kind: u64, records: &[&[u64]]) -> Vec<u8> {
    with_types(|module| module.records(kind, records))
}

/// The function is value 0, and its arguments are 1 and 2.
fn with_body(records: &[&[u64]]) -> Vec<u8> {
    with_types(|module| {
        module
            .record(8, &[0, 1, 3, 0, 0, 0, 0, 0, 0, 0])
            .records(21, &[b"\x01deopt".map(u64::from)])
            .records(12, records)
    })
}

#[track_caller]
fn refuses(file: Vec<u8>, kind: ErrorKind, words: &str) {
    let error = dump(&file).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[track_caller]
fn shows(file: Vec<u8>, words: &str) {
    let text = dump(&file).unwrap();
    assert!(text.contains(words), "{text}");
}

#[test]
fn counts_must_fit_in_the_file() {
    refuses(with_types(|module| module.head(2, HUGE)), Invalid, "ends too early");
    refuses(with_types(|module| module.define(HUGE)), Invalid, "ends too early");
    let array = |width| {
        with_types(|module| {
            module.define(3).literal(2).encoding(3, None).encoding(1, Some(width)).short(0).variable(HUGE, 6)
        })
    };
    refuses(array(0), Invalid, "no width");
    refuses(array(1), Invalid, "ends too early");
    refuses(array(33), Invalid, "impossible width");
    refuses(with_types(|module| module.define(1).encoding(2, Some(1))), Invalid, "impossible width");
    refuses(with_types(|module| module.head(2, 1).fixed(!0, 64).fixed(!0, 64)), Invalid, "ends too early");
    refuses(with_block(METADATA, &[&[35, HUGE, 0]]), Invalid, "overrun");
    refuses(with_block(GROUPS, &[&[3, 1, 1, 8, 94, HUGE, 64]]), Invalid, "too short");
    refuses(with_body(&[&[1, HUGE], &[11, HUGE - 1]]), Invalid, "not as many blocks");
}

#[test]
fn a_few_bits_cannot_ask_for_much() {
    let literals = with_types(|module| {
        (0..100).fold(module.define(100), |module, _| module.literal(16));
        (0..1000).fold(module, |module, _| module.short(0))
    });
    refuses(literals, LimitExceeded, "fields in a block");
    let names = Writer::file(&[b'f'; 1 << 16], |module| {
        (0..100).fold(module.records(TYPES, &[[3]]), |module, _| module.record(7, &[0, 1 << 16, 0, 2, 0, 0, 0, 0]));
    });
    refuses(names, LimitExceeded, "expands");
    refuses(with_block(CONSTANTS, &[&[1, 4][..], &[5, 2]].repeat(1000)), LimitExceeded, "expands");
    let declarations = Writer::file(b"", |module| {
        module.records(TYPES, &[vec![3], [vec![21], vec![0; 10_000]].concat()]);
        (0..1000).fold(module, |module, _| module.record(8, &[0, 0, 1, 0, 1, 0, 0, 0, 0, 0]));
    });
    refuses(declarations, LimitExceeded, "expands");
    let far_parameter = with_types(|module| {
        module.records(GROUPS, &[[3, 1, HUGE, 0, 5]]).records(9, &[[2, 1]]).record(8, &[0, 1, 3, 0, 1, 0, 1, 0, 0, 0])
    });
    refuses(far_parameter, LimitExceeded, "expands");
}

#[test]
fn numbers_must_name_something() {
    refuses(with_block(TYPES, &[&[11, 1, HUGE]]), Invalid, "no type number");
    refuses(with_block(CONSTANTS, &[&[1, 5], &[7, HUGE, HUGE]]), Invalid, "no constant number");
    refuses(with_block(METADATA, &[&[3, HUGE]]), Invalid, "no metadata node number");
    refuses(with_body(&[&[1, 1], &[58, HUGE, 0], &[10]]), Invalid, "no value number");
    refuses(with_body(&[&[1, 1], &[11, 1]]), Invalid, "no block number 1");
    refuses(with_body(&[&[1, 1], &[10], &[58, 1]]), Invalid, "not as many blocks");
}

#[test]
fn cycles_and_deep_nesting_are_refused() {
    refuses(with_block(TYPES, &[&[11, 1, 1], &[18, 0, 0]]), Invalid, "holds itself");
    refuses(with_block(CONSTANTS, &[&[1, 0], &[10, 0, 1, 1], &[10, 0, 0, 0]]), Invalid, "holds itself");
    const LENGTH: u64 = 20_000;
    let arrays: Vec<_> = (1..LENGTH).map(|next| vec![11, 1, next]).chain([vec![3]]).collect();
    refuses(with_types(|module| module.records(TYPES, &arrays)), LimitExceeded, "nesting of the type");
    let forward: Vec<_> = (1..LENGTH).map(|next| vec![10, 0, next, next]).chain([vec![2]]).collect();
    let backward: Vec<_> = [vec![2]].into_iter().chain((0..LENGTH).map(|last| vec![10, 0, last, last])).collect();
    for sums in [forward, backward] {
        refuses(with_types(|module| module.records(CONSTANTS, &sums)), LimitExceeded, "nesting of the constant");
    }
}

#[test]
fn constants_must_fit_their_types() {
    let misfits: [&[&[u64]]; _] = [
        &[&[1, 1], &[4, 2]],
        &[&[1, 0], &[6, 2]],
        &[&[1, 2], &[2]],
        &[&[1, 5], &[22, 1, 2, 3]],
        &[&[1, 5], &[8, 1, 2]],
    ];
    misfits.into_iter().for_each(|records| refuses(with_block(CONSTANTS, records), Invalid, "does not fit its type"));
}

#[test]
fn what_has_no_meaning_here_is_named() {
    refuses(with_body(&[&[1, 1], &[39, 1]]), Unsupported, "exception handling");
    refuses(with_body(&[&[1, 1], &[31, 1, 2]]), Unsupported, "indirectbr");
    refuses(with_body(&[&[1, 1], &[55, 0], &[34, 0, 1 << 15, 3, 3, 2, 1]]), Unsupported, "bundle \"deopt\"");
    refuses(with_body(&[&[1, 1], &[59, 2, 1, 33, 0, 2, 1, 4]]), Unsupported, "elementwise");
    refuses(with_body(&[&[1, 1], &[99]]), Unsupported, "instruction of code 99");
    refuses(with_body(&[&[1, 1], &[58, 1, 1]]), Unsupported, "a form of the instruction");
    refuses(with_block(CONSTANTS, &[&[1, 1], &[21, 1, 0, 0]]), Unsupported, "blockaddress");
    refuses(with_block(TYPES, &[&[3], &[12, 4, 0, 1]]), Unsupported, "scalable");
    refuses(with_block(GROUPS, &[&[3, 1, 1, 0, 47]]), Unsupported, "swifterror");
    refuses(with_block(GROUPS, &[&[3, 1, 1, 0, 999]]), Unsupported, "attribute of code 999");
    refuses(with_types(|module| module.record(7, &[0, 1, 0, 2, 0, 0, 0, 0, 0, 1])), Unsupported, "thread_local");
    let one = with_types(|module| module);
    refuses([&one, &one[4..]].concat(), Unsupported, "more than one module");
}

#[test]
fn a_fault_in_a_body_names_its_function() {
    let error = links(&with_body(&[&[1, 1], &[10, 1]])).unwrap_err();
    assert!(error.to_string().ends_with(" (in '@f')"), "{error}");
}

#[test]
fn many_users_of_one_large_table_of_globals_are_refused() {
    const USERS: u64 = 200;
    const ENTRIES: usize = 50_000;
    let file = Writer::file(b"", |module| {
        module.records(TYPES, &[&[25, 0][..], &[11, ENTRIES as u64, 0]]);
        (0..USERS).fold(&mut *module, |module, _| module.record(7, &[0, 0, 1, 2, USERS + 1, 0, 0, 0]));
        module.records(CONSTANTS, &[vec![1, 1], [vec![7], vec![0; ENTRIES]].concat()]);
    });
    assert!(links(&file).unwrap_err().to_string().starts_with("the number of uses of globals is past the limit"));
}

#[test]
fn later_versions_are_read() {
    let attributes = with_types(|module| {
        // `denormal_fpenv(float: preservesign, dynamic)`, `memory(argmem: read)` with its version, and `flatten`.
        module.records(GROUPS, &[[3, 1, u32::MAX.into(), 1, 106, 0xd0, 1, 86, 2 << 56 | 1, 0, 108]]);
        module.records(9, &[[2, 1]]).record(8, &[0, 1, 3, 0, 1, 0, 1, 0, 0, 0])
    });
    shows(attributes, r#"[("denormal-fp-math-f32", "preserve-sign,dynamic"), ("memory", "read")]"#);
    shows(with_body(&[&[1, 1], &[3, 1, 0, 5, 1 | 2 << 1], &[10]]), "Cast(UiToFp) Flags(NNAN | NNEG)");
    let bytes = Writer::file(b"f", |module| {
        module.records(TYPES, &[&[27, 64][..], &[25, 0], &[21, 0, 1]]).record(8, &[0, 1, 2, 0, 0, 0, 0, 0, 0, 0]);
        module.records(CONSTANTS, &[[1, 0], [35, 14]]).records(12, &[&[1, 1][..], &[3, 1, 1, 11], &[10, 1]]);
    });
    shows(bytes, "Cast(IntToPtr) Flags(0x0) [i64/8 [7]]");
}
