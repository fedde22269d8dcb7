//! Opcodes: their constants, operands and needs.

use std::collections::HashMap;

use crate::rows::{Pool, Row};
use crate::source::{flags, name_table, needs};

pub struct Generated {
    pub constants: String,
    pub tables: String,
    /// The name of each operation, with its first opcode.
    pub operations: HashMap<String, String>,
}

/// The parts of a name that choose a `Form` of an operation.
const ALU_FORMS: &[&str] = &["e32", "e64", "dpp", "sdwa", "mac", "vgprcd"];
const MEMORY_FORMS: &[&str] =
    &["RTN", "SADDR", "SVS", "ST", "OFFSET", "OFFEN", "IDXEN", "BOTHEN", "IMM", "SGPR", "ec", "t16", "nsa", "exact"];
const MEMORY_ENCODINGS: &[&str] = &["Smem", "Ds", "Flat", "Global", "Scratch", "Mubuf", "Mtbuf", "Image"];

/// The parts of a name that only tell how some GPUs spell an operation.
const SPELLINGS: &[&str] = &[
    "t16", "fake16", "opsel", "vi", "gfx80", "gfx9", "gfx90a", "gfx10", "gfx11", "twoaddr", "w32", "w64", "f8", "f6",
    "f4", "16bank", "sa",
];

pub fn generate(rows: Vec<Row>) -> Generated {
    let (mut operations, mut shapes, mut traits, mut needs): (Pool, Pool, Pool, Pool) = Default::default();
    let mut forms = Pool::default();
    let mut opcodes: Vec<_> = (rows.into_iter().flat_map(with_true16_forms))
        .map(|row| {
            let (operation, form) = split_name(&row);
            (operations.number(&operation), form, row)
        })
        .collect();
    opcodes.sort_by_key(|&(operation, ..)| operation);

    let (mut constants, mut descs, mut names, mut name_starts) = (String::new(), String::new(), String::new(), vec![0]);
    for (number, (operation, form, row)) in opcodes.iter().enumerate() {
        let Row { name, section, .. } = row;
        let encoding = &section[0];
        let Traits { props, implicit_defs, implicit_uses, features, marks } = Traits::read(row);
        let shape = shapes.number(&if encoding == "Generic" { String::new() } else { shape_source(row) });
        let results = row.fields[0].split_once('=').map_or(0, |(results, _)| results.split_whitespace().count());
        let info = traits.number(&match encoding.as_str() {
            "Generic" => format!("OpcodeInfo::with_signature({:?}, {props})", row.fields[0]),
            _ => format!("machine({props}, {results}, &SHAPE_{shape}, &[{implicit_defs}], &[{implicit_uses}])"),
        });
        constants += &format!("pub const {name}: Opcode = nth({number});\n");
        names += name;
        name_starts.push(names.len());
        let (form, needs) = (forms.number(&format!("({form}, {marks})")), needs.number(&features));
        descs += &format!("desc({encoding}, FORM_{form}, {operation}, {shape}, {needs}, {info}),\n");
    }

    let mut tables =
        format!("pub(crate) const COUNT: usize = {};\nstatic DESCS: &[Desc] = &[{descs}];\n", opcodes.len());
    tables += &format!("static NAMES: &str = {names:?};\nstatic NAME_STARTS: &[u32] = &{name_starts:?};\n");
    tables += &format!("static INFOS: &[OpcodeInfo] = &[{}];\n", traits.values.join(",\n"));
    let mut shape_list = String::new();
    for (number, operands) in shapes.values.iter().enumerate() {
        let count = operands.matches("operand(").count();
        tables += &format!("const SHAPE_{number}: Operands<{count}> = Operands::new([{operands}]);\n");
        shape_list += &format!("Shape::new(&SHAPE_{number}.descs),\n");
    }
    for (number, form) in forms.values.iter().enumerate() {
        tables += &format!("const FORM_{number}: (Form, Mark) = {form};\n");
    }
    let first_opcode = |operation| opcodes.partition_point(|opcode| opcode.0 < operation);
    let starts: Vec<_> = (0..=operations.values.len()).map(first_opcode).collect();
    tables += &format!("static SHAPES: &[Shape] = &[{shape_list}];\n");
    tables += &format!("static NEEDS: &[Needs] = &[{}];\n", needs.values.join(",\n"));
    tables += &format!("static OPERATION_NAMES: &[&str] = &{:?};\n", operations.values);
    tables += &format!("static OPERATION_STARTS: &[u16] = &{starts:?};\n");
    tables += &name_table(&opcodes.iter().map(|(.., row)| row.name.clone()).collect::<Vec<_>>());
    let first_names = starts.iter().filter_map(|&start| Some(opcodes.get(start)?.2.name.clone()));
    Generated { constants, tables, operations: operations.values.into_iter().zip(first_names).collect() }
}

/// The name of the operation, and the source of the `Form`.
fn split_name(row: &Row) -> (String, String) {
    let forms = if MEMORY_ENCODINGS.contains(&row.section[0].as_str()) { MEMORY_FORMS } else { ALU_FORMS };
    let (form, mut operation): (Vec<_>, Vec<_>) = row.name.split('_').partition(|part| forms.contains(part));
    operation.retain(|part| !SPELLINGS.contains(part));
    let form: String = form.iter().map(|part| format!(".union(Form::{})", part.to_uppercase())).collect();
    (operation.join("_"), format!("Form::empty(){form}"))
}

/// A row marked `true16` or `only16` also stands for its `_fake16` and `_t16` forms.
fn with_true16_forms(mut row: Row) -> Vec<Row> {
    row.fields.resize(2, String::new());
    let Some(mark) = ["true16", "only16"].into_iter().find(|mark| row.fields[1].contains(mark)) else {
        return vec![row];
    };
    let form = |suffix: &str, operands: &str, features: &str| Row {
        name: row.name.replace("_e64", &format!("{suffix}_e64")),
        fields: vec![operands.to_owned(), row.fields[1].replace(mark, features)],
        section: row.section.clone(),
    };
    // The true form picks its halves by modifiers, so every source has them.
    let (results, sources) = row.fields[0].split_once('=').expect("a 16-bit instruction has a result");
    let needs_modifiers = |word: &str| value_type(word).is_some() && word != "mask";
    let modified = |word: &str| if needs_modifiers(word) { format!(" ~{word}") } else { format!(" {word}") };
    let sources: String = sources.split_whitespace().filter(|&word| word != "op_sel").map(modified).collect();
    let mut forms = vec![
        form("_t16", &format!("{results}={sources} op_sel"), "+RealTrue16"),
        form("_fake16", &row.fields[0], "+True16 -RealTrue16"),
    ];
    if mark == "true16" {
        forms.insert(0, form("", &row.fields[0], "-True16"));
    }
    forms
}

/// The last field of a row and that of its section, as source text.
struct Traits {
    props: String,
    implicit_defs: String,
    implicit_uses: String,
    features: String,
    marks: String,
}

impl Traits {
    fn read(row: &Row) -> Traits {
        let inherited = row.section.get(3).map_or("", String::as_str);
        // The order of implicit registers is the row's, then the section's.
        let mut words: Vec<_> = row.fields[1].split_whitespace().collect();
        words.extend(inherited.split_whitespace().filter(|word| !row.fields[1].split(' ').any(|own| own == *word)));
        let marked = |mark: char| words.iter().filter_map(move |word| word.strip_prefix(mark));
        let registers = |mark| marked(mark).map(|name| format!("reg::{}, ", name.to_uppercase())).collect();
        let mut props: Vec<_> = words.iter().copied().filter(|word| word.starts_with(char::is_alphabetic)).collect();
        if words.contains(&"<mode") && !words.contains(&">mode") {
            props.push("fp_exception");
        }
        Traits {
            props: flags("Props", props),
            implicit_defs: registers('>'),
            implicit_uses: registers('<'),
            features: needs(&words),
            marks: flags("Mark", marked('*')),
        }
    }
}

/// The `ValueType` that a word names, and its width.
fn value_type(word: &str) -> Option<(&'static str, u32)> {
    Some(match word {
        "mask" => ("LaneMask", 1),
        "i16" | "u16" | "b16" => ("I16", 16),
        "i32" | "u32" | "b32" => ("I32", 32),
        "i64" | "u64" | "b64" => ("I64", 64),
        "f16" => ("F16", 16),
        "bf16" => ("BF16", 16),
        "f32" => ("F32", 32),
        "f64" => ("F64", 64),
        "v2i16" => ("V2I16", 32),
        "v2f16" => ("V2F16", 32),
        "v2bf16" => ("V2BF16", 32),
        "v2f32" => ("V2F32", 64),
        _ => ("Wide", word.strip_prefix('b')?.parse().ok().filter(|&bits| bits > 64)?),
    })
}

/// The class of a home at a width, and whether a constant may stand there.
fn class_of(home: &str, bits: u32, is_true16: bool) -> (String, bool) {
    let bits = if bits == 16 && !is_true16 { 32 } else { bits };
    let class = match (home.trim_end_matches('?'), bits) {
        ("v" | "vs" | "s", 1) => "sreg_1_xexec".to_owned(),
        ("v" | "a", 16 | 32) => format!("{}gpr_{bits}", &home[..1]),
        ("v" | "a" | "s", _) => format!("{}reg_{bits}", &home[..1]),
        ("vs" | "av", _) => format!("{}_{bits}", &home[..2]),
        (class, _) => class.to_owned(),
    };
    (class.to_uppercase(), home.ends_with('?') && (bits != 1 || home != "vs?"))
}

fn role_source(role: &str) -> String {
    let capitalized = |word: &str| word[..1].to_uppercase() + &word[1..];
    format!("Role::{}", if role == "_" { "Other".to_owned() } else { role.split('_').map(capitalized).collect() })
}

fn shape_source(row: &Row) -> String {
    let (results, inputs) = row.fields[0].split_once('=').unwrap_or(("", &row.fields[0]));
    let is_true16 = row.name.contains("_t16");
    let mut source = String::new();
    for (words, defaults) in [(results, &row.section[1]), (inputs, &row.section[2])] {
        let mut defaults = defaults.split_whitespace().map(|slot| slot.split_once(':').expect("a role and a home"));
        for word in words.split_whitespace() {
            let (has_modifiers, word) = word.strip_prefix('~').map_or((false, word), |rest| (true, rest));
            let (early_clobber, word) = word.strip_suffix('!').map_or((false, word), |rest| (true, rest));
            let (word, tied_to) = word.split_once('@').map_or((word, None), |(word, to)| (word, to.parse::<u8>().ok()));
            let (role, word) = word.split_once(':').map_or((None, word), |(role, rest)| (Some(role), rest));
            let (home, word) = word.split_once('.').map_or((None, word), |(home, rest)| (Some(home), rest));
            let Some((ty, bits)) = value_type(word) else {
                source += &format!("operand({}, ValueType::Immediate, None, true), ", role_source(word));
                continue;
            };
            let default = if role.is_none() { defaults.next() } else { None };
            let missing = || panic!("{}: an operand lacks its role or home", row.name);
            let role = role.or(default.map(|slot| slot.0)).unwrap_or_else(missing);
            let (class, constant) =
                class_of(home.or(default.map(|slot| slot.1)).unwrap_or_else(missing), bits, is_true16);
            if has_modifiers {
                source += &format!("operand({}Modifiers, ValueType::Immediate, None, true), ", role_source(role));
            }
            source += &format!("operand({}, ValueType::{ty}, Some(class::{class}), {constant})", role_source(role));
            source += &tied_to.map_or(String::new(), |result| format!(".tied({result})"));
            source += if early_clobber { ".early(), " } else { ", " };
        }
    }
    source
}
