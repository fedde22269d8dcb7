//! Holds the feature table against LLVM's, as `.ci/features/run` records it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use gmir_amdgpu::{Feature, Gpu};

type Gpus = BTreeSet<&'static str>;

/// Ours that are no features of a GPU in LLVM: options, and what it infers from the generation.
const OWN: [Feature; 11] = {
    use Feature::*;
    [
        FlatScratch,
        UnalignedAccessMode,
        Ds128,
        CuMode,
        SplitGroups,
        Xnack,
        SramEcc,
        TrapHandler,
        ScratchSt,
        ScratchSvs,
        FmaLiteral,
    ]
};

/// LLVM gives a GPU only the second of these. We give it the first too, whose instructions it has.
const IMPLIED: [(Feature, Feature); 1] = [(Feature::AtomicPkAddF16NoRtn, Feature::AtomicPkAddF16)];

fn llvm_features() -> BTreeMap<&'static str, Gpus> {
    let rows = include_str!("llvm-features.txt").lines().map(|line| line.split_once(": ").unwrap());
    rows.map(|(name, gpus)| (name, gpus.split(' ').collect())).collect()
}

/// Each name with its verdict.
fn unread_features() -> BTreeMap<&'static str, &'static str> {
    let rows = include_str!("unread-features.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let names = |row: &'static str| {
        let [names, verdict, _reason] = *Vec::from_iter(row.split(" | ")) else { panic!("three fields: {row}") };
        names.split(' ').map(move |name| (name, verdict))
    };
    rows.flat_map(names).collect()
}

/// The GPUs that meet a condition such as `+gfx9-insts,-gfx10-insts`.
fn meeting(condition: &str) -> Gpus {
    let meets = |name: &&str| {
        let gpu = Gpu::new(name, "").unwrap();
        condition.split(',').all(|item| gpu.has(Feature::named(&item[1..]).unwrap()) == item.starts_with('+'))
    };
    Gpu::names().filter(meets).collect()
}

#[test]
fn each_of_llvms_features_is_ours_or_has_a_reason() {
    let (mut theirs, mut unread) = (llvm_features(), unread_features());
    for (weaker, stronger) in IMPLIED {
        let gpus = theirs[stronger.name()].clone();
        theirs.entry(weaker.name()).or_default().extend(gpus);
    }
    let mut disputed = BTreeMap::new();
    for (name, gpus) in &theirs {
        let ours = match (Feature::named(name), unread.remove(name)) {
            (Some(_), None) => meeting(&format!("+{name}")),
            (None, Some("all")) => Gpu::names().collect(),
            (None, Some("unused" | "before" | "after")) => continue,
            (None, Some(condition)) => meeting(condition),
            _ => panic!("{name} must be either a `Feature` or a row of unread-features.txt"),
        };
        if ours != *gpus {
            disputed.insert(name, &ours ^ gpus);
        }
    }
    assert!(disputed.is_empty(), "LLVM disagrees on {disputed:#?}");
    assert!(unread.is_empty(), "LLVM gives no supported GPU {unread:?}");
    for feature in Feature::ALL.iter().filter(|feature| !OWN.contains(feature)) {
        assert!(theirs.contains_key(feature.name()), "LLVM gives no supported GPU {}", feature.name());
    }
}

/// The words of the code and the tables under a folder, without comments, tests and the lists of features themselves.
fn add_words(path: &Path, words: &mut BTreeSet<String>) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| add_words(&entry.unwrap().path(), words));
    } else if !["feature.rs", "tests.rs", "README.md"].iter().any(|name| path.ends_with(name)) {
        let text = fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]").next().unwrap();
        let code = if path.ends_with("gpu.rs") { code.split_once("impl Gpu").unwrap().1 } else { code };
        let lines = code.lines().filter(|line| !line.trim_start().starts_with(['/', '#']));
        words.extend(lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).map(String::from));
    }
}

#[test]
fn each_of_our_features_is_read() {
    let mut words = BTreeSet::new();
    for folder in ["amdgpu/tables", "amdgpu/build"] {
        add_words(&Path::new("..").join(folder), &mut words);
    }
    for member in "amdgpu translator combiner legalizer regbank isel machine emit semantics gmirc".split(' ') {
        add_words(&Path::new("..").join(member).join("src"), &mut words);
    }
    let unread = Vec::from_iter(Feature::ALL.iter().filter(|feature| !words.contains(&format!("{feature:?}"))));
    assert!(unread.is_empty(), "nothing reads {unread:?}");
}
