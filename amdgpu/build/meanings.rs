//! What operations and intrinsics do.

use std::collections::HashMap;

use crate::rows::{Pool, Row};
use crate::source::{camel_case, flags};

pub fn generate(rows: &[Row], operations: &[String], intrinsics: &[String]) -> String {
    let mut meanings = Pool::default();
    let mut by_name = HashMap::new();
    for row in rows {
        let earlier = by_name.insert(row.name.as_str(), meanings.number(&meaning(row)) as u16);
        assert!(earlier.is_none(), "{} has two meanings", row.name);
    }
    let mut indices =
        |names: &[String]| Vec::from_iter(names.iter().map(|name| by_name.remove(name.as_str()).unwrap_or(u16::MAX)));
    let (of_operations, of_intrinsics) = (indices(operations), indices(intrinsics));
    assert!(by_name.is_empty(), "these have a meaning, but are no operations or intrinsics: {:?}", by_name.keys());
    format!("static MEANINGS: &[Meaning] = &[{}];\n", meanings.values.join(",\n"))
        + &format!("static OF_OPERATIONS: &[u16] = &{of_operations:?};\n")
        + &format!("static OF_INTRINSICS: &[u16] = &{of_intrinsics:?};\n")
}

fn meaning(Row { fields, section, .. }: &Row) -> String {
    let field = |index: usize| fields.get(index).map_or("", String::as_str);
    match section[0].as_str() {
        "Other" => format!("Meaning::{}", field(0)),
        "Access" if field(1).is_empty() => format!("Meaning::Access(Access::{})", field(0)),
        "Access" => format!("Meaning::Access(Access::{})", field(0).replace("TYPE", &number(field(1)))),
        "Recoding" => {
            let [result, source] = numbers(field(1));
            let (count, options) = (field(0), flags("Method", field(2).split_whitespace()));
            format!(
                "Meaning::Recode(Recoding {{ count: {count}, result: {result}, source: {source}, method: {options} }})"
            )
        }
        "Product" => {
            let [size, _, depth] = Vec::from_iter(field(0).split('x'))[..] else { panic!("{} is no shape", field(0)) };
            let ([sum, left, right], blocks) = (numbers(field(2)), field(1));
            format!(
                "Meaning::Product(&Product {{ size: {size}, depth: {depth}, blocks: {blocks}, sum: {sum}, \
                 factors: [{left}, {right}], variety: {} }})",
                flags("Variety", field(3).split_whitespace()),
            )
        }
        kind => {
            let (result, source) = field(2).split_once(' ').unwrap_or((field(2), field(2)));
            let (packings, options): (Vec<_>, Vec<_>) =
                field(3).split_whitespace().partition(|word| matches!(*word, "packed" | "dot" | "mixed"));
            let alike = (!field(2).contains(' ')).then_some("one_type");
            format!(
                "Meaning::Compute(Computation {{ formula: Formula::{kind}({kind}Formula::{}), arity: {}, result: {}, \
                 source: {}, packing: Packing::{}, options: {} }})",
                field(0),
                field(1),
                number(result),
                number(source),
                camel_case(packings.first().unwrap_or(&"none")),
                flags("Options", options.into_iter().chain(alike)),
            )
        }
    }
}

fn numbers<const N: usize>(words: &str) -> [String; N] {
    Vec::from_iter(words.split_whitespace().map(number))
        .try_into()
        .unwrap_or_else(|_| panic!("'{words}': not {N} types"))
}

fn number(word: &str) -> String {
    let (letters, digits) = word.split_at(word.find(|letter: char| letter.is_ascii_digit()).unwrap_or(word.len()));
    let kind = match letters {
        "b" | "u" => "Unsigned",
        "i" => "Signed",
        "f" => "Float",
        "bf" if digits == "16" => "BrainFloat",
        "fp" => "SmallFloat",
        "bf" => "SmallBrainFloat",
        "xf" => "TruncatedFloat",
        _ => panic!("{word} is no type"),
    };
    format!("Number {{ kind: Kind::{kind}, bits: {} }}", if digits.is_empty() { "Number::ANY_BITS" } else { digits })
}
