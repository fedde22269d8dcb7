//! Known bits of registers.

#[derive(Default)]
pub struct BitsCache;
pub struct BitsQuery<'a> {
    pub func: &'a crate::Function,
}
