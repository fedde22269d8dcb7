//! Compiles mutants of the fixtures or of LLVM IR, and keeps the smallest of each kind on which something breaks down.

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
use gmir_mir_tests::mutate::{Fate, IrMutator, Mutator};
use gmirc::Context;
use gmirc::check::Checker;
use gmirc::cli::test::find_fixtures;

/// A mutant that takes longer counts as a hang.
const PATIENCE: Duration = Duration::from_secs(30);
const CURRENT: &str = "current";

static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

#[derive(Parser)]
struct Flags {
    first_seed: u64,
    count: u64,
    /// Where the findings go. After an abort or a hang, the culprit is the file `current` there
    folder: PathBuf,
    /// The files to damage, or folders of them [default: the fixtures and the examples]
    paths: Vec<PathBuf>,
    /// Also compare the meaning of each mutant that goes through the whole pipeline
    #[arg(long)]
    check: bool,
    /// Damage LLVM IR, and compile it to an object. The paths are .ll and .bc files
    #[arg(long, conflicts_with = "check")]
    ir: bool,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Flags { first_seed: first, count, ref folder, paths, check, ir } = Flags::parse();
    let mut source = if ir { Source::Ir(IrMutator::new(&paths)?) } else { Source::of_fixtures(paths, check)? };
    fs::create_dir_all(folder)?;
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap() = panic.location().map(ToString::to_string)));

    let (started, watched) = mpsc::channel();
    let (fates, findings) = thread::scope(|scope| {
        scope.spawn(move || watch(&watched));
        let seeds = (first..first + count).inspect(move |_| _ = started.send(()));
        try_all(seeds, &mut source, folder)
    })?;
    for (cause, Finding { count, name, .. }) in &findings {
        println!("{count:6} {name} {cause}");
    }
    println!("{fates:?}, and {} kinds of breakdown", findings.len());
    Ok(ExitCode::from(u8::from(!findings.is_empty())))
}

enum Source {
    Mir(Mutator, Option<Checker>, Box<Context>),
    Ir(IrMutator),
}

/// A mutant as a file, and what compiles it.
struct Trial<'a> {
    name: String,
    contents: Vec<u8>,
    compile: Box<dyn FnOnce() -> Result<Fate, String> + 'a>,
}

impl Source {
    fn of_fixtures(mut paths: Vec<PathBuf>, check: bool) -> Result<Source, Box<dyn Error>> {
        if paths.is_empty() {
            paths = ["fixtures", "../examples"].map(|path| Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).into();
        }
        let mut files = find_fixtures(&paths).map_err(|failure| failure.to_string())?;
        files.retain(|file| file.extension().is_none_or(|extension| extension != "ll"));
        Ok(Source::Mir(Mutator::new(&files)?, check.then(|| Checker::new().with_effort(10)), Box::default()))
    }

    fn trial(&mut self, seed: u64) -> Trial<'_> {
        match self {
            Source::Mir(mutator, checker, context) => {
                let mutant = mutator.mutant(seed);
                let (name, contents) = (format!("{seed}.mir"), mutant.fixture().into_bytes());
                Trial { name, contents, compile: Box::new(move || mutant.compile(context, checker.as_ref())) }
            }
            Source::Ir(mutator) => {
                let mutant = mutator.mutant(seed);
                let name = format!("{seed}.{}.{}", mutant.gpu, if seed % 2 == 1 { "bc" } else { "ll" });
                Trial { name, contents: mutant.bytes.clone(), compile: Box::new(move || mutant.compile()) }
            }
        }
    }
}

struct Finding {
    count: u64,
    name: String,
    size: usize,
}

type Tally = (BTreeMap<Fate, u64>, BTreeMap<String, Finding>);

fn try_all(seeds: impl Iterator<Item = u64>, source: &mut Source, folder: &Path) -> std::io::Result<Tally> {
    let (mut fates, mut findings) = Tally::default();
    let mut current = File::create(folder.join(CURRENT))?;
    for seed in seeds {
        let Trial { name, contents, compile } = source.trial(seed);
        current.rewind()?;
        current.write_all(&contents)?;
        current.set_len(contents.len() as u64)?;
        match compile() {
            Ok(fate) => *fates.entry(fate).or_default() += 1,
            Err(report) => {
                let cause = LAST_PANIC.lock().unwrap().take().unwrap_or_else(|| kind_of(&report));
                let finding =
                    findings.entry(cause).or_insert(Finding { count: 0, name: name.clone(), size: usize::MAX });
                finding.count += 1;
                if contents.len() < finding.size {
                    _ = fs::remove_file(folder.join(&finding.name));
                    fs::write(folder.join(&name), &contents)?;
                    (finding.name, finding.size) = (name, contents.len());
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
                eprintln!("the file `{CURRENT}` hangs");
                process::exit(1);
            }
        }
        thread::sleep(Duration::from_millis(100));
    }
}
