//! A code object as assembly, in LLVM's syntax. It is made from the bytes, so it shows just what would run.

mod directives;
mod yaml;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Write};

use gmir::{Props, SourcePosition};
use gmir_amdgpu::code::{Decoded, Decoder, print};
use gmir_amdgpu::object::{CodeObject, Contents, Fixup, FixupKind, Section, Symbol};
use gmir_amdgpu::{ISA, Os};
use object::elf;

use super::{LineTable, Usage};

pub fn listing(object: &CodeObject) -> String {
    annotated(object, &[], &LineTable::default())
}

/// Each function that has a usage ends with it.
pub(super) fn annotated(object: &CodeObject, usages: &[Usage], lines: &LineTable) -> String {
    let rows = lines.functions.iter().flat_map(|function| {
        function.rows.iter().map(|row| (object.symbols[function.symbol].offset + row.at, row.position))
    });
    let usages = usages.iter().map(|usage| (&*usage.name, usage)).collect();
    let decoder = Decoder::new(&object.identity.gpu);
    let mut listing =
        Listing { object, usages, positions: rows.collect(), file_numbers: Vec::new(), decoder, out: String::new() };
    listing.write(lines).expect("what has been decoded can be printed");
    listing.out
}

/// A name, in quotes unless it is plain.
struct Name<'a>(&'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = self.0.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && self.0.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '.'))
            && !["v", "s", "a", "vcc", "exec", "m", "scc", "off", "null"]
                .contains(&self.0.trim_end_matches(|it: char| it.is_ascii_digit()));
        if is_plain { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}

struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
    }
}

struct Listing<'a> {
    object: &'a CodeObject,
    usages: HashMap<&'a str, &'a Usage>,
    /// By the offset in the code at which each begins.
    positions: BTreeMap<u64, SourcePosition>,
    file_numbers: Vec<usize>,
    decoder: Decoder,
    out: String,
}

impl<'a> Listing<'a> {
    fn write(&mut self, lines: &LineTable) -> fmt::Result {
        let object = self.object;
        writeln!(self.out, "\t.amdgcn_target \"{}\"", object.identity.target())?;
        if object.identity.gpu.os() == Os::AmdHsa {
            writeln!(self.out, "\t.amdhsa_code_object_version {}", object.identity.version)?;
        }
        self.file_numbers = directives::write_files(lines, &mut self.out)?;
        object.symbols.iter().filter(|symbol| symbol.section.is_none()).try_for_each(|symbol| self.declare(symbol))?;
        let mut sections = Vec::from_iter(object.sections.iter().enumerate().filter(|(_, section)| section.size > 0));
        sections.sort_by_key(|(_, section)| section.contents != Contents::Code);
        sections.into_iter().try_for_each(|(number, section)| self.section(number, section))?;
        object.metadata.iter().try_for_each(|metadata| {
            self.out += "\n\t.amdgpu_metadata\n---";
            yaml::write(metadata, 0, &mut self.out)?;
            self.out.write_str("\n...\n\t.end_amdgpu_metadata\n")
        })
    }

    fn declare(&mut self, symbol: &Symbol) -> fmt::Result {
        let binding =
            [(elf::STB_GLOBAL, "globl"), (elf::STB_WEAK, "weak")].into_iter().find(|it| it.0 == symbol.binding);
        let visibility = [(elf::STV_HIDDEN, "hidden"), (elf::STV_PROTECTED, "protected")]
            .into_iter()
            .find(|it| it.0 == symbol.visibility);
        // The assembler gives a descriptor the visibility of its code, and then protects that itself.
        let descriptor = self.object.symbol(&format!("{}.kd", symbol.name));
        let visibility = visibility.filter(|_| descriptor.is_none_or(|it| it.visibility != elf::STV_DEFAULT));
        binding
            .into_iter()
            .chain(visibility)
            .try_for_each(|(_, directive)| writeln!(self.out, "\t.{directive} {}", Name(&symbol.name)))
    }

    fn section(&mut self, number: usize, section: &'a Section) -> fmt::Result {
        let name = [".section .rodata", ".text", ".data", ".bss"][section.contents as usize];
        writeln!(self.out, "\n\t{name}")?;
        let mut symbols =
            Vec::from_iter(self.object.symbols.iter().filter(|it| it.section == Some(number) && !it.name.is_empty()));
        symbols.sort_by_key(|symbol| (symbol.offset, symbol.size));
        let (fixups, mut done) = (section.fixups.iter().map(|fixup| (fixup.at, fixup)).collect(), 0);
        for symbol in symbols.into_iter().filter(|symbol| symbol.offset <= section.size) {
            let (start, end) =
                (symbol.offset.max(done), symbol.offset.saturating_add(symbol.size).clamp(done, section.size));
            self.gap(section, &fixups, done..start)?;
            writeln!(self.out, "\n\t.p2align {}", (start | section.align).trailing_zeros())?;
            if let Some(descriptor) = self.object.descriptor(symbol) {
                directives::write(
                    &self.object.identity.gpu,
                    Name(symbol.name.strip_suffix(".kd").unwrap_or("")),
                    &descriptor,
                    &mut self.out,
                )?;
            } else {
                self.define(section, &fixups, symbol, start..end)?;
            }
            done = end;
        }
        self.gap(section, &fixups, done..section.size)
    }

    fn define(&mut self, section: &Section, fixups: &Fixups<'_>, symbol: &Symbol, range: Range) -> fmt::Result {
        let (name, is_code) = (Name(&symbol.name), section.contents == Contents::Code);
        self.declare(symbol)?;
        writeln!(self.out, "\t.type {name},@{}\n{name}:", if is_code { "function" } else { "object" })?;
        if is_code { self.code(section, fixups, range) } else { self.data(section, fixups, range) }?;
        writeln!(self.out, "\t.size {name}, .-{name}")?;
        self.usages.get(&*symbol.name).into_iter().try_for_each(|usage| directives::write_usage(usage, &mut self.out))
    }

    /// What no symbol covers.
    fn gap(&mut self, section: &Section, fixups: &Fixups<'_>, range: Range) -> fmt::Result {
        if section.contents != Contents::Code {
            return self.data(section, fixups, range);
        }
        let words = words(section, range);
        words.chunk_by(|a, b| a == b).try_for_each(|run| writeln!(self.out, "\t.fill {}, 4, {:#x}", run.len(), run[0]))
    }

    fn code(&mut self, section: &Section, fixups: &Fixups<'_>, range: Range) -> fmt::Result {
        let (words, mut insts, mut done) = (words(section, range.clone()), Vec::new(), 0);
        while done < words.len() {
            let decoded = self.decoder.decode(&words[done..]);
            let length = decoded.as_ref().map_or(1, |it| it.words);
            insts.push((range.start + 4 * done as u64, words[done], decoded));
            done += length;
        }
        let target_of = |at: u64, decoded: &Decoded| {
            let distance = ISA.opcode(decoded.opcode).has(Props::BRANCH).then(|| decoded.operands[0].imm())??;
            let target = at.wrapping_add_signed(4 * (distance + 1));
            (target == range.end || insts.binary_search_by_key(&target, |it| it.0).is_ok()).then_some(target)
        };
        let labels = BTreeSet::from_iter(insts.iter().filter_map(|(at, _, decoded)| target_of(*at, decoded.as_ref()?)));
        let label = |at: u64| format!(".L{:x}_{:x}", range.start, at - range.start);
        for (at, word, decoded) in &insts {
            if labels.contains(at) {
                writeln!(self.out, "{}:", label(*at))?;
            }
            if let Some(SourcePosition { file, line, column }) = self.positions.get(at) {
                writeln!(self.out, "\t.loc {} {line} {column}", self.file_numbers[*file as usize])?;
            }
            self.out.push('\t');
            match decoded {
                Some(decoded) => {
                    let fixup = fixups.get(&(at + 4 * decoded.words as u64 - 4)).map(|fixup| self.expression(fixup));
                    print(
                        &self.object.identity.gpu,
                        decoded,
                        target_of(*at, decoded).map(label).or(fixup).as_deref(),
                        &mut self.out,
                    )?;
                }
                None => write!(self.out, ".long {word:#x}")?,
            }
            self.out.push('\n');
        }
        labels.get(&range.end).into_iter().try_for_each(|&end| writeln!(self.out, "{}:", label(end)))
    }

    fn data(&mut self, section: &Section, fixups: &Fixups<'_>, range: Range) -> fmt::Result {
        let mut done = range.start;
        for (&at, fixup) in fixups.range(range.clone()).filter(|(_, fixup)| fixup.kind == FixupKind::Address) {
            self.bytes(section, done..at)?;
            let address = self.expression(fixup);
            writeln!(self.out, "\t.quad {address}")?;
            done = at + 8;
        }
        self.bytes(section, done..range.end)
    }

    fn bytes(&mut self, section: &Section, range: Range) -> fmt::Result {
        let bytes = section.bytes.get(range.start as usize..range.end as usize).unwrap_or(&[]);
        if !range.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return writeln!(self.out, "\t.zero {}", range.end - range.start);
        }
        bytes.chunks(16).try_for_each(|line| {
            writeln!(self.out, "\t.byte {}", Vec::from_iter(line.iter().map(u8::to_string)).join(", "))
        })
    }

    fn expression(&self, &Fixup { symbol, addend, kind, .. }: &Fixup) -> String {
        let specifier = match kind {
            FixupKind::Address => "",
            FixupKind::AddressLow => "@abs32@lo",
            FixupKind::AddressHigh => "@abs32@hi",
            FixupKind::Distance => "@rel64",
            FixupKind::TableLow => "@gotpcrel32@lo",
            FixupKind::TableHigh => "@gotpcrel32@hi",
            FixupKind::DistanceLow => "@rel32@lo",
            FixupKind::DistanceHigh => "@rel32@hi",
        };
        symbol.map_or(format!("{addend:#x}"), |symbol| {
            format!("{}{specifier}{addend:+}", Name(&self.object.symbols[symbol].name))
        })
    }
}

type Range = std::ops::Range<u64>;
type Fixups<'a> = BTreeMap<u64, &'a Fixup>;

fn words(section: &Section, range: Range) -> Vec<u32> {
    let bytes = section.bytes.get(range.start as usize..range.end as usize).unwrap_or(&[]);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
