//! How large an input may be. Past a limit, reading stops at once with
//! [`ErrorKind::LimitExceeded`](crate::ErrorKind::LimitExceeded).

/// The size of a file. Offsets into it are kept in 32 bits.
pub const FILE_BYTES: usize = 1 << 31;

/// The width of a register's type, or of a constant.
pub const TYPE_BITS: u32 = 1 << 16;

/// The width of the type of a memory operand.
pub const MEMORY_TYPE_BITS: u32 = 1 << 31;

/// The length of a vector.
pub const LANES: u32 = 1 << 12;

/// By how much the number of a register or block may exceed the length of its function's text in bytes.
pub const NUMBER_MARGIN: usize = 1 << 20;

/// Numbers index arrays. So that those stay in proportion to the input, a register whose number exceeds that length by
/// more than this is given a new one.
pub const KEPT_NUMBER_MARGIN: usize = 1 << 10;

/// The results of one instruction.
pub const RESULTS: usize = u16::MAX as usize;

/// The memory operands of one instruction.
pub const MEMORY_OPERANDS: usize = 3;

/// The sync scopes of one function, those of its target included.
pub const SYNC_SCOPES: usize = 256;

/// The depth of a YAML collection, or of a type or constant in the IR module.
pub const NESTING: usize = 64;

/// The size of a variable whose initializer is decoded.
pub const INITIALIZER_BYTES: u64 = 1 << 28;
