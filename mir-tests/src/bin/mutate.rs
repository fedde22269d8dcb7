//! Compiles mutants of the fixtures, and keeps the smallest of each kind on which something breaks down.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, panic, thread};

use clap::Parser;
use gmir_mir_tests::mutate::{Fate, Mutator};
use gmirc::Context;
use gmirc::check::Checker;
use gmirc::cli::test::find_fixtures;

/// A mutant that takes longer counts as a hang.
const PATIENCE: Duration = Duration::from_secs(30);
const CURRENT: &str = "current.mir";

static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

#[derive(Parser)]
struct Flags {
    first_seed: u64,
    count: u64,
    /// Where the findings go. After an abort or a hang, the culprit is current.mir there
    folder: PathBuf,
    /// The files to damage, or folders of them [default: the fixtures and the examples]
    paths: Vec<PathBuf>,
    /// Also compare the meaning of each mutant that goes through the whole pipeline
    #[arg(long)]
    check: bool,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Flags { first_seed: first, count, ref folder, mut paths, check } = Flags::parse();
    let checker = check.then(|| Checker::new().with_effort(10));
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
        try_all(seeds, &mutator, checker.as_ref(), folder)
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

fn try_all(
    seeds: impl Iterator<Item = u64>,
    mutator: &Mutator,
    checker: Option<&Checker>,
    folder: &Path,
) -> std::io::Result<Tally> {
    let (mut fates, mut findings) = Tally::default();
    let mut context = Context::new();
    let mut current = File::create(folder.join(CURRENT))?;
    for seed in seeds {
        let mutant = mutator.mutant(seed);
        let fixture = mutant.fixture();
        current.rewind()?;
        current.write_all(fixture.as_bytes())?;
        current.set_len(fixture.len() as u64)?;
        match mutant.compile(&mut context, checker) {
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
    let words = report
        .lines()
        .take(1)
        .flat_map(|line| line.split(' '))
        .take_while(|word| !word.starts_with(['%', '$']) && *word != "(in");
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
