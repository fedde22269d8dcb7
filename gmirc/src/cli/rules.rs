//! `gmirc rules`: lists and searches the rule tables.

use super::flags::{GPU_OF_EACH_FAMILY, pipeline_of};
use super::{Console, Failure};
use crate::{Pipeline, Target};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// Show only the rules whose name or summary has all of these words, in any case
    words: Vec<String>,
    /// Show only the rules of these passes
    #[arg(long, alias = "run-pass", value_name = "PASS,…", value_delimiter = ',')]
    pass: Vec<String>,
    /// Show the rules for the family of this GPU
    #[arg(long, value_name = "GPU", default_value = GPU_OF_EACH_FAMILY[0])]
    mcpu: String,
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let pipeline = if flags.pass.is_empty() { Pipeline::complete() } else { pipeline_of(&flags.pass)? };
    let mut rules = pipeline.rules(&Target::new(&flags.mcpu)?);
    rules.retain(|(_, rule)| {
        let text = format!("{} {}", rule.name, rule.summary).to_lowercase();
        flags.words.iter().all(|word| text.contains(&word.to_lowercase()))
    });
    if rules.is_empty() {
        return Err(Failure::new("no rule matches"));
    }
    let mut text = String::new();
    for of_one_pass in rules.chunk_by(|a, b| a.0 == b.0) {
        let width = of_one_pass.iter().map(|(_, rule)| rule.name.len()).max().unwrap_or_default();
        text += &format!("{}\n", of_one_pass[0].0);
        text.extend(of_one_pass.iter().map(|(_, rule)| format!("  {:width$}  {}\n", rule.name, rule.summary)));
    }
    console.print(text).map(|()| 0)
}
