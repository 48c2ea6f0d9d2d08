//! YAML as a tree of text with line numbers. Nothing becomes a number, so `32.10` stays as typed.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::diagnostic::Diagnostic;
use crate::limits::at_most;

const MAX_DEPTH: usize = 32;
/// An alias counts as all that it stands for.
const MAX_NODES: usize = 20_000;
const MAX_ALIASED_BYTES: usize = 8 << 20;

#[derive(Debug, Clone)]
pub struct Node {
    pub line: u32,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub enum Value {
    Empty,
    /// An unquoted `false`, which removes what a target inherits.
    False,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub line: u32,
    pub node: Node,
}

#[derive(Default)]
struct Extent {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

impl Node {
    fn measure(&self, depth: usize, extent: &mut Extent) {
        extent.nodes += 1;
        extent.depth = extent.depth.max(depth);
        match &self.value {
            Value::Empty | Value::False => {}
            Value::Text(text) => extent.bytes += text.len(),
            Value::List(items) => items.iter().for_each(|item| item.measure(depth + 1, extent)),
            Value::Map(entries) => {
                for Entry { key, node, .. } in entries {
                    extent.nodes += 1;
                    extent.bytes += key.len();
                    node.measure(depth + 1, extent);
                }
            }
        }
    }
}

impl Extent {
    fn check(&self) -> Result<(), String> {
        at_most(MAX_NODES, self.nodes, "keys and values, with aliases expanded,")?;
        if self.depth > MAX_DEPTH {
            return Err(format!("nested more than {MAX_DEPTH} levels deep"));
        }
        if self.bytes > MAX_ALIASED_BYTES {
            return Err(format!("aliases expand to more than {} MiB", MAX_ALIASED_BYTES >> 20));
        }
        Ok(())
    }
}

pub fn parse(data: &[u8]) -> Result<Node, Diagnostic> {
    let text = std::str::from_utf8(data).map_err(|error| {
        let line = data[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
        Diagnostic::of_encoding(line as u32)
    })?;
    let text = text.trim_start_matches('\u{feff}');
    if let Some(conflict) = Diagnostic::of_merge(text) {
        return Err(conflict);
    }
    let events = Parser::new_from_str(text);
    let mut builder = Builder { text, events, anchors: HashMap::new(), extent: Extent::default() };
    let document = builder.node(0)?.unwrap_or(Node { line: 1, value: Value::Empty });
    while let Some(next) = builder.node(0)? {
        if !matches!(next.value, Value::Empty) {
            return Err(Diagnostic::new(
                next.line,
                "a second YAML document starts here; variants go under `targets`",
            ));
        }
    }
    Ok(document)
}

struct Builder<'text> {
    text: &'text str,
    events: Parser<'text, StrInput<'text>>,
    anchors: HashMap<usize, Node>,
    extent: Extent,
}

impl Builder<'_> {
    /// The next node, or none at the end of the enclosing collection.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Diagnostic> {
        while let Some(parsed) = self.events.next() {
            let (event, span) = parsed.map_err(|error| self.invalid(error.marker().line(), &error.info()))?;
            let line = span.start.line() as u32;
            let (anchor, value) = match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, depth, line).map(Some),
                Event::Scalar { value, style, anchor_id, .. } => {
                    self.count(depth, line)?;
                    (anchor_id, scalar(&value, style))
                }
                Event::SequenceStart { anchor_id, .. } => {
                    self.count(depth, line)?;
                    let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                    (anchor_id, Value::List(items.collect::<Result<_, _>>()?))
                }
                Event::MappingStart { anchor_id, .. } => {
                    self.count(depth, line)?;
                    (anchor_id, Value::Map(self.entries(depth + 1)?))
                }
                _ => continue,
            };
            let node = Node { line, value };
            if anchor != 0 {
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    /// The parser's own words do not name the usual causes.
    fn invalid(&self, line: usize, reason: &str) -> Diagnostic {
        let written = self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let hint = if written.contains('\u{a0}') {
            "; this line has a no-break space, so type its spaces again"
        } else if written.contains('\t') {
            "; use spaces in place of tabs"
        } else if written.contains(':') && !written.contains(": ") && !written.ends_with(':') {
            "; put a space after the key's colon"
        } else {
            ""
        };
        Diagnostic::new(line as u32, format!("invalid YAML: {reason}{hint}"))
    }

    fn count(&mut self, depth: usize, line: u32) -> Result<(), Diagnostic> {
        self.extent.nodes += 1;
        self.extent.depth = self.extent.depth.max(depth);
        self.extent.check().map_err(|excess| Diagnostic::new(line, excess))
    }

    fn alias(&mut self, anchor: usize, depth: usize, line: u32) -> Result<Node, Diagnostic> {
        let node =
            self.anchors.get(&anchor).ok_or_else(|| Diagnostic::new(line, "this alias refers to itself"))?;
        node.measure(depth, &mut self.extent);
        self.extent.check().map_err(|excess| Diagnostic::new(line, excess))?;
        Ok(node.clone())
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Diagnostic> {
        let (mut merged, mut own) = (Vec::new(), Vec::new());
        let mut lines = HashMap::new();
        while let Some(Node { line, value: key }) = self.node(depth)? {
            let key = word(key).map_err(|message| Diagnostic::new(line, message))?;
            let node = self.node(depth)?.unwrap_or(Node { line, value: Value::Empty });
            if key == "<<" {
                merged.extend(merged_entries(node)?);
            } else if let Some(first) = lines.insert(key.clone(), line) {
                return Err(Diagnostic::new(line, format!("`{key}` is already set on line {first}")));
            } else {
                own.push(Entry { key, line, node });
            }
        }
        merged.retain(|entry: &Entry| lines.insert(entry.key.clone(), entry.line).is_none());
        merged.extend(own);
        Ok(merged)
    }
}

/// Text from a web page may be indented with no-break spaces, which would become part of a name.
fn word(key: Value) -> Result<String, String> {
    let is_invisible = |c: char| c.is_control() || (c.is_whitespace() && c != ' ') || c == '\u{200b}';
    match key {
        Value::Text(key) if key.contains(is_invisible) => {
            Err(format!("the key `{}` has an invisible character; type the line again", key.escape_default()))
        }
        Value::Text(key) if !key.is_empty() => Ok(key),
        _ => Err("a key must be a word".to_owned()),
    }
}

fn merged_entries(node: Node) -> Result<Vec<Entry>, Diagnostic> {
    match node.value {
        Value::Map(entries) => Ok(entries),
        Value::List(maps) => {
            Ok(maps.into_iter().map(merged_entries).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => Err(Diagnostic::new(node.line, "`<<` takes a map or a list of maps")),
    }
}

fn scalar(text: &str, style: ScalarStyle) -> Value {
    match (matches!(style, ScalarStyle::Plain { .. }), text) {
        (true, "" | "~" | "null") => Value::Empty,
        (true, "false") => Value::False,
        _ => Value::Text(text.to_owned()),
    }
}
