//! FileCheck's command line.

use super::pattern::Variables;

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub check_file: String,
    pub input_file: Option<String>,
    pub prefixes: Vec<String>,
    pub(super) has_default_prefix: bool,
    pub(super) comment_prefixes: Vec<String>,
    pub(super) implicit_nots: Vec<String>,
    pub(super) variables: Variables,
    pub(super) allow_empty: bool,
    pub(super) allow_unused_prefixes: bool,
    pub(super) allow_dag_overlap: bool,
    pub(super) scope_variables: bool,
    pub(super) ignore_case: bool,
    pub(super) match_full_lines: bool,
    pub(super) strict_whitespace: bool,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Options, String> {
        let mut options = Options::default();
        let mut files = Vec::new();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix("--").or(argument.strip_prefix('-')) else {
                files.push(argument.clone());
                continue;
            };
            let (name, attached) = match flag.strip_prefix('D') {
                Some(definition) => ("D", Some(definition).filter(|text| !text.is_empty())),
                None => flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))),
            };
            let is_on = !matches!(attached, Some("false" | "0"));
            let mut value =
                || attached.or_else(|| Some(arguments.next()?)).ok_or_else(|| format!("'{argument}' needs a value"));
            match name {
                "D" => options.variables.define(value()?)?,
                "check-prefix" | "check-prefixes" => options.prefixes.extend(value()?.split(',').map(str::to_owned)),
                "comment-prefixes" => options.comment_prefixes.extend(value()?.split(',').map(str::to_owned)),
                "implicit-check-not" => options.implicit_nots.push(value()?.to_owned()),
                "input-file" => options.input_file = Some(value()?.to_owned()).filter(|file| file != "-"),
                "allow-empty" => options.allow_empty = is_on,
                "allow-unused-prefixes" => options.allow_unused_prefixes = is_on,
                "allow-deprecated-dag-overlap" => options.allow_dag_overlap = is_on,
                "enable-var-scope" => options.scope_variables = is_on,
                "ignore-case" => options.ignore_case = is_on,
                "match-full-lines" => options.match_full_lines = is_on,
                "strict-whitespace" => options.strict_whitespace = is_on,
                // These only shape FileCheck's own report.
                "dump-input" | "dump-input-context" | "dump-input-filter" => _ = value()?,
                "v" | "vv" | "color" => {}
                _ => return Err(format!("unknown flag '{argument}'")),
            }
        }
        [options.check_file] = files.try_into().map_err(|_| "give one file of checks, usually %s")?;
        if options.prefixes.is_empty() {
            (options.prefixes, options.has_default_prefix) = (vec!["CHECK".to_owned()], true);
        }
        if options.comment_prefixes.is_empty() {
            options.comment_prefixes = vec!["COM".to_owned(), "RUN".to_owned()];
        }
        let all: Vec<_> = options.prefixes.iter().chain(&options.comment_prefixes).collect();
        for (index, prefix) in all.iter().enumerate() {
            if prefix.is_empty() || !prefix.chars().all(super::directive::is_word_char) {
                return Err(format!("the prefix '{prefix}' must consist of letters, digits, '-' and '_'"));
            }
            if all[..index].contains(prefix) {
                return Err(format!("the prefix '{prefix}' is given twice"));
            }
        }
        Ok(options)
    }
}
