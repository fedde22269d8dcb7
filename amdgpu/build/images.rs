//! Spells out `tables/image.txt` as ordinary instruction rows.

use crate::rows::{self, Row};

/// The parts of an operation's name that stand for a `Mark`.
const OPTIONS: [(&str, &str); 9] = [
    ("O", "offset"),
    ("B", "bias"),
    ("C", "compare"),
    ("D", "gradients"),
    ("CD", "gradients"),
    ("G16", "half_gradients"),
    ("L", "level"),
    ("CL", "level"),
    ("MIP", "level"),
];

pub fn rows(table: &str) -> Vec<Row> {
    let mut opcodes = Vec::new();
    for Row { name, fields, .. } in rows::read(table) {
        let [kind, data_words, address_words, encodings, traits] = &fields[..] else { panic!("{name}: five fields") };
        let numbers = |field: &str| field.split(' ').map(|word| word.parse().expect("a count")).collect::<Vec<usize>>();
        let extra = name.split('_').filter(|part| matches!(*part, "C" | "B" | "O")).count();
        let marks = name.split('_').filter_map(|part| OPTIONS.iter().find(|option| option.0 == part));
        let traits = &marks.fold(traits.clone(), |traits, (_, mark)| format!("{traits} *{mark}"));
        let address_words = numbers(address_words);
        for encoding in encodings.split_whitespace() {
            let (suffix, needs, fields) = describe(encoding);
            // Since gfx10 a sample may leave out its result, and only warm the cache.
            let has_blind_form = name.starts_with("SAMPLE") && matches!(encoding, "gfx10" | "gfx11");
            for data in numbers(data_words).into_iter().chain(has_blind_form.then_some(0)) {
                let (size, kind, traits) = match data {
                    0 => ("nortn".to_owned(), "blind_sample", format!("{traits} store")),
                    _ => (format!("V{data}"), kind.as_str(), traits.clone()),
                };
                for address in address_words[0] + extra..=address_words[1] + extra {
                    let mut add = |nsa: &str, parts: &[usize]| {
                        opcodes.push(Row {
                            name: format!("IMAGE_{name}_{size}_V{address}{nsa}{suffix}"),
                            fields: vec![operands(kind, data, parts, fields), format!("{traits} {needs}")],
                            section: ["Image", "vdst:v", "", "<exec +Images"].map(String::from).into(),
                        });
                    };
                    add("", &[address]);
                    match encoding {
                        "gfx11" if address > 5 => add("_nsa", &[1, 1, 1, 1, address - 4]),
                        "gfx10" | "gfx11" if address > 1 => add("_nsa", &vec![1; address]),
                        _ => {}
                    }
                }
            }
        }
    }
    opcodes
}

/// The end of an opcode's name in this encoding, the GPUs that have it, and its immediates.
fn describe(encoding: &str) -> (&'static str, &'static str, &'static str) {
    const RDNA: &str = "dmask dim unorm cpol r128 a16 tfe lwe";
    match encoding {
        "gfx8" => ("", "-Gfx90a -Gfx10", "dmask unorm cpol r128 tfe lwe da"),
        "vi" => ("_vi", "-Gfx90a -Gfx10", "dmask unorm cpol r128 tfe lwe da"),
        "gfx90a" => ("_gfx90a", "+Gfx90a", "dmask unorm cpol r128 lwe da"),
        "gfx10" => ("_gfx10", "+Gfx10 -Gfx11", RDNA),
        "gfx11" => ("_gfx11", "+Gfx11", RDNA),
        _ => panic!("{encoding} is not an image encoding"),
    }
}

fn operands(kind: &str, data_words: usize, address_parts: &[usize], fields: &str) -> String {
    let data = format!("b{}", 32 * data_words);
    let address: String = address_parts.iter().map(|words| format!("vaddr:v.b{} ", 32 * words)).collect();
    let image = address + "srsrc:sreg_256_xnull.b256";
    let sampler = "ssamp:sreg_128_xnull.b128";
    match kind {
        "load" => format!("{data} = {image} {fields} d16"),
        "sample" => format!("{data} = {image} {sampler} {fields} d16"),
        "blind_sample" => format!("{image} {sampler} {fields} d16"),
        "store" => format!("vdata:v.{data} {image} {fields} d16"),
        "query" => format!("{data} = {image} {fields}"),
        "sampled_query" => format!("{data} = {image} {sampler} {fields}"),
        "atomic" => format!("{data} = vdata:v.{data}@0 {image} {fields}"),
        "blind_atomic" => format!("vdata:v.{data} {image} {fields}"),
        _ => panic!("{kind} is not a kind of image instruction"),
    }
}
