//! The types that a field can have.

use super::{FieldReader, FieldWriter};
use crate::text::print::Append;
use crate::text::{names, yaml};
use crate::{Align, PhysReg};

/// A value that stands on the line of its key.
pub trait FieldValue: Sized {
    /// What an error says should have come.
    const EXPECTED: &str;

    /// `text` has its quotes or brackets.
    fn read(text: &str, fields: &mut FieldReader<'_>) -> Option<Self>;

    fn write(self, fields: &mut FieldWriter<'_, '_>);
}

impl FieldValue for bool {
    const EXPECTED: &str = "true or false";

    fn read(text: &str, _: &mut FieldReader<'_>) -> Option<bool> {
        yaml::boolean(yaml::without_quotes(text))
    }

    fn write(self, fields: &mut FieldWriter<'_, '_>) {
        if self { fields.text("true") } else { fields.text("false") }
    }
}

impl FieldValue for u64 {
    const EXPECTED: &str = "a number";

    fn read(text: &str, _: &mut FieldReader<'_>) -> Option<u64> {
        yaml::number(yaml::without_quotes(text))
    }

    fn write(self, fields: &mut FieldWriter<'_, '_>) {
        fields.out.number(self);
    }
}

impl FieldValue for u32 {
    const EXPECTED: &str = "a number of 32 bits";

    fn read(text: &str, fields: &mut FieldReader<'_>) -> Option<u32> {
        u64::read(text, fields)?.try_into().ok()
    }

    fn write(self, fields: &mut FieldWriter<'_, '_>) {
        u64::from(self).write(fields);
    }
}

impl FieldValue for Align {
    const EXPECTED: &str = "a power of two";

    /// Earlier versions of llc write 0 where nothing is aligned.
    fn read(text: &str, fields: &mut FieldReader<'_>) -> Option<Align> {
        let bytes = u64::read(text, fields)?.max(1);
        Some(Align::of(bytes)).filter(|align| align.bytes() == bytes)
    }

    fn write(self, fields: &mut FieldWriter<'_, '_>) {
        self.bytes().write(fields);
    }
}

impl FieldValue for PhysReg {
    const EXPECTED: &str = "a suitable register";

    fn read(text: &str, fields: &mut FieldReader<'_>) -> Option<PhysReg> {
        let name = yaml::without_quotes(text).strip_prefix('$')?;
        fields.spellings.short_tuples |= names::is_short_tuple(name.as_bytes());
        (fields.isa.find_phys_reg)(name)
    }

    fn write(self, fields: &mut FieldWriter<'_, '_>) {
        fields.out.push(b'\'');
        names::write_phys_reg(fields.func, self, fields.name, fields.out);
        fields.out.push(b'\'');
    }
}
