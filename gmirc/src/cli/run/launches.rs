//! Launches as JSON, for other programs.

use std::fmt::Write;

use gmir_semantics::amdgpu::Argument;
use gmir_semantics::amdgpu::peers::Launch;
use gmir_semantics::machine::{Dispatch, Fault};
use serde::Deserialize;
use serde_json::json;

use super::{Extent, Launcher, Subject};
use crate::cli::{Failure, Source};

/// Other keys are allowed, so that a launch can carry its name and its expected results.
#[derive(Deserialize)]
struct JsonLaunch {
    kernel: String,
    grid: Extent,
    group: Extent,
    #[serde(default)]
    offset: [u64; 3],
    #[serde(default)]
    dynamic_lds: u32,
    #[serde(default)]
    args: Vec<JsonArgument>,
}

#[derive(Deserialize)]
#[serde(try_from = "ArgumentKeys")]
struct JsonArgument(Argument);

#[derive(Deserialize)]
struct ArgumentKeys {
    buffer: Option<String>,
    value: Option<String>,
    local: Option<u32>,
}

impl TryFrom<ArgumentKeys> for JsonArgument {
    type Error = &'static str;

    fn try_from(keys: ArgumentKeys) -> Result<Self, Self::Error> {
        Ok(JsonArgument(match (keys.buffer, keys.value, keys.local) {
            (Some(text), None, None) => Argument::Buffer(from_hex(&text)?),
            (None, Some(text), None) => Argument::Value(from_hex(&text)?),
            (None, None, Some(bytes)) => Argument::Local(bytes),
            _ => return Err("an argument has exactly one of the keys buffer, value and local"),
        }))
    }
}

pub fn read(launches: &Source) -> Result<Vec<Launch>, Failure> {
    let list: Vec<JsonLaunch> = serde_json::from_str(launches.text.trim_start_matches('\u{feff}'))
        .map_err(|error| Failure::verbatim(format!("{}: error: {error}\n", launches.name)))?;
    let launch = |JsonLaunch { kernel, grid, group, offset, dynamic_lds, args }| Launch {
        kernel,
        dispatch: Dispatch { offset, added_shared_bytes: dynamic_lds, ..grid.dispatch(group.sizes) },
        arguments: args.into_iter().map(|argument| argument.0).collect(),
    };
    Ok(list.into_iter().map(launch).collect())
}

/// A list with the buffers or the error of each launch, one to a line.
pub fn run(launcher: Launcher<'_>, subject: &Subject<'_>, launches: &Source) -> Result<String, Failure> {
    let reply = |Launch { kernel, dispatch, arguments }| {
        match launcher.launch(&kernel, &dispatch, &arguments) {
            Ok((buffers, cost)) => {
                let buffers = Vec::from_iter(buffers.iter().map(|bytes| bytes.as_deref().map(to_hex)));
                match cost {
                    Some(cost) => {
                        json!({ "buffers": buffers, "instructions": cost.instructions, "cycles": cost.cycles })
                    }
                    None => json!({ "buffers": buffers }),
                }
            }
            Err(fault) => json!({ "error": one_line(&fault, subject) }),
        }
        .to_string()
    };
    Ok(format!("[{}]\n", read(launches)?.into_iter().map(reply).collect::<Vec<_>>().join(",\n ")))
}

fn one_line(fault: &Fault, subject: &Subject<'_>) -> String {
    let message = fault.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    match fault.error.offset() {
        Some(offset) => format!("{}: {message}", subject.place(offset)),
        None => message,
    }
}

fn from_hex(text: &str) -> Result<Vec<u8>, &'static str> {
    let digit = |byte: Option<&u8>| char::from(*byte?).to_digit(16);
    let byte = |pair: &[u8]| Some((digit(pair.first())? << 4 | digit(pair.get(1))?) as u8);
    text.as_bytes().chunks(2).map(byte).collect::<Option<_>>().ok_or("bytes are written as pairs of hexadecimal digits")
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        write!(text, "{byte:02x}").expect("a string takes any text");
        text
    })
}
