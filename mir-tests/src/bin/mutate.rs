//! `mutate FIRST_SEED COUNT FOLDER [PATH…]` compiles mutants of the fixtures, or of the given files, and writes the
//! smallest of each kind on which something broke down to the folder. After an abort or a hang, the culprit is
//! `current.mir` there.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, panic, thread};

use gmir_mir_tests::mutate::{Fate, Mutator};
use gmirc::Context;
use gmirc::cli::test::find_fixtures;

/// A mutant that takes longer counts as a hang.
const PATIENCE: Duration = Duration::from_secs(30);
const CURRENT: &str = "current.mir";

static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [first, count, folder, paths @ ..] = &arguments[..] else {
        return Err("usage: mutate FIRST_SEED COUNT FOLDER [PATH…]".into());
    };
    let (first, count, folder) = (first.parse::<u64>()?, count.parse::<u64>()?, Path::new(folder));
    let mut paths: Vec<_> = paths.iter().map(PathBuf::from).collect();
    if paths.is_empty() {
        paths = ["fixtures", "../examples"].map(|path| Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).into();
    }
    let mutator = Mutator::new(&find_fixtures(&paths).map_err(|failure| failure.to_string())?)?;
    fs::create_dir_all(folder)?;
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap() = panic.location().map(ToString::to_string)));

    let (started, watched) = mpsc::channel();
    let (fates, findings) = thread::scope(|scope| {
        scope.spawn(move || watch(&watched));
        let seeds = (first..first + count).inspect(move |_| _ = started.send(()));
        try_all(seeds, &mutator, folder)
    })?;
    for (cause, Finding { count, seed, .. }) in &findings {
        println!("{count:6} {seed}.mir {cause}");
    }
    println!("{fates:?}, and {} kinds of breakdown", findings.len());
    Ok(ExitCode::from(u8::from(!findings.is_empty())))
}

struct Finding {
    count: u64,
    seed: u64,
    size: usize,
}

type Tally = (BTreeMap<Fate, u64>, BTreeMap<String, Finding>);

fn try_all(seeds: impl Iterator<Item = u64>, mutator: &Mutator, folder: &Path) -> std::io::Result<Tally> {
    let (mut fates, mut findings) = Tally::default();
    let mut context = Context::new();
    let mut current = File::create(folder.join(CURRENT))?;
    for seed in seeds {
        let mutant = mutator.mutant(seed);
        let fixture = mutant.fixture();
        current.rewind()?;
        current.write_all(fixture.as_bytes())?;
        current.set_len(fixture.len() as u64)?;
        match mutant.compile(&mut context) {
            Ok(fate) => *fates.entry(fate).or_default() += 1,
            Err(report) => {
                let cause = LAST_PANIC.lock().unwrap().take().unwrap_or_else(|| kind_of(&report));
                let finding = findings.entry(cause).or_insert(Finding { count: 0, seed, size: usize::MAX });
                finding.count += 1;
                if mutant.text.len() < finding.size {
                    _ = fs::remove_file(folder.join(format!("{}.mir", finding.seed)));
                    (finding.seed, finding.size) = (seed, mutant.text.len());
                    fs::write(folder.join(format!("{seed}.mir")), fixture)?;
                }
            }
        }
    }
    fs::remove_file(folder.join(CURRENT))?;
    Ok((fates, findings))
}

/// The report without its registers, numbers and names.
fn kind_of(report: &str) -> String {
    let words = report.split(' ').take_while(|word| !word.starts_with(['%', '$']) && *word != "(in");
    words.filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '\'')).collect::<Vec<_>>().join(" ")
}

fn watch(started: &mpsc::Receiver<()>) {
    loop {
        match started.recv_timeout(PATIENCE) {
            Ok(()) => started.try_iter().for_each(drop),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                eprintln!("{CURRENT} hangs");
                process::exit(1);
            }
        }
        thread::sleep(Duration::from_millis(100));
    }
}
