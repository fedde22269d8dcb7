//! Damages LLVM IR, as text and as bitcode, and takes it all the way to a code object.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{fs, io, panic};

use gmir_semantics::check::Rng;
use gmirc::{FileType, Program, Target};

use super::{Fate, GPUS, NUMBERS, kind, pick, pick_among, range_of, words};

/// The words of a group can stand for each other, and often leave the text valid.
const GROUPS: [&str; 11] = [
    "i1|i2|i8|i16|i24|i32|i33|i64|i65|i128|i1024|i8388608|<2 x i1>|<3 x i8>|<5 x i32>|<1 x i64>|<33 x i16>|<70000 x i8>",
    "half|bfloat|float|double|fp128|x86_fp80|<3 x half>|<2 x double>|<vscale x 2 x float>",
    "ptr|ptr addrspace(2)|ptr addrspace(6)|ptr addrspace(7)|ptr addrspace(8)|<2 x ptr>|{}|[0 x i8]|void|token|label",
    "add|sub|mul|and|or|xor|shl|lshr|ashr|udiv|sdiv|urem|srem",
    "fadd|fsub|fmul|fdiv|frem",
    "zext|sext|trunc|bitcast|ptrtoint|inttoptr|addrspacecast|sitofp|fptoui|fpext|fptrunc",
    "zeroinitializer|poison|undef|null|true|false",
    "unordered|monotonic|acquire|release|acq_rel|seq_cst",
    "internal|private|weak|linkonce_odr|external|extern_weak|appending|available_externally|common",
    "amdgpu_kernel|fastcc|amdgpu_gfx|amdgpu_ps|amdgpu_cs|amdgpu_cs_chain|coldcc",
    "inreg|signext|zeroext|noundef|noinline|alwaysinline|tail|musttail|volatile|byval(i64)|byref([9 x i8])",
];
const SCRAPS: &str = "\n|\0|,|:|(|)|<|{|}|[|[1 x |{ |\"|\\|%|@|!|!{|#|*|é|addrspace(3) |bitcast (ptr ";
/// After the magic number.
const FIRST_BIT: usize = 32;

pub struct IrMutator {
    texts: Vec<String>,
    bitcodes: Vec<Vec<u8>>,
    /// The words of all texts, by their [`kind`].
    words: BTreeMap<u8, Vec<String>>,
}

pub struct IrMutant {
    pub bytes: Vec<u8>,
    pub gpu: &'static str,
}

impl IrMutator {
    pub fn new(paths: &[PathBuf]) -> io::Result<IrMutator> {
        let (mut texts, mut bitcodes) = (Vec::new(), Vec::new());
        for path in paths {
            if path.extension().is_some_and(|extension| extension == "bc") {
                bitcodes.push(fs::read(path)?);
            } else {
                let text = fs::read_to_string(path)?;
                texts.push(
                    text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(';')).collect::<String>(),
                );
            }
        }
        if texts.is_empty() || bitcodes.is_empty() {
            return Err(io::Error::other("there must be a .ll and a .bc file to damage"));
        }
        let mut by_kind: BTreeMap<u8, Vec<String>> = BTreeMap::new();
        for word in BTreeSet::from_iter(texts.iter().flat_map(|text| words(text))) {
            by_kind.entry(kind(word)).or_default().push(word.to_owned());
        }
        Ok(IrMutator { texts, bitcodes, words: by_kind })
    }

    /// The same seed and the same files give the same mutant. Odd seeds give bitcode.
    pub fn mutant(&self, seed: u64) -> IrMutant {
        let rng = &mut Rng::new(seed);
        let (gpu, changes) = (rng.pick(&GPUS), 0..rng.pick(&[1, 1, 1, 2, 2, 4]));
        let bytes = if seed % 2 == 1 {
            let mut bytes = pick(rng, &self.bitcodes).clone();
            changes.for_each(|_| damage_bits(&mut bytes, rng));
            bytes
        } else {
            let text = pick(rng, &self.texts).clone();
            changes.fold(text, |text, _| self.damage(&text, rng).unwrap_or(text)).into_bytes()
        };
        IrMutant { bytes, gpu }
    }

    fn damage(&self, text: &str, rng: &mut Rng) -> Option<String> {
        let own = Vec::from_iter(words(text));
        let word = pick_among(rng, own.iter().copied())?;
        let of_kind = |rng: &mut Rng, wanted| pick_among(rng, own.iter().copied().filter(|it| kind(it) == wanted));
        let replace = |old: &str, new: &str| {
            let range = range_of(old, text);
            Some(format!("{}{new}{}", &text[..range.start], &text[range.end..]))
        };
        let line = |rng: &mut Rng, text| pick_among(rng, str::split_inclusive(text, '\n'));
        match rng.below(16) {
            choice @ 0..5 => {
                let group =
                    Vec::from_iter(GROUPS[rng.below(GROUPS.len() as u32) as usize / rng.pick(&[1, 4])].split('|'));
                let (old, new) =
                    (pick_among(rng, own.iter().copied().filter(|it| group.contains(it)))?, rng.pick(&group));
                if choice < 2 { replace(old, new) } else { Some(replace_all(text, &own, old, new)) }
            }
            5..8 => {
                let wanted = rng.pick(&[kind(word), b'%', b'%', b'@']);
                replace(of_kind(rng, wanted)?, of_kind(rng, wanted)?)
            }
            8 | 9 => replace(of_kind(rng, b'0')?, pick_among(rng, NUMBERS.split(' '))?),
            10 => {
                let [old, new] = [(); 2].map(|()| format!("addrspace({})", rng.below(9)));
                Some(text.replace(&old, &new))
            }
            11 => replace(word, pick(rng, self.words.get(&kind(word))?).as_str()),
            12 => replace(line(rng, text)?, ""),
            13 => {
                let donor = if rng.one_in(2) { text } else { pick(rng, &self.texts) };
                replace(&line(rng, text)?[..0], line(rng, donor)?)
            }
            14 => replace(&word[..0], &pick_among(rng, SCRAPS.split('|'))?.repeat(rng.pick(&[1, 1, 1, 30_000]))),
            _ => {
                let from = range_of(word, text).start + rng.below(word.len() as u32 + 2) as usize;
                replace(text.get(from..text.len().min(from + rng.pick(&[1, 2, 8, 1 << 20])))?, "")
            }
        }
    }
}

/// `words` are those of the text.
fn replace_all(text: &str, words: &[&str], old: &str, new: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for range in words.iter().filter(|&&word| word == old).map(|word| range_of(word, text)) {
        result.extend([&text[done..range.start], new]);
        done = range.end;
    }
    result + &text[done..]
}

/// Fields lie at any bit, and one that keeps its length leaves the rest of the stream readable.
fn damage_bits(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let Some(bits) = (8 * bytes.len()).checked_sub(FIRST_BIT).filter(|&bits| bits > 0) else { return };
    let [at, from] = [(); 2].map(|()| FIRST_BIT + rng.below(bits as u32) as usize);
    let old = bytes.clone();
    let bit = |index: usize| old.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1);
    let (random, count) = (rng.word(), rng.pick(&[2, 4, 6, 8, 12, 32, 64]));
    let (count, new): (usize, &dyn Fn(usize) -> bool) = match rng.below(16) {
        0 => return bytes.truncate(at / 32 * 4),
        1 => (count, &|_| true),
        2 => (count, &|_| false),
        3 | 4 => (count, &|index| random >> index & 1 == 1),
        5 => (4 * count, &|index| bit(from + index)),
        _ => (1, &|_| !bit(at)),
    };
    for index in (at..8 * bytes.len()).take(count) {
        bytes[index / 8] ^= u8::from(bit(index) != new(index - at)) << (index % 8);
    }
}

impl IrMutant {
    /// Fails on a panic, and on an internal error.
    pub fn compile(&self) -> Result<Fate, String> {
        let compile = || {
            let target = Target::new(self.gpu)?;
            Program::from_ir(&self.bytes, &target)?.to_binary(&target)?.to_bytes(FileType::Relocatable)
        };
        match panic::catch_unwind(compile) {
            Ok(outcome) => outcome.map_or_else(|error| Fate::of(&error), |_| Ok(Fate::Compiled)),
            Err(_) => Err("a panic outside the passes".to_owned()),
        }
    }
}
