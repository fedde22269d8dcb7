//! What a builder hands out. Each is a number, which it checks when it gets it back.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Handle {
    /// Never 0, but for one that stands for nothing.
    pub owner: u32,
    pub index: u32,
}

impl Handle {
    pub fn among<T>(self, owner: u32, all: &[T]) -> Option<&T> {
        all.get(self.index as usize).filter(|_| self.owner == owner)
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub(super) Handle);

        #[doc(hidden)]
        impl From<u64> for $name {
            fn from(bits: u64) -> $name {
                $name(Handle { owner: (bits >> 32) as u32, index: bits as u32 })
            }
        }

        #[doc(hidden)]
        impl From<$name> for u64 {
            fn from($name(Handle { owner, index }): $name) -> u64 {
                u64::from(owner) << 32 | u64::from(index)
            }
        }
    )*};
}

handles! {
    /// A result or a parameter, which serves where it is always computed before. A constant serves in any function.
    Value;
    /// A run of code in one function, which ends in a jump, a branch or a return.
    Block;
    /// What holds one value after another, in one function.
    Variable;
    /// A kernel or a function.
    Function;
}
