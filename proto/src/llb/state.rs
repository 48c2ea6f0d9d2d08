use std::sync::Arc;

use prost::Message;

use super::encode::encode;
use crate::platform;
use crate::{Digest, Location, Platform, pb};

/// A filesystem: one output of an operation, or the empty one. Cloning is cheap.
#[derive(Debug, Clone, Default)]
pub struct State(pub(super) Option<Output>);

#[derive(Debug, Clone)]
pub(super) struct Output {
    pub vertex: Arc<Vertex>,
    pub index: i64,
    /// No part of the operation; see [`State::layers`].
    pub layers: Option<usize>,
}

impl Output {
    pub fn as_input(&self) -> pb::Input {
        pb::Input { digest: self.vertex.digest.to_string(), index: self.index }
    }
}

/// An operation, already encoded, so that its digest cannot change.
#[derive(Debug)]
pub(super) struct Vertex {
    pub bytes: Vec<u8>,
    pub digest: Digest,
    pub inputs: Vec<Arc<Vertex>>,
    pub step: Step,
}

impl Vertex {
    pub fn output(self: &Arc<Self>, index: i64) -> State {
        State(Some(Output { vertex: Arc::clone(self), index, layers: None }))
    }
}

/// Numbers the inputs of an operation under construction.
#[derive(Default)]
pub(super) struct Inputs(Vec<Output>);

/// As an input, the empty filesystem; as an output, "discard".
pub(super) const NONE: i64 = -1;

impl Inputs {
    pub fn index_of(&mut self, state: &State) -> i64 {
        let Some(output) = &state.0 else { return NONE };
        let same =
            |known: &Output| known.vertex.digest == output.vertex.digest && known.index == output.index;
        let index = self.0.iter().position(same).unwrap_or_else(|| {
            self.0.push(output.clone());
            self.0.len() - 1
        });
        index as i64
    }

    pub fn len(&self) -> i64 {
        self.0.len() as i64
    }

    pub fn into_vertex(self, operation: pb::op::Op, platform: Option<&Platform>, step: Step) -> Arc<Vertex> {
        let bytes = encode(pb::Op {
            inputs: self.0.iter().map(Output::as_input).collect(),
            platform: platform.map(platform::to_message),
            constraints: Some(pb::WorkerConstraints::default()),
            op: Some(operation),
        });
        let inputs = self.0.into_iter().map(|output| output.vertex).collect();
        Arc::new(Vertex { digest: Digest::of(&bytes), bytes, inputs, step })
    }
}

impl State {
    /// The empty filesystem.
    pub fn scratch() -> Self {
        Self(None)
    }

    /// Stacks the layers of `states`, first lowest, without unpacking or rewriting any.
    ///
    /// Needs the `mergeop` capability, which Docker's classic image store turns off.
    pub fn merge(states: &[State], step: Step) -> Self {
        match states.iter().filter(|state| state.0.is_some()).collect::<Vec<_>>().as_slice() {
            [] => Self::scratch(),
            [only] => (*only).clone(),
            several => {
                let mut inputs = Inputs::default();
                let order = several.iter().map(|state| pb::MergeInput { input: inputs.index_of(state) });
                let merge = pb::op::Op::Merge(pb::MergeOp { inputs: order.collect() });
                let layers = several.iter().map(|state| state.layers()).sum();
                inputs.into_vertex(merge, None, step.needing("mergeop")).output(0).counted(layers)
            }
        }
    }

    /// The same state, with its last operation encoded as daemons before v0.17 encode their own.
    pub(crate) fn in_field_order(&self) -> Self {
        let Some(Output { vertex, index, layers }) = &self.0 else { return Self::scratch() };
        let Ok(op) = pb::Op::decode(vertex.bytes.as_slice()) else { return self.clone() };
        let (bytes, inputs, step) = (op.encode_to_vec(), vertex.inputs.clone(), vertex.step.clone());
        Arc::new(Vertex { digest: Digest::of(&bytes), bytes, inputs, step }).output(*index).counted(*layers)
    }

    /// How many layers it has. That of a source is unknown, unless [`State::with_layers`] gave it.
    pub fn layers(&self) -> Option<usize> {
        self.0.as_ref().map_or(Some(0), |output| output.layers)
    }

    /// The same state, known to have this many layers.
    #[must_use]
    pub fn with_layers(self, layers: usize) -> Self {
        self.counted(Some(layers))
    }

    /// The same state, known to be `below` and one more layer.
    pub(super) fn on_top_of(self, below: &Self) -> Self {
        self.counted(below.layers().map(|layers| layers + 1))
    }

    fn counted(self, layers: Option<usize>) -> Self {
        Self(self.0.map(|output| Output { layers, ..output }))
    }

    /// The digest of the operation that makes this state; none for scratch.
    pub fn digest(&self) -> Option<Digest> {
        self.0.as_ref().map(|output| output.vertex.digest)
    }
}

/// How an operation is shown and cached. None of this changes its digest.
#[derive(Debug, Clone)]
pub struct Step {
    pub(super) metadata: pb::OpMetadata,
    pub(super) location: Option<Location>,
}

impl Step {
    /// A step with this name in the progress output.
    pub fn named(name: impl Into<String>) -> Self {
        let description = [("llb.customname".to_owned(), name.into())].into();
        Self { metadata: pb::OpMetadata { description, ..Default::default() }, location: None }
    }

    /// The line that clients quote when the step fails.
    #[must_use]
    pub fn at(self, location: Option<Location>) -> Self {
        Self { location, ..self }
    }

    /// Runs the step even if its result is cached. The daemon also empties its cache mounts.
    #[must_use]
    pub fn ignoring_cache(mut self, ignore: bool) -> Self {
        self.metadata.ignore_cache = ignore;
        self
    }

    /// Shows this step and the others of its name and `scope` as one line.
    ///
    /// Group only steps that run one after another. Of several at once, clients may take a cancelled
    /// one's error for the group's, and then show no log of the one that failed.
    #[must_use]
    pub fn in_group(mut self, name: &str, scope: &str) -> Self {
        let id = Digest::of(format!("{name}\n{scope}")).hex();
        self.metadata.progress_group = Some(pb::ProgressGroup { id, name: name.to_owned(), weak: false });
        self
    }

    /// Keeps this step from making its group appear, for preparations that are not worth a line.
    #[must_use]
    pub fn quiet(mut self) -> Self {
        if let Some(group) = &mut self.metadata.progress_group {
            group.weak = true;
        }
        self
    }

    /// Makes a daemon without the capability refuse the step, rather than ignore part of it.
    pub(super) fn needing(mut self, capability: &str) -> Self {
        self.metadata.caps.insert(capability.to_owned(), true);
        self
    }
}
