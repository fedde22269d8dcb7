//! One operand of a row.

use crate::source::camel_case;

#[derive(Clone)]
pub struct Operand {
    pub role: String,
    /// The word for its type. An immediate has none.
    pub ty: Option<String>,
    home: String,
    takes_symbol: bool,
    pub tied_to: Option<u8>,
    early_clobber: bool,
}

/// The `ValueType` that a word names, and its width.
pub fn value_type(word: &str) -> Option<(&'static str, u32)> {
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
        "v4f64" => ("F64", 256),
        _ => ("Wide", word.strip_prefix('b')?.parse().ok().filter(|&bits| bits > 64)?),
    })
}

/// Reads the results or the inputs of a row. `defaults` are the section's roles and homes, and `type_of` gives the type
/// of a register that states only its role and home.
pub fn read(words: &str, defaults: &str, type_of: impl Fn(&str) -> String) -> Vec<Operand> {
    let mut defaults = defaults.split_whitespace().map(|slot| slot.split_once(':').expect("a role and a home"));
    let mut operands = Vec::new();
    for word in words.split_whitespace() {
        let (has_modifiers, takes_symbol, early_clobber) = (word.contains('~'), word.contains('^'), word.contains('!'));
        let word = word.trim_matches(['~', '^', '!']);
        let (word, tied_to) = word.split_once('@').map_or((word, None), |(word, to)| (word, to.parse().ok()));
        let (role, word) = word.split_once(':').map_or((None, word), |(role, rest)| (Some(role), rest));
        let (home, ty) = match (word.split_once('.'), role) {
            (Some((home, ty)), _) => (Some(home), ty.to_owned()),
            (None, Some(role)) => (Some(word), type_of(role)),
            (None, None) if value_type(word).is_some() => (None, word.to_owned()),
            (None, None) => {
                operands.push(Operand { takes_symbol, ..Operand::immediate(word) });
                continue;
            }
        };
        let default = if role.is_none() { defaults.next() } else { None };
        let missing = || panic!("an operand of '{words}' lacks its role or home");
        let role = role.or(default.map(|slot| slot.0)).unwrap_or_else(missing).to_owned();
        let home = home.or(default.map(|slot| slot.1)).unwrap_or_else(missing).to_owned();
        operands.extend(has_modifiers.then(|| Operand::immediate(&format!("{role}_modifiers"))));
        operands.push(Operand { role, ty: Some(ty), home, takes_symbol, tied_to, early_clobber });
    }
    operands
}

impl Operand {
    fn immediate(role: &str) -> Operand {
        let role = role.to_owned();
        Operand { role, ty: None, home: String::new(), takes_symbol: false, tied_to: None, early_clobber: false }
    }

    /// Without true 16-bit registers, a half takes a whole one.
    pub fn source(&self, is_true16: bool) -> String {
        let role = if self.role == "_" { "Other".to_owned() } else { camel_case(&self.role) };
        let mut source = match self.ty.as_deref().map(|word| value_type(word).expect("a type")) {
            None => format!("operand(Role::{role}, ValueType::Immediate, None, true)"),
            Some((ty, bits)) => {
                let class = self.class(if bits == 16 && !is_true16 { 32 } else { bits }).to_uppercase();
                let takes_constant = self.home.ends_with('?') && (bits != 1 || self.home != "vs?");
                format!("operand(Role::{role}, ValueType::{ty}, Some(class::{class}), {takes_constant})")
            }
        };
        source.extend(self.tied_to.map(|result| format!(".tied({result})")));
        source.extend(self.early_clobber.then_some(".early()"));
        source.extend(self.takes_symbol.then_some(".or_symbol()"));
        source
    }

    fn class(&self, bits: u32) -> String {
        match (self.home.trim_end_matches('?'), bits) {
            ("v" | "vs" | "s", 1) => "sreg_1_xexec".to_owned(),
            (file @ ("v" | "a"), 16 | 32) => format!("{file}gpr_{bits}"),
            (file @ ("v" | "a" | "s"), _) => format!("{file}reg_{bits}"),
            (files @ ("vs" | "av"), _) => format!("{files}_{bits}"),
            ("v_low", _) => format!("vgpr_{bits}_lo128"),
            ("vs_low", _) => format!("vs_{bits}_lo128"),
            (class, _) => class.to_owned(),
        }
    }
}
