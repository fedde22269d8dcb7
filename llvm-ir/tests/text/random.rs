//! Seeded random input.

use fastrand::Rng;

use crate::{File, SAMPLE, rest_at};

#[test]
fn damaged_text_is_read_or_refused_at_some_place() {
    let pieces: Vec<&str> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let strange = ["\"", "é", "\0", "/*", "\\", "99999999999999999999999", "-", "%", "!", "*", "0x", "+nan(", "void "];
    let mut rng = Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut damaged = pieces.clone();
        let at = rng.usize(..pieces.len());
        match rng.u8(..8) {
            0 => damaged.truncate(at),
            1 | 2 => damaged[at] = "",
            3 | 4 => damaged.insert(at, rng.choice(strange).unwrap()),
            _ => damaged[at] = pieces[rng.usize(..pieces.len())],
        }
        let text = damaged.concat();
        match File::try_read(&text) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(text.ends_with(rest_at(&text, &error)) && !error.to_string().contains('\n')),
        }
    }
    assert!((50..500).contains(&accepted), "{accepted}");
}

/// Whether some path leads from the entry to `goal` without `avoided`.
fn reaches(edges: &[[usize; 2]], goal: usize, avoided: usize) -> bool {
    let (mut is_seen, mut pending) = (vec![false; edges.len()], vec![0]);
    while let Some(block) = pending.pop() {
        if block != avoided && !std::mem::replace(&mut is_seen[block], true) {
            pending.extend(edges[block]);
        }
    }
    is_seen[goal]
}

#[test]
fn a_use_is_valid_just_when_no_path_avoids_the_definition() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..150 {
        let len = rng.usize(3..12);
        let edges: Vec<[usize; 2]> =
            (0..len).map(|from| [rng.usize(from + 1..from + 3).min(len - 1), rng.usize(1..len)]).collect();
        let user = rng.usize(..len);
        for definer in 0..len {
            let block = |(own, [yes, no]): (usize, &[usize; 2])| {
                let used = if own == user { definer } else { own };
                format!("b{own}: %v{own} = freeze i1 true br i1 %v{used}, label %b{yes}, label %b{no}\n")
            };
            let text = format!("define void @f() {{\n{}}}", edges.iter().enumerate().map(block).collect::<String>());
            assert_eq!(File::try_read(&text).is_ok(), !reaches(&edges, user, definer), "{text}");
        }
    }
}
