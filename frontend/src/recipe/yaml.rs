//! YAML as a tree of text with line numbers. Nothing becomes a number, so `32.10` stays as typed.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::Mistake;

const MAX_DEPTH: usize = 32;
/// Counted after aliases are expanded, in nodes and bytes of text.
const MAX_EXPANDED_SIZE: usize = 8 << 20;
const NODE_SIZE: usize = 64;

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

impl Node {
    fn size(&self) -> usize {
        NODE_SIZE
            + match &self.value {
                Value::Empty | Value::False => 0,
                Value::Text(text) => text.len(),
                Value::List(items) => items.iter().map(Node::size).sum(),
                Value::Map(entries) => entries.iter().map(|entry| entry.key.len() + entry.node.size()).sum(),
            }
    }

    fn depth(&self) -> usize {
        1 + match &self.value {
            Value::List(items) => items.iter().map(Node::depth).max().unwrap_or(0),
            Value::Map(entries) => entries.iter().map(|entry| entry.node.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}

pub fn parse(data: &[u8]) -> Result<Node, Mistake> {
    let text = std::str::from_utf8(data).map_err(|error| {
        let line = data[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
        Mistake::new(line as u32, "this is not UTF-8 text; save the file as UTF-8")
    })?;
    let events = Parser::new_from_str(text.trim_start_matches('\u{feff}'));
    let mut builder = Builder { events, anchors: HashMap::new(), aliased_size: 0 };
    let document = builder.node(0)?.unwrap_or(Node { line: 1, value: Value::Empty });
    while let Some(next) = builder.node(0)? {
        if !matches!(next.value, Value::Empty) {
            return Err(Mistake::new(
                next.line,
                "a second YAML document starts here; variants go under `targets`",
            ));
        }
    }
    Ok(document)
}

struct Builder<'text> {
    events: Parser<'text, StrInput<'text>>,
    anchors: HashMap<usize, Node>,
    aliased_size: usize,
}

impl Builder<'_> {
    /// The next node, or none at the end of the enclosing collection.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Mistake> {
        while let Some(parsed) = self.events.next() {
            let (event, span) = parsed.map_err(|error| {
                Mistake::new(error.marker().line() as u32, format!("invalid YAML: {}", error.info()))
            })?;
            let line = span.start.line() as u32;
            within_depth(depth, line)?;
            let (anchor, value) = match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, depth, line).map(Some),
                Event::Scalar { value, style, anchor_id, .. } => (anchor_id, scalar(&value, style)),
                Event::SequenceStart { anchor_id, .. } => {
                    let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                    (anchor_id, Value::List(items.collect::<Result<_, _>>()?))
                }
                Event::MappingStart { anchor_id, .. } => (anchor_id, Value::Map(self.entries(depth + 1)?)),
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

    fn alias(&mut self, anchor: usize, depth: usize, line: u32) -> Result<Node, Mistake> {
        let node =
            self.anchors.get(&anchor).ok_or_else(|| Mistake::new(line, "this alias refers to itself"))?;
        within_depth(depth + node.depth(), line)?;
        self.aliased_size += node.size();
        if self.aliased_size > MAX_EXPANDED_SIZE {
            return Err(Mistake::new(
                line,
                format!("aliases expand to more than {} MiB", MAX_EXPANDED_SIZE >> 20),
            ));
        }
        Ok(node.clone())
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Mistake> {
        let (mut merged, mut own) = (Vec::new(), Vec::new());
        let mut lines = HashMap::new();
        while let Some(Node { line, value: key }) = self.node(depth)? {
            let Value::Text(key) = key else { return Err(Mistake::new(line, "a key must be a word")) };
            let node = self.node(depth)?.unwrap_or(Node { line, value: Value::Empty });
            if key == "<<" {
                merged.extend(merged_entries(node)?);
            } else if let Some(first) = lines.insert(key.clone(), line) {
                return Err(Mistake::new(line, format!("`{key}` is already set on line {first}")));
            } else {
                own.push(Entry { key, line, node });
            }
        }
        merged.retain(|entry: &Entry| lines.insert(entry.key.clone(), entry.line).is_none());
        merged.extend(own);
        Ok(merged)
    }
}

fn within_depth(depth: usize, line: u32) -> Result<(), Mistake> {
    if depth > MAX_DEPTH {
        Err(Mistake::new(line, format!("nested more than {MAX_DEPTH} levels deep")))
    } else {
        Ok(())
    }
}

fn merged_entries(node: Node) -> Result<Vec<Entry>, Mistake> {
    match node.value {
        Value::Map(entries) => Ok(entries),
        Value::List(maps) => {
            Ok(maps.into_iter().map(merged_entries).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => Err(Mistake::new(node.line, "`<<` takes a map or a list of maps")),
    }
}

fn scalar(text: &str, style: ScalarStyle) -> Value {
    match (matches!(style, ScalarStyle::Plain { .. }), text) {
        (true, "" | "~" | "null") => Value::Empty,
        (true, "false") => Value::False,
        _ => Value::Text(text.to_owned()),
    }
}
