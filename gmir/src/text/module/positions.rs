//! Places in the source, from the metadata that `-g` leaves. What cannot be read has no place.

use hashbrown::HashMap;

use crate::text::cursor::Cursor;
use crate::text::names;
use crate::{SourceFile, SourcePosition};

/// What a `debug-location` may refer to, by the numbers of the nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Positions {
    locations: HashMap<u32, SourcePosition>,
    files_of_scopes: HashMap<u32, u32>,
}

impl Positions {
    /// Each node is given from its kind on, as in `!DIFile(filename: "a.cl")`.
    pub(super) fn read(nodes: &[(u32, &str)], files: &mut Vec<SourceFile>) -> Positions {
        let of_kind = |kinds: &'static [&str]| {
            nodes.iter().copied().filter(|(_, node)| kinds.iter().any(|kind| node.starts_with(kind)))
        };
        let mut indices = HashMap::new();
        for (number, node) in of_kind(&["!DIFile("]) {
            let text = |key| Some(names::unescaped(field(node, key)?.string().ok()?).into_owned());
            let [directory, name] = ["directory: ", "filename: "].map(|key| text(key).unwrap_or_default());
            indices.insert(number, files.len() as u32);
            files.push(SourceFile { directory, name });
        }
        let scopes = of_kind(&["!DISubprogram(", "!DILexicalBlock"]);
        let scopes = scopes.filter_map(|(scope, node)| Some((scope, *indices.get(&number(node, "file: !")?)?)));
        let mut positions = Positions { files_of_scopes: scopes.collect(), ..Positions::default() };
        let locations = of_kind(&["!DILocation("]).filter_map(|(number, node)| Some((number, positions.of(node)?)));
        positions.locations = locations.collect();
        positions
    }

    /// That of `!7`, or of a `!DILocation(…)` that is written out.
    pub(crate) fn of(&self, location: &str) -> Option<SourcePosition> {
        if let Ok(number) = location.strip_prefix('!')?.parse::<u32>() {
            return self.locations.get(&number).copied();
        }
        let file = *self.files_of_scopes.get(&number(location, "scope: !")?)?;
        let column = number(location, "column: ").unwrap_or(0);
        Some(SourcePosition { file, line: number(location, "line: ")?, column })
    }
}

fn field<'a>(node: &'a str, key: &str) -> Option<Cursor<'a>> {
    let is_key = |&(at, _): &(usize, &str)| node[..at].ends_with(['(', ' ', ',']);
    node.match_indices(key).find(is_key).map(|(at, _)| Cursor::new(node, at + key.len()))
}

fn number(node: &str, key: &str) -> Option<u32> {
    field(node, key)?.name().parse().ok()
}
