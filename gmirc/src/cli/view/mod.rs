//! `gmirc view`: one HTML page with the stages side by side.

use std::collections::HashMap;
use std::path::PathBuf;

use gmir::Function;

use super::history::{History, Snapshot, SubjectFlags};
use super::{Console, Failure, files};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

#[derive(clap::Args)]
pub struct Flags {
    /// Where to write the page, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    subject: SubjectFlags,
}

/// A pass that fails ends its function's columns with the error, and makes the exit status 1.
pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let subject = flags.subject.load(console)?;
    let title = escaped(&format!("{} on {}", subject.source.name, subject.target.name()));
    let functions = &subject.program.functions;
    let options: String =
        functions.iter().map(|function| format!("<option>{}</option>", escaped(&function.name))).collect();
    let legend: String =
        subject.target.isa().banks.iter().map(|bank| format!(" <b class=\"{bank}\">{bank}</b>")).collect();
    let mut pieces = vec![format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n<style>\n{STYLE}</style>\n\
         <header><h1>{title}</h1><select aria-label=\"Function\">{options}</select><span>{legend}</span>\
         <span>Click an instruction to follow it, and a heading to fold its stage.</span></header>\n"
    )];
    let mut status = 0;
    for (index, function) in functions.iter().enumerate() {
        let history = History::record(&subject, function);
        pieces.push(format!("<main{}>\n", if index == 0 { "" } else { " hidden" }));
        let previous = std::iter::once(None).chain(history.snapshots.iter().map(Some));
        for (snapshot, previous) in history.snapshots.iter().zip(previous) {
            pieces.push(column(snapshot, previous.is_some_and(|previous| previous.listing == snapshot.listing)));
        }
        if let Some(error) = &history.error {
            let failure = subject.source.failure(error);
            pieces.push(format!(
                "<section class=\"failed\"><h2>error</h2><pre>{}</pre></section>\n",
                escaped(&failure.to_string())
            ));
            console.note(failure);
            status = 1;
        }
        pieces.push("</main>\n".to_owned());
    }
    pieces.push(format!("<script>\n{SCRIPT}</script>\n</html>\n"));
    files::write_output(&flags.output, &pieces, console).map(|()| status)
}

fn column(snapshot: &Snapshot, is_unchanged: bool) -> String {
    let Snapshot { pass, function, listing, rules, .. } = snapshot;
    let (class, note) = if is_unchanged {
        (" class=\"folded\"", "no change".to_owned())
    } else {
        ("", function.all_insts().count().to_string())
    };
    let mut html = format!("<section{class}><h2>{pass} <small>{note}</small></h2><div class=\"code\">\n");
    let banks = banks_by_name(function);
    for line in &listing.lines {
        let attributes = line.inst.map_or(String::new(), |(_, origin)| format!(" data-origin=\"{}\"", origin.raw()));
        html += &format!("<p{attributes}>{}</p>\n", coloured(&line.text, &banks));
    }
    html += "</div><footer>\n";
    let mut rules: Vec<_> = rules.iter().collect();
    rules.sort_unstable();
    html.extend(
        rules
            .iter()
            .map(|(origin, names)| format!("<p data-origin=\"{}\">{}</p>\n", origin.raw(), escaped(&names.join(", ")))),
    );
    html + "</footer></section>\n"
}

fn banks_by_name(function: &Function) -> HashMap<String, &'static str> {
    let names: HashMap<_, _> = function.reg_names.iter().map(|&(reg, name)| (reg, function.symbol(name))).collect();
    let name = |reg| names.get(&reg).map_or_else(|| gmir::Reg::raw(reg).to_string(), |&name| name.to_owned());
    let defined = function.all_insts().flat_map(|inst| function.defined_regs(inst));
    defined.filter_map(|reg| Some((name(reg), function.isa.banks[function.bank(reg)?.index()]))).collect()
}

/// The line as HTML, with each register in the colour of its bank.
fn coloured(line: &str, banks: &HashMap<String, &'static str>) -> String {
    let mut parts = line.split('%');
    let mut html = escaped(parts.next().unwrap_or_default());
    for part in parts {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && !"_-$".contains(c)).unwrap_or(part.len());
        html += &match banks.get(&part[..end]) {
            Some(bank) => format!("<b class=\"{bank}\">%{}</b>{}", &part[..end], escaped(&part[end..])),
            None => format!("%{}", escaped(part)),
        };
    }
    html
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
