//! Between a [`State`] and the flat list of operations that travels to and from the daemon.

use std::collections::HashMap;
use std::sync::Arc;

use prost::Message;

use super::encode::encode;
use super::state::{State, Step, Vertex};
use crate::{Digest, SourceFile, pb};

/// A definition that does not describe a graph.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// An operation is not valid protobuf.
    #[error("cannot decode an LLB operation: {0}")]
    Decode(#[from] prost::DecodeError),
    /// An operation names an input that the definition lacks.
    #[error("the LLB definition lacks the operation {0}")]
    MissingInput(String),
}

impl State {
    /// The whole graph behind this state. The same graph always gives the same bytes.
    pub fn definition(&self) -> pb::Definition {
        let Some(output) = &self.0 else { return pb::Definition::default() };
        let mut writer = Writer::default();
        writer.add(&output.vertex);
        let Writer { mut definition, mut source, files } = writer;

        let terminal = encode(pb::Op { inputs: vec![output.as_input()], ..Default::default() });
        definition.metadata.insert(Digest::of(&terminal).to_string(), pb::OpMetadata::default());
        definition.def.push(terminal);
        source.infos = files.iter().map(|file| file.info()).collect();
        pb::Definition { source: Some(source), ..definition }
    }

    /// The state that a definition describes, with each operation kept byte for byte.
    pub fn import(definition: &pb::Definition) -> Result<Self, ImportError> {
        let Some(terminal) = definition.def.last() else { return Ok(Self::scratch()) };
        let encoded = definition.def.iter().map(|bytes| (Digest::of(bytes).to_string(), bytes)).collect();
        let mut reader = Reader { definition, encoded, imported: HashMap::new() };
        match pb::Op::decode(terminal.as_slice())?.inputs.first() {
            Some(result) => Ok(reader.vertex(&result.digest)?.output(result.index)),
            None => Ok(Self::scratch()),
        }
    }
}

#[derive(Default)]
struct Writer {
    definition: pb::Definition,
    source: pb::Source,
    files: Vec<Arc<SourceFile>>,
}

impl Writer {
    fn add(&mut self, vertex: &Vertex) {
        let digest = vertex.digest.to_string();
        if self.definition.metadata.contains_key(&digest) {
            return;
        }
        vertex.inputs.iter().for_each(|input| self.add(input));
        if let Some(location) = &vertex.step.location {
            let index = self.files.iter().position(|file| *file == location.file).unwrap_or_else(|| {
                self.files.push(Arc::clone(&location.file));
                self.files.len() - 1
            });
            let locations = vec![pb::Location { source_index: index as i32, ranges: location.ranges() }];
            self.source.locations.insert(digest.clone(), pb::Locations { locations });
        }
        self.definition.def.push(vertex.bytes.clone());
        self.definition.metadata.insert(digest, vertex.step.metadata.clone());
    }
}

struct Reader<'a> {
    definition: &'a pb::Definition,
    encoded: HashMap<String, &'a Vec<u8>>,
    imported: HashMap<String, Arc<Vertex>>,
}

impl Reader<'_> {
    fn vertex(&mut self, digest: &str) -> Result<Arc<Vertex>, ImportError> {
        if let Some(vertex) = self.imported.get(digest) {
            return Ok(Arc::clone(vertex));
        }
        let bytes = *self.encoded.get(digest).ok_or_else(|| ImportError::MissingInput(digest.to_owned()))?;
        let inputs = pb::Op::decode(bytes.as_slice())?.inputs;
        let inputs = inputs.iter().map(|input| self.vertex(&input.digest)).collect::<Result<_, _>>()?;
        let metadata = self.definition.metadata.get(digest).cloned().unwrap_or_default();
        let step = Step { metadata, location: None };
        let vertex = Arc::new(Vertex { bytes: bytes.clone(), digest: Digest::of(bytes), inputs, step });
        self.imported.insert(digest.to_owned(), Arc::clone(&vertex));
        Ok(vertex)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llb::FileAction;

    fn file(name: &str, onto: &State, step: Step) -> State {
        onto.apply([FileAction::write(name, 0o644, "")], step)
    }

    fn diamond() -> State {
        let shared = file("shared", &State::scratch(), Step::named("shared"));
        let sides = ["left", "right"].map(|name| file(name, &shared, Step::named(name)));
        State::merge(&sides, Step::named("both"))
    }

    #[test]
    fn a_shared_operation_is_written_once_and_each_has_metadata() {
        let definition = diamond().definition();
        assert_eq!(definition.def.len(), 5);
        assert!(
            definition.def.iter().all(|op| definition.metadata.contains_key(&Digest::of(op).to_string()))
        );
    }

    #[test]
    fn importing_keeps_every_byte() {
        let definition = diamond().definition();
        assert_eq!(State::import(&definition).unwrap().definition(), definition);
    }

    #[test]
    fn a_definition_with_a_hole_is_refused() {
        let mut definition = diamond().definition();
        definition.def.remove(0);
        assert!(matches!(State::import(&definition), Err(ImportError::MissingInput(_))));
    }

    #[test]
    fn locations_are_filed_under_the_digest_and_do_not_change_it() {
        let source = Arc::new(SourceFile { name: "recipe".into(), data: b"a\nb\n".into() });
        let located = file("f", &State::scratch(), Step::named("one").at(Some(source.line(2))));
        assert_eq!(located.digest(), file("f", &State::scratch(), Step::named("two")).digest());
        let map = located.definition().source.unwrap();
        assert_eq!(map.infos[0].filename, "recipe");
        let location = &map.locations[&located.digest().unwrap().to_string()].locations[0];
        assert_eq!(location.ranges[0].start.unwrap().line, 2);
    }
}
