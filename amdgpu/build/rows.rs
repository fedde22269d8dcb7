//! The notation that all tables share; `tables/README.md` describes it.

/// What a table says of one name.
#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub fields: Vec<String>,
    /// The fields of the last `==` line above.
    pub section: Vec<String>,
}

pub fn read(table: &str) -> Vec<Row> {
    let mut lines: Vec<String> = Vec::new();
    for line in table.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        match lines.last_mut() {
            Some(last) if line.starts_with(' ') => *last += line,
            _ => lines.push(line.to_owned()),
        }
    }
    let fields = |text: &str| text.split('|').map(|field| field.trim().to_owned()).collect::<Vec<_>>();
    let (mut rows, mut section, mut macros) = (Vec::new(), Vec::new(), Vec::<(String, String)>::new());
    for line in lines {
        if let Some((name, text)) = line.split_once(":=") {
            macros.insert(0, (format!("%{}%", name.trim()), Vec::from_iter(text.split(',').map(str::trim)).join(",")));
        } else if let Some(header) = line.strip_prefix("==") {
            section = fields(header);
        } else {
            let line = macros.iter().fold(line, |line, (name, text)| line.replace(name, text));
            let (patterns, rest) = line.split_once('|').unwrap_or((&line, ""));
            for (name, rest) in patterns.split_whitespace().flat_map(|pattern| expand(pattern, rest)) {
                rows.push(Row { name, fields: fields(&rest), section: section.clone() });
            }
        }
    }
    rows
}

/// Every name that a pattern stands for, with the rest of the row as that name sees it.
fn expand(pattern: &str, rest: &str) -> Vec<(String, String)> {
    let Some((head, group)) = pattern.split_once('{') else { return vec![(pattern.to_owned(), rest.to_owned())] };
    let (group, tail) = group.split_once('}').unwrap_or_else(|| panic!("{pattern}: a brace is not closed"));
    let (variables, choices) = group.split_once('=').unwrap_or(("", group));
    let expand_choice = |choice: &str| {
        let (text, values) = choice.split_once(':').unwrap_or((choice, choice));
        let values = if choice.contains(':') { values.replace('&', " ") } else { values.to_lowercase() };
        let bindings = variables.chars().zip(values.split(':').chain(std::iter::repeat("")));
        let rest =
            bindings.fold(rest.to_owned(), |rest, (variable, value)| rest.replace(&format!("${variable}"), value));
        expand(&format!("{head}{text}{tail}"), &rest)
    };
    choices.split(',').flat_map(expand_choice).collect()
}

/// Numbers each distinct value in the order of its first appearance.
#[derive(Default)]
pub struct Pool {
    pub values: Vec<String>,
    numbers: std::collections::HashMap<String, usize>,
}

impl Pool {
    pub fn number(&mut self, value: &str) -> usize {
        *self.numbers.entry(value.to_owned()).or_insert_with(|| {
            self.values.push(value.to_owned());
            self.values.len() - 1
        })
    }

    /// The number of a value that has appeared.
    pub fn find(&self, value: &str) -> usize {
        self.numbers[value]
    }
}
