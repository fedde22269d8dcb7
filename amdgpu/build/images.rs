//! The base opcodes of the image instructions.

use crate::rows::Row;
use crate::source::{flags, needs};

pub fn bases(rows: &[Row]) -> String {
    let (mut constants, mut bases) = (String::new(), String::new());
    for (number, Row { name, fields, .. }) in rows.iter().enumerate() {
        let [op, options, data, address, layouts, features] = &fields[..] else { panic!("{name}: six fields") };
        let (least, most) = address.split_once(' ').expect("the least and the most words of address");
        constants += &format!("pub const {name}: Base = Base({number});\n");
        bases += &format!(
            "BaseInfo {{ name: {name:?}, op: {op}, options: {}, data_words: &[{}], address_words: [{least}, {most}], \
             layouts: {}, needs: {} }},\n",
            flags("Options", options.split_whitespace()),
            data.replace(' ', ", "),
            flags("Layouts", layouts.split_whitespace()),
            needs(&Vec::from_iter(features.split_whitespace())),
        );
    }
    constants + &format!("const COUNT: usize = {};\nstatic BASES: [BaseInfo; COUNT] = [{bases}];\n", rows.len())
}
