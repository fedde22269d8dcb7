//! Code objects as data, after "ELF Code Object" in LLVM's AMDGPUUsage. The back end makes one and writes it as ELF or as
//! assembly. The simulator and the disassembler read one.

pub mod descriptor;
mod identity;
mod read;

pub use descriptor::Descriptor;
pub use identity::Identity;
pub use read::is_elf;
pub use rmpv::Value as Metadata;

/// The type of the note that holds the metadata.
pub const METADATA_NOTE: u32 = 32;
/// The type of a relocation for an address within the object itself, which the loader completes.
pub const RELATIVE_ADDRESS: u32 = 13;

#[derive(Clone)]
pub struct CodeObject {
    pub identity: Identity,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Constants,
    Code,
    Data,
    Zeros,
}

#[derive(Clone)]
pub struct Section {
    pub contents: Contents,
    /// From the start of the loaded object. Before it is linked, 0.
    pub address: u64,
    /// Empty for [`Contents::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub fixups: Vec<Fixup>,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    /// `None` if another object defines it.
    pub section: Option<usize>,
    pub offset: u64,
    pub size: u64,
    /// As ELF numbers them.
    pub binding: u8,
    pub visibility: u8,
}

/// A place that the linker or the loader fills in.
#[derive(Clone, Copy)]
pub struct Fixup {
    pub at: u64,
    /// `None` stands for the start of the loaded object.
    pub symbol: Option<usize>,
    pub addend: i64,
    pub kind: FixupKind,
}

/// With the numbers of their relocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    AddressLow = 1,
    AddressHigh = 2,
    Address = 3,
    /// From the place to the symbol.
    Distance = 5,
    /// From the place to where the symbol's address is kept.
    TableLow = 8,
    TableHigh = 9,
    DistanceLow = 10,
    DistanceHigh = 11,
}

impl FixupKind {
    const ALL: [FixupKind; 8] = {
        use FixupKind::*;
        [AddressLow, AddressHigh, Address, Distance, TableLow, TableHigh, DistanceLow, DistanceHigh]
    };

    /// Puts the part of an address or a distance that it asks for at the start of `place`, if there is room.
    pub fn apply(self, value: u64, place: &mut [u8]) -> Option<()> {
        let part = match self {
            FixupKind::Address | FixupKind::Distance => 0..8,
            FixupKind::AddressLow | FixupKind::TableLow | FixupKind::DistanceLow => 0..4,
            FixupKind::AddressHigh | FixupKind::TableHigh | FixupKind::DistanceHigh => 4..8,
        };
        place.get_mut(..part.len()).map(|place| place.copy_from_slice(&value.to_le_bytes()[part]))
    }

    pub fn is_relative(self) -> bool {
        !matches!(self, FixupKind::Address | FixupKind::AddressLow | FixupKind::AddressHigh)
    }
}

impl Section {
    pub fn new(contents: Contents) -> Section {
        Section { contents, address: 0, bytes: Vec::new(), size: 0, align: 1, fixups: Vec::new() }
    }
}

impl CodeObject {
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name && symbol.section.is_some())
    }

    pub fn address_of(&self, symbol: &Symbol) -> Option<u64> {
        Some(self.sections[symbol.section?].address.wrapping_add(symbol.offset))
    }

    pub fn bytes_of(&self, symbol: &Symbol) -> Option<&[u8]> {
        self.sections[symbol.section?].bytes.get(symbol.offset.try_into().ok()?..)?.get(..symbol.size.try_into().ok()?)
    }

    /// What the metadata says of each kernel.
    pub fn kernels(&self) -> &[Metadata] {
        self.metadata.as_ref().and_then(|it| it["amdhsa.kernels"].as_array()).map_or(&[], Vec::as_slice)
    }

    /// That of a symbol whose name ends in `.kd`.
    pub fn descriptor(&self, symbol: &Symbol) -> Option<Descriptor> {
        self.bytes_of(symbol).filter(|_| symbol.name.ends_with(".kd"))?.try_into().ok().map(Descriptor)
    }
}
