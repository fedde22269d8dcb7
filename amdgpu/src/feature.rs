//! What a GPU can do, one bit each.

use std::fmt;

macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident $name:literal)*) => {
        /// One ability, fault or option of a GPU. Its [`name`](Feature::name) is the one that `-mattr` takes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Feature { $($(#[$doc])* $variant,)* }

        impl Feature {
            pub const ALL: &[Feature] = &[$(Feature::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Feature::$variant => $name,)* }
            }

            pub fn named(name: &str) -> Option<Feature> {
                match name { $($name => Some(Feature::$variant),)* _ => None }
            }
        }
    };
}

features! {
    // Instruction sets. A GPU also has those that its own extends: gfx11 has `Gfx9`, and gfx950 has `Gfx90a`.
    Gfx7 "ci-insts"
    Gfx8 "gfx8-insts"
    Gfx9 "gfx9-insts"
    Gfx90a "gfx90a-insts"
    Gfx940 "gfx940-insts"
    Gfx950 "gfx950-insts"
    Gfx10 "gfx10-insts"
    Gfx10_3 "gfx10-3-insts"
    Gfx11 "gfx11-insts"
    Gfx12 "gfx12-insts"

    // Options.
    Wave32 "wavefrontsize32"
    Wave64 "wavefrontsize64"
    /// The halves of a VGPR are registers, and 16-bit instructions take their `_t16` form.
    RealTrue16 "real-true16"
    /// Private memory is reached by scratch instructions, not by buffer instructions.
    FlatScratch "enable-flat-scratch"
    UnalignedAccessMode "unaligned-access-mode"
    Ds128 "enable-ds128"
    CuMode "cumode"
    /// The waves of a group may run on different compute units.
    SplitGroups "tgsplit"
    /// A load may be replayed after a page fault, so it must not overwrite its address.
    Xnack "xnack"
    /// A D16 load clears the other half of its register.
    SramEcc "sramecc"
    TrapHandler "trap-handler"

    // Encodings and registers.
    /// 16-bit instructions have a `_t16` and a `_fake16` form.
    True16 "true16"
    Vop3p "vop3p"
    Vop3Literal "vop3-literal"
    Sdwa "sdwa"
    Dpp8 "dpp8"
    /// The second source of a long DPP instruction may be scalar.
    DppSrc1Sgpr "dpp-src1-sgpr"
    /// A tuple of vector registers starts at an even one.
    AlignedVgprs "vgpr-align2"
    Movrel "movrel"
    VgprIndexMode "vgpr-index-mode"
    ApertureRegs "aperture-regs"
    /// A kernel gets all three work-item ids in one register.
    PackedTid "packed-tid"
    /// A SIMD has half as many VGPRs again.
    LargeVgprFile "allocate1_5xvgprs"

    // Arithmetic.
    AddNoCarry "add-no-carry-insts"
    MadMacF32 "mad-mac-f32-insts"
    FastFmaF32 "fast-fmaf"
    /// `V_FMAC_F32` and `V_XNOR_B32`.
    Dl "dl-insts"
    FmacF64 "fmacf64-inst"
    /// `V_FMAAK_F32` and `V_FMAMK_F32`.
    FmaLiteral "fmaak-fmamk-f32-insts"
    MadMix "mad-mix-insts"
    FmaMix "fma-mix-insts"
    PackedF32 "packed-fp32-ops"
    Bitop3 "bitop3-insts"
    LshlAddU64 "lshl-add-u64-inst"
    SaluFloat "salu-float"
    Minimum3F32 "minimum3-maximum3-f32"
    Minimum3PkF16 "minimum3-maximum3-pkf16"
    CvtPkF16F32 "cvt-pk-f16-f32-inst"
    Bf16Cvt "bf16-cvt-insts"
    Fp8Cvt "fp8-conversion-insts"
    /// `V_SIN` and `V_COS` need an argument that has been reduced.
    TrigReducedRange "trig-reduced-range"
    Dot1 "dot1-insts"
    Dot2 "dot2-insts"
    Dot5 "dot5-insts"
    Dot6 "dot6-insts"
    Dot7 "dot7-insts"
    Dot8 "dot8-insts"
    Dot9 "dot9-insts"
    Dot10 "dot10-insts"
    Dot11 "dot11-insts"
    Dot12 "dot12-insts"
    Dot13 "dot13-insts"
    /// The MFMA instructions and their accumulator registers.
    Mai "mai-insts"
    Fp8 "fp8-insts"
    Xf32 "xf32-insts"

    // Memory.
    FlatOffsets "flat-inst-offsets"
    FlatGlobal "flat-global-insts"
    FlatScratchInsts "flat-scratch-insts"
    /// A scratch instruction may have no address register.
    ScratchSt "flat-scratch-st-mode"
    /// A scratch instruction may have both a scalar and a vector address register.
    ScratchSvs "flat-scratch-svs-mode"
    ArchitectedFlatScratch "architected-flat-scratch"
    UnalignedBufferAccess "unaligned-buffer-access"
    UnalignedDsAccess "unaligned-ds-access"
    UnalignedScratchAccess "unaligned-scratch-access"
    AtomicFaddNoRtn "atomic-fadd-no-rtn-insts"
    AtomicFaddRtn "atomic-fadd-rtn-insts"
    AtomicFaddFlatF32 "flat-atomic-fadd-f32-inst"
    AtomicFaddF64 "flat-buffer-global-fadd-f64-inst"
    AtomicPkAddF16NoRtn "atomic-buffer-global-pk-add-f16-no-rtn-insts"
    AtomicPkAddF16 "atomic-buffer-global-pk-add-f16-insts"
    /// Sums of pairs of halves or bfloats in LDS and flat memory, and of bfloats in global memory.
    AtomicPkAdd16 "atomic-flat-pk-add-16-insts"
    AtomicBufferPkAddBf16 "atomic-buffer-pk-add-bf16-inst"
    /// Within an agent, every atomic works on the memory of the host or of another GPU too.
    RemoteAtomics "agent-scope-fine-grained-remote-memory-atomics"
    AtomicMinMaxF32 "atomic-fmin-fmax-global-f32"
    AtomicMinMaxF64 "atomic-fmin-fmax-global-f64"
    /// Buffer and global loads can write straight to LDS.
    LoadsToLds "vmem-to-lds-load-insts"
    /// Interpolation cannot read two attributes from LDS at once.
    SixteenLdsBanks "ldsbankcount16"
    Gds "gds"
    Images "image-insts"
    /// Image samples beyond the plain one, and gathers.
    ExtendedImages "extended-image-insts"
    /// Each 16-bit element of image or buffer data takes a word.
    UnpackedD16 "unpacked-d16-vmem"
    /// Ray intersection, and a load of one component's samples.
    Gfx10A "gfx10_a-encoding"
    A16 "a16"
    G16 "g16"
    /// The parts of an image address need not be in consecutive registers.
    Nsa "nsa-encoding"
    /// The last of those parts may be a tuple that holds all the rest.
    PartialNsa "partial-nsa-encoding"
    SMemTime "s-memtime-inst"
    SMemRealTime "s-memrealtime"
    ShaderCycles "shader-cycles-register"

    // Faults of the hardware.
    FlatSegmentOffsetBug "flat-segment-offset-bug"
    NegativeScratchOffsetBug "negative-scratch-offset-bug"
    NegativeUnalignedScratchOffsetBug "negative-unaligned-scratch-offset-bug"
    LdsMisalignedBug "lds-misaligned-bug"
    ImageStoreD16Bug "image-store-d16-bug"
    ImageGather4D16Bug "image-gather4-d16-bug"
    /// The short form of a conversion from an 8-bit float is unreliable.
    Fp8CvtVop1Bug "cvt-fp8-vop1-bug"
    MadIntraFwdBug "mad-intra-fwd-bug"
    UserSgprInit16Bug "user-sgpr-init16-bug"
    PrivTrap2NopBug "priv-enabled-trap2-nop-bug"
    /// A wave starts rightly only with 96 SGPRs.
    SgprInitBug "sgpr-init-bug"
    /// A transcendental result can be read before it is there.
    TransUseHazard "valu-trans-use-hazard"
    /// A wave must lower its priority after an export.
    ExportPriority "required-export-priority"
}

/// A set of features.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features([u64; WORDS]);

const WORDS: usize = Feature::ALL.len().div_ceil(64);

/// The set whose every word is `$word`, of the same words of two sets.
macro_rules! wordwise {
    ($left:ident, $right:ident, |$a:ident, $b:ident| $word:expr) => {{
        let (mut words, mut index) = ([0; WORDS], 0);
        while index < WORDS {
            let ($a, $b) = ($left.0[index], $right.0[index]);
            words[index] = $word;
            index += 1;
        }
        Features(words)
    }};
}

impl Features {
    pub const NONE: Features = Features([0; WORDS]);

    pub const fn of(features: &[Feature]) -> Features {
        Features::NONE.with(features)
    }

    pub const fn with(mut self, mut features: &[Feature]) -> Features {
        while let [first, rest @ ..] = features {
            self.0[*first as usize / 64] |= 1 << (*first as usize % 64);
            features = rest;
        }
        self
    }

    pub const fn without(self, features: &[Feature]) -> Features {
        self.minus(Features::of(features))
    }

    #[inline]
    pub const fn minus(self, other: Features) -> Features {
        wordwise!(self, other, |a, b| a & !b)
    }

    pub const fn union(self, other: Features) -> Features {
        wordwise!(self, other, |a, b| a | b)
    }

    #[inline]
    pub const fn has(self, feature: Feature) -> bool {
        self.0[feature as usize / 64] >> (feature as usize % 64) & 1 != 0
    }

    #[inline]
    pub const fn contains(self, other: Features) -> bool {
        other.minus(self).is_empty()
    }

    #[inline]
    pub const fn intersects(self, other: Features) -> bool {
        !wordwise!(self, other, |a, b| a & b).is_empty()
    }

    #[inline]
    const fn is_empty(self) -> bool {
        let (mut any, mut index) = (0, 0);
        while index < WORDS {
            any |= self.0[index];
            index += 1;
        }
        any == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// A condition on a GPU: features that it must have, and features that it must lack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub all: Features,
    pub none: Features,
}

impl Needs {
    pub const NOTHING: Needs = Needs::new(&[], &[]);

    pub const fn new(all: &[Feature], none: &[Feature]) -> Needs {
        Needs { all: Features::of(all), none: Features::of(none) }
    }

    #[inline]
    pub const fn met_by(&self, features: Features) -> bool {
        features.contains(self.all) && !features.intersects(self.none)
    }
}

impl fmt::Display for Needs {
    /// As `-mattr` would spell it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signed = |sign, set: Features| set.iter().map(move |feature| format!("{sign}{}", feature.name()));
        f.write_str(&signed('+', self.all).chain(signed('-', self.none)).collect::<Vec<_>>().join(","))
    }
}
