//! What each attribute keyword means, for both readers.

use std::sync::Arc;

use crate::{Error, Passing, PassingFlags, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It cannot change what the program computes. It may have arguments.
    Skipped,
    /// A flag that [`Attributes::function`](crate::Attributes::function) keeps.
    Kept,
    /// Flags of a parameter. On a function, those about reading and writing are the old spelling of `memory`.
    Flags(PassingFlags),
    /// The same, with a type for [`Passing::pointee`].
    Pointee(PassingFlags),
    Align,
    Range,
    Memory,
    Denormals,
    /// It changes how values are passed, in a way that no GPU has.
    Unsupported,
}

impl Meaning {
    /// `None` for a word that is no attribute.
    pub fn of(keyword: &[u8]) -> Option<Meaning> {
        use PassingFlags as F;
        Some(match keyword {
            b"alwaysinline" | b"convergent" | b"naked" | b"noinline" | b"norecurse" | b"noreturn" | b"optnone"
            | b"strictfp" => Meaning::Kept,
            b"zeroext" => Meaning::Flags(F::ZERO_EXTENDED),
            b"signext" => Meaning::Flags(F::SIGN_EXTENDED),
            b"inreg" => Meaning::Flags(F::IN_REG),
            b"noalias" => Meaning::Flags(F::NO_ALIAS),
            b"nonnull" => Meaning::Flags(F::NON_NULL),
            b"readnone" => Meaning::Flags(F::NEVER_READ | F::NEVER_WRITTEN),
            b"readonly" => Meaning::Flags(F::NEVER_WRITTEN),
            b"writeonly" => Meaning::Flags(F::NEVER_READ),
            b"byval" => Meaning::Pointee(F::BY_VALUE),
            b"byref" => Meaning::Pointee(F::BY_REFERENCE),
            b"sret" => Meaning::Pointee(F::STRUCT_RESULT),
            b"elementtype" => Meaning::Pointee(F::empty()),
            b"align" => Meaning::Align,
            b"range" => Meaning::Range,
            b"memory" => Meaning::Memory,
            b"denormal_fpenv" => Meaning::Denormals,
            b"inalloca" | b"preallocated" | b"swiftasync" | b"swifterror" | b"swiftself" => Meaning::Unsupported,
            _ if is_promise(keyword) || is_hint(keyword) || is_instrumentation(keyword) => Meaning::Skipped,
            _ => return None,
        })
    }

    #[cold]
    pub fn refusal(keyword: &str) -> Error {
        Error::unsupported(format!("the attribute '{keyword}' is not supported"))
    }
}

#[rustfmt::skip]
fn is_promise(keyword: &[u8]) -> bool {
    matches!(
        keyword,
        b"allocalign" | b"allockind" | b"allocptr" | b"allocsize" | b"argmemonly" | b"captures" | b"dead_on_return"
            | b"dead_on_unwind" | b"dereferenceable" | b"dereferenceable_or_null" | b"immarg" | b"inaccessiblememonly"
            | b"inaccessiblemem_or_argmemonly" | b"initializes" | b"mustprogress" | b"nocallback" | b"nocapture"
            | b"nocreateundeforpoison" | b"nodivergencesource" | b"noext" | b"nofpclass" | b"nofree" | b"nofreeobj"
            | b"nosync" | b"noundef" | b"nounwind" | b"returned" | b"speculatable" | b"vscale_range" | b"willreturn"
            | b"writable"
    )
}

/// For an optimizer, or for the back end of another target.
#[rustfmt::skip]
fn is_hint(keyword: &[u8]) -> bool {
    matches!(
        keyword,
        b"alignstack" | b"builtin" | b"cold" | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"flatten"
            | b"fn_ret_thunk_extern" | b"hot" | b"hybrid_patchable" | b"inlinehint" | b"jumptable" | b"minsize"
            | b"nest" | b"nobuiltin" | b"nocf_check" | b"noduplicate" | b"noimplicitfloat" | b"noipa" | b"nomerge"
            | b"nonlazybind" | b"nooutline" | b"noredzone" | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing"
            | b"optsize" | b"presplitcoroutine" | b"returns_twice" | b"uwtable"
    )
}

#[rustfmt::skip]
fn is_instrumentation(keyword: &[u8]) -> bool {
    matches!(
        keyword,
        b"disable_sanitizer_instrumentation" | b"noprofile" | b"nosanitize_bounds" | b"nosanitize_coverage"
            | b"safestack" | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress" | b"sanitize_memory"
            | b"sanitize_memtag" | b"sanitize_numerical_stability" | b"sanitize_realtime"
            | b"sanitize_realtime_blocking" | b"sanitize_thread" | b"sanitize_type" | b"shadowcallstack"
            | b"skipprofile" | b"speculative_load_hardening" | b"ssp" | b"sspreq" | b"sspstrong"
    )
}

impl Passing {
    /// Takes an attribute that is a string.
    pub fn add_string(&mut self, key: &[u8]) {
        if key == b"amdgpu-hidden-argument" {
            self.flags |= PassingFlags::HIDDEN;
        }
    }
}

/// The logarithm of an alignment in bytes.
pub fn align_log2(bytes: u64) -> Result<u8> {
    if bytes.is_power_of_two() && bytes <= 1 << 32 {
        Ok(bytes.trailing_zeros() as u8)
    } else {
        Err(Error::invalid("an alignment must be a power of two, and at most 4294967296"))
    }
}

/// Gathers [`Attributes::function`](crate::Attributes::function).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionAttributes(Vec<(String, String)>);

impl FunctionAttributes {
    /// Takes a string, or a keyword that is [`Meaning::Kept`] with an empty value. The last value of a key holds.
    pub fn add(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.push((key.into(), value.into()));
    }

    /// Takes those of a group, and says how many bytes of memory the copy needs.
    pub fn add_all(&mut self, group: &FunctionAttributes) -> usize {
        self.0.extend_from_slice(&group.0);
        size_of_val(&*group.0) + group.0.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>()
    }

    /// Takes what `memory` says of all locations together.
    pub fn add_memory(&mut self, may_read: bool, may_write: bool) {
        if !may_write {
            self.add("memory", if may_read { "read" } else { "none" });
        }
    }

    /// Takes a keyword that is [`Meaning::Flags`].
    pub fn add_flags(&mut self, flags: PassingFlags) {
        self.add_memory(!flags.contains(PassingFlags::NEVER_READ), !flags.contains(PassingFlags::NEVER_WRITTEN));
    }

    /// Takes `denormal_fpenv`: the modes for outputs and inputs, of all types and of `float`. By LLVM's numbers, they
    /// are IEEE, flushing that keeps the sign, flushing to plus zero, and dynamic.
    pub fn add_denormals(&mut self, general: [u8; 2], float: [u8; 2]) {
        let name = |mode: u8| ["ieee", "preserve-sign", "positive-zero", "dynamic"][usize::from(mode & 3)];
        for (key, modes, default) in [("denormal-fp-math", general, [0, 0]), ("denormal-fp-math-f32", float, general)] {
            if modes != default {
                self.add(key, modes.map(name).join(","));
            }
        }
    }

    pub fn finish(mut self) -> Arc<[(String, String)]> {
        self.0.reverse();
        self.0.sort_by(|a, b| a.0.cmp(&b.0));
        self.0.dedup_by(|a, b| a.0 == b.0);
        self.0.into()
    }
}
