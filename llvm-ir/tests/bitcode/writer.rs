//! Writes bitcode that no LLVM on hand would.

/// Of the numbers that start entries within blocks.
const ID_WIDTH: u32 = 4;

#[derive(Default)]
pub struct Writer {
    bits: Vec<bool>,
    depth: u32,
}

impl Writer {
    /// A file with one module, whose globals take their names from `strings`.
    pub fn file(strings: &[u8], contents: impl FnOnce(&mut Writer)) -> Vec<u8> {
        let mut writer = Writer::default();
        writer.fixed(u32::from_le_bytes(*b"BC\xc0\xde").into(), 32);
        writer.block(8, |module| contents(module.record(1, &[2])));
        writer.block(23, |table| {
            table.define(2).literal(1).encoding(5, None).short(0).variable(strings.len() as u64, 6).align();
            strings.iter().fold(table, |table, &byte| table.fixed(byte.into(), 8)).align();
        });
        writer.bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
    }

    pub fn fixed(&mut self, value: u64, width: u32) -> &mut Writer {
        self.bits.extend((0..width).map(|bit| value >> bit & 1 != 0));
        self
    }

    pub fn variable(&mut self, mut value: u64, width: u32) -> &mut Writer {
        while value >> (width - 1) != 0 {
            self.fixed(value, width - 1).fixed(1, 1);
            value >>= width - 1;
        }
        self.fixed(value, width)
    }

    fn align(&mut self) -> &mut Writer {
        self.bits.resize(self.bits.len().next_multiple_of(32), false);
        self
    }

    fn id(&mut self, id: u64) -> &mut Writer {
        self.fixed(id, if self.depth == 0 { 2 } else { ID_WIDTH })
    }

    pub fn block(&mut self, kind: u64, contents: impl FnOnce(&mut Writer)) -> &mut Writer {
        self.id(1).variable(kind, 8).variable(ID_WIDTH.into(), 4).align().fixed(0, 32);
        let start = self.bits.len();
        self.depth += 1;
        contents(self);
        self.id(0).align().depth -= 1;
        let words = (self.bits.len() - start) / 32;
        self.bits.splice(start - 32..start, (0..32).map(|bit| words >> bit & 1 != 0));
        self
    }

    /// A block of records, each with its code first.
    pub fn records(&mut self, kind: u64, records: &[impl AsRef<[u64]>]) -> &mut Writer {
        self.block(kind, |block| {
            records.iter().for_each(|record| _ = block.record(record.as_ref()[0], &record.as_ref()[1..]))
        })
    }

    pub fn record(&mut self, code: u64, fields: &[u64]) -> &mut Writer {
        self.head(code, fields.len() as u64);
        fields.iter().fold(self, |writer, &field| writer.variable(field, 6))
    }

    /// Starts a record without an abbreviation.
    pub fn head(&mut self, code: u64, count: u64) -> &mut Writer {
        self.id(3).variable(code, 6).variable(count, 6)
    }

    /// Starts an abbreviation of so many parts.
    pub fn define(&mut self, count: u64) -> &mut Writer {
        self.id(2).variable(count, 5)
    }

    pub fn literal(&mut self, value: u64) -> &mut Writer {
        self.fixed(1, 1).variable(value, 8)
    }

    pub fn encoding(&mut self, kind: u64, width: Option<u64>) -> &mut Writer {
        width.into_iter().fold(self.fixed(0, 1).fixed(kind, 3), |writer, width| writer.variable(width, 5))
    }

    /// Starts a record with this abbreviation of its block.
    pub fn short(&mut self, index: u64) -> &mut Writer {
        self.id(4 + index)
    }
}
