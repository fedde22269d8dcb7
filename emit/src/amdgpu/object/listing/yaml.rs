//! Metadata as YAML. LLVM's reader takes any scalar that looks like a number or a truth value for one, even in quotes,
//! unless it has a tag. A library would not write that.

use std::fmt::{self, Write};

use rmpv::Value;

/// Continues the line of a key or of a dash.
pub(super) fn write(value: &Value, indent: usize, out: &mut String) -> fmt::Result {
    match value {
        Value::Map(entries) if !entries.is_empty() => entries.iter().try_for_each(|(key, value)| {
            if !out.ends_with(" -") {
                write!(out, "\n{:indent$}", "")?;
            } else {
                out.push(' ');
            }
            write_string(key.as_str().unwrap_or(""), out)?;
            out.push(':');
            write(value, indent + 2, out)
        }),
        Value::Array(items) if !items.is_empty() => items.iter().try_for_each(|item| {
            write!(out, "\n{:indent$}-", "")?;
            write(item, indent + 2, out)
        }),
        Value::String(text) => {
            out.push(' ');
            write_string(&String::from_utf8_lossy(text.as_bytes()), out)
        }
        other => write!(out, " {other}"),
    }
}

fn write_string(text: &str, out: &mut String) -> fmt::Result {
    let is_word = text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '.'));
    let is_number =
        text.parse::<f64>().is_ok() || text.trim_start_matches('.').starts_with(|it: char| it.is_ascii_digit());
    let is_reserved =
        text.len() < 4 || ["true", "false", "null", ".inf", ".nan"].iter().any(|it| text.eq_ignore_ascii_case(it));
    if is_word && !is_number && !is_reserved && !text.starts_with(".end_") {
        return out.write_str(text);
    }
    out.push_str("!str \"");
    for letter in text.chars() {
        match letter {
            '"' | '\\' | ';' | '\0'..' ' | '\x7f' => write!(out, "\\x{:02x}", u32::from(letter))?,
            _ => out.push(letter),
        }
    }
    out.write_char('"')
}
