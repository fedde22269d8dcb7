//! The part of the shell's grammar that RUN lines use: quotes, pipes, redirections, `&&`, `||` and `;`.

use crate::Stop;

/// When a pipeline runs, given how the one before it ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum When {
    #[default]
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Debug, Default)]
pub(crate) struct Pipeline {
    pub when: When,
    pub commands: Vec<Command>,
}

/// Where standard output or standard error goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sink {
    Pipe,
    Log,
    File { path: String, append: bool },
}

#[derive(Debug)]
pub(crate) struct Command {
    /// It stands after `not`, and must fail.
    pub negated: bool,
    /// Never empty.
    pub words: Vec<String>,
    pub stdin: Option<String>,
    pub stdout: Sink,
    pub stderr: Sink,
}

#[derive(Debug)]
enum Token {
    Word(String),
    Operator(&'static str),
}

/// Where one begins with another, the longer comes first.
const OPERATORS: [&str; 15] =
    ["2>&1", "1>&2", ">&2", "2>>", "2>", "1>>", "1>", ">>", "&>", ">", "<", "&&", "||", "|", ";"];

/// Gives the length and the value of the substitution that a text starts with.
pub(crate) type Substitute<'a> = dyn FnMut(&str) -> Result<(usize, String), Stop> + 'a;

/// What is substituted stays one word, so a path may hold spaces and quotes.
fn tokenize(mut rest: &str, substitute: &mut Substitute) -> Result<Vec<Token>, Stop> {
    let mut tokens = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        let is_inside_word = word.is_some() && next.is_ascii_digit();
        let operator = OPERATORS.iter().find(|&it| quote.is_none() && !is_inside_word && rest.starts_with(it));
        match (next, quote, operator) {
            (_, _, Some(operator)) => {
                tokens.extend(word.take().map(Token::Word).into_iter().chain([Token::Operator(operator)]));
                length = operator.len();
            }
            ('%', ..) => {
                let value;
                (length, value) = substitute(rest)?;
                *word.get_or_insert_default() += &value;
            }
            (' ' | '\t', None, _) => tokens.extend(word.take().map(Token::Word)),
            ('\'' | '"', None, _) => (quote, word) = (Some(next), word.or(Some(String::new()))),
            _ if quote == Some(next) => quote = None,
            ('\\', ..) if quote.is_none() || quote == Some('"') && rest[1..].starts_with(['"', '\\']) => {
                let escaped = rest[1..].chars().next().unwrap_or('\\');
                word.get_or_insert_default().push(escaped);
                length += escaped.len_utf8();
            }
            ('&' | '`' | '(', None, _) => return Err(Stop::Unsupported(format!("'{next}' needs a shell"))),
            _ => word.get_or_insert_default().push(next),
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    if let Some(quote) = quote {
        return Err(Stop::Failed(format!("the quote {quote} is not closed")));
    }
    tokens.extend(word.map(Token::Word));
    Ok(tokens)
}

pub(crate) fn parse(line: &str, substitute: &mut Substitute) -> Result<Vec<Pipeline>, Stop> {
    let blank = || Command { negated: false, words: Vec::new(), stdin: None, stdout: Sink::Pipe, stderr: Sink::Log };
    let (mut pipelines, mut pipeline, mut command) = (Vec::new(), Pipeline::default(), blank());
    let mut tokens = tokenize(line, substitute)?.into_iter().chain([Token::Operator(";")]);
    while let Some(token) = tokens.next() {
        let operator = match token {
            Token::Word(word) => {
                command.push(word);
                continue;
            }
            Token::Operator(operator) => operator,
        };
        let mut path = || match tokens.next() {
            Some(Token::Word(path)) => Ok(path),
            _ => Err(Stop::Failed(format!("'{operator}' needs a file"))),
        };
        let append = operator.ends_with(">>");
        match operator {
            "<" => command.stdin = Some(path()?),
            ">" | ">>" | "1>" | "1>>" => command.stdout = Sink::File { path: path()?, append },
            "2>" | "2>>" => command.stderr = Sink::File { path: path()?, append },
            "&>" => {
                command.stdout = Sink::File { path: path()?, append };
                command.stderr = command.stdout.clone();
            }
            "2>&1" => command.stderr = command.stdout.clone(),
            ">&2" | "1>&2" => command.stdout = command.stderr.clone(),
            ";" if command.words.is_empty() && pipeline.commands.is_empty() && pipeline.when == When::Always => {}
            _ if command.words.is_empty() => return Err(Stop::Failed("a command is missing".to_owned())),
            _ => {
                pipeline.commands.push(std::mem::replace(&mut command, blank()));
                let when = match operator {
                    "|" => continue,
                    "&&" => When::AfterSuccess,
                    "||" => When::AfterFailure,
                    _ => When::Always,
                };
                pipelines.push(std::mem::replace(&mut pipeline, Pipeline { when, commands: Vec::new() }));
            }
        }
    }
    Ok(pipelines)
}

impl Command {
    fn push(&mut self, word: String) {
        match word.as_str() {
            "not" if self.words.is_empty() => self.negated = !self.negated,
            // Where LLVM aborts, the tools here fail with an error.
            "--crash" if self.words.is_empty() && self.negated => {}
            _ => self.words.push(word),
        }
    }

    /// The program's name, without a version such as `-22`.
    pub fn program(&self) -> &str {
        let versioned = self.words[0].rsplit_once('-').filter(|(_, version)| version.parse::<u32>().is_ok());
        versioned.map_or(&self.words[0], |(program, _)| program)
    }
}
