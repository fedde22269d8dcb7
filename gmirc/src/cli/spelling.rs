//! Lets flags be spelled as llc allows, and helps with names that are misspelled.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};

use super::Failure;

/// Rewrites `-flag` to `--flag`, `--o` to `-o`, and `-switch=0` or `-switch=1` to nothing or `--switch`.
pub fn normalize(arguments: &[OsString], command: &clap::Command) -> Vec<OsString> {
    let command = arguments.get(1).and_then(|word| command.find_subcommand(word)).unwrap_or(command);
    let mut result = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            result.extend(std::iter::once(argument).chain(arguments).cloned());
            break;
        }
        let flag = argument.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-')));
        let Some(flag) = flag.filter(|flag| flag.starts_with(|c: char| c.is_ascii_alphabetic())) else {
            result.push(argument.clone());
            continue;
        };
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let is_short = name[1..].bytes().all(|byte| byte.is_ascii_digit());
        let known = command.get_arguments().find(|known| match is_short {
            true => known.get_short().is_some_and(|letter| name.len() == 1 && name.starts_with(letter)),
            false => known.get_long() == Some(name) || known.get_all_aliases().is_some_and(|all| all.contains(&name)),
        });
        let dashes = if is_short { "-" } else { "--" };
        match (known.map(|known| known.get_action().takes_values() && !known.is_require_equals_set()), value) {
            // The value may start with a dash itself, as in `-mattr -xnack`.
            (Some(true), None) => {
                result.extend([format!("{dashes}{name}").into()].into_iter().chain(arguments.next().cloned()))
            }
            (Some(false), Some("0" | "false")) => {}
            (Some(false), Some("1" | "true")) => result.push(format!("{dashes}{name}").into()),
            _ => result.push(format!("{dashes}{flag}").into()),
        }
    }
    result
}

/// A word that is no file, but nearly a command, or a command after its flags.
pub fn mistaken_command(arguments: &[OsString], command: &clap::Command) -> Option<Failure> {
    let words = || arguments.iter().skip(1).map(|word| word.to_str().filter(|word| !Path::new(word).exists()));
    if command.find_subcommand(arguments.get(1)?).is_some() {
        return None;
    } else if let Some(late) = words().skip(1).flatten().find_map(|word| command.find_subcommand(word)) {
        return Some(Failure::new(format!("the command '{}' must come before its flags and files", late.get_name())));
    }
    let word = words().next()?.filter(|word| !word.starts_with('-'))?;
    let meant = command.get_subcommands().map(clap::Command::get_name).find(|&name| is_slip(word, [name]))?;
    Some(Failure::new(format!("unknown command '{word}'; did you mean '{meant}'?")))
}

/// The flag that clap has refused, unless it is nearly one of ours.
pub fn foreign_flag(command: &clap::Command, error: &clap::Error) -> Option<String> {
    let word = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?.to_string();
    let name = word.strip_prefix("--")?.split('=').next()?;
    (!is_slip(name, command.get_arguments().filter_map(clap::Arg::get_long))).then(|| format!("the flag '-{name}'"))
}

/// Whether one letter is all that keeps `word` from being a known one.
pub fn is_slip<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
    known.into_iter().any(|name| strsim::damerau_levenshtein(word, name) == 1)
}

/// Says that `name` is not a known `kind` of thing, and which one was probably meant.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|candidate| (strsim::sorensen_dice(name, candidate), candidate));
    match scored.filter(|&(score, _)| score > 0.4).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, closest)) => format!("unknown {kind} '{name}'; did you mean '{closest}'?"),
        None if kind == "function" => format!("the file has no function '{name}'"),
        None => format!("unknown {kind} '{name}'; `gmirc rules` lists the passes and their rules"),
    }
}
