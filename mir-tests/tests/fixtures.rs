//! Makes each file under `fixtures/` a test of its CHECK lines and of its meaning, and each pass a test that
//! those fixtures fire every form of its rules.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use gmirc::Pipeline;
use gmirc::cli::test::{Mode, Stop, Verdict, find_fixtures, run_fixture, unfired_forms};
use libtest_mimic::{Arguments, Failed, Trial};

const FOLDER: &str = "fixtures";

/// It runs once, for whichever test asks first.
struct Fixture {
    path: PathBuf,
    verdict: OnceLock<Verdict>,
}

impl Fixture {
    fn verdict(&self) -> &Verdict {
        self.verdict.get_or_init(|| run_fixture(&self.path, Mode::Strict))
    }

    fn test(&self) -> Result<(), Failed> {
        match &self.verdict().outcome {
            Ok(()) if let Some(line) = self.verdict().skipped.first() => Err(line.into()),
            Ok(()) | Err(Stop::FailedAsExpected) => Ok(()),
            Err(Stop::Failed(report) | Stop::Unsupported(report)) => Err(report.into()),
        }
    }
}

fn test_coverage(pass: &str, fixtures: &[Arc<Fixture>]) -> Result<(), Failed> {
    let unfired = unfired_forms(fixtures.iter().map(|fixture| fixture.verdict()));
    let of_pass = unfired.iter().filter(|form| form.pass.1 == pass);
    let lines: String = of_pass.map(|form| format!("\n  {}: {form}", form.pass.0)).collect();
    match lines.is_empty() {
        true => Ok(()),
        false => Err(format!("no fixture that is checked for meaning fires{lines}").into()),
    }
}

fn main() -> ExitCode {
    let paths = find_fixtures(&[Path::new(FOLDER).to_owned()]).unwrap_or_else(|failure| panic!("{failure}"));
    let fixtures: Vec<_> = paths.into_iter().map(|path| Arc::new(Fixture { path, verdict: OnceLock::new() })).collect();
    let of_fixtures = fixtures.iter().cloned().map(|fixture| {
        let name = fixture.path.strip_prefix(FOLDER).unwrap_or(&fixture.path).display().to_string();
        Trial::test(name, move || fixture.test())
    });
    let of_passes = Pipeline::complete().passes().collect::<Vec<_>>().into_iter().map(|pass| {
        let fixtures = fixtures.clone();
        Trial::test(format!("every-rule-fires::{pass}"), move || test_coverage(pass, &fixtures))
    });
    libtest_mimic::run(&Arguments::from_args(), of_fixtures.chain(of_passes).collect()).exit_code()
}
