//! LLB, decoded again into steps.

use gpufile_llb::pb::file_action::Action;
use gpufile_llb::pb::op::Op;
use gpufile_llb::{Digest, pb};
use prost::Message;

pub struct Graph {
    /// Each after its inputs.
    pub steps: Vec<Step>,
    pub result: pb::Input,
}

pub struct Step {
    pub name: String,
    pub digest: String,
    /// A digest without the proxy settings, here or in any input, as in the daemon's cache keys.
    pub cache_key: Digest,
    /// The line of the recipe that a failure points at.
    pub line: Option<i32>,
    pub op: pb::Op,
}

impl Graph {
    pub fn of(definition: &pb::Definition) -> Self {
        let (terminal, encoded) = definition.def.split_last().unwrap();
        let result = pb::Op::decode(terminal.as_slice()).unwrap().inputs.remove(0);
        let mut graph = Self { steps: Vec::new(), result };
        for bytes in encoded {
            let digest = Digest::of(bytes).to_string();
            let op = pb::Op::decode(bytes.as_slice()).unwrap();
            let name = definition.metadata[&digest].description["llb.customname"].clone();
            let locations = definition.source.as_ref().unwrap().locations.get(&digest);
            let line = locations.map(|all| all.locations[0].ranges[0].start.unwrap().line);
            let cache_key = graph.cache_key(op.clone());
            graph.steps.push(Step { name, digest, cache_key, line, op });
        }
        graph
    }

    fn cache_key(&self, mut op: pb::Op) -> Digest {
        for input in &mut op.inputs {
            input.digest = self.source_of(input).cache_key.to_string();
        }
        if let Some(Op::Exec(exec)) = &mut op.op {
            exec.meta.as_mut().unwrap().proxy_env = None;
        }
        Digest::of(op.encode_to_vec())
    }

    pub fn source_of(&self, input: &pb::Input) -> &Step {
        self.steps.iter().find(|step| step.digest == input.digest).unwrap()
    }
}

impl Step {
    /// With its kind, because the steps of one task share a name.
    pub fn title(&self) -> String {
        let kind = match self.op.op.as_ref().unwrap() {
            Op::Source(_) => "source",
            Op::File(_) => "files",
            Op::Merge(_) => "merge",
            Op::Exec(exec) => match exec.meta.as_ref().unwrap().args.as_slice() {
                [_, command, job] if command == "step" => job,
                _ => "script",
            },
            other => panic!("no plan has had a step like {other:?}"),
        };
        format!("{} ({kind})", self.name)
    }

    pub fn exec(&self) -> Option<&pb::ExecOp> {
        match &self.op.op {
            Some(Op::Exec(exec)) => Some(exec),
            _ => None,
        }
    }

    /// None for the empty filesystem.
    pub fn input(&self, index: i64) -> Option<&pb::Input> {
        self.op.inputs.get(usize::try_from(index).ok()?)
    }

    /// The job or script, if the step only writes one for another step.
    pub fn lone_file(&self) -> Option<&pb::FileActionMkFile> {
        let Some(Op::File(file)) = &self.op.op else { return None };
        match file.actions.as_slice() {
            [pb::FileAction { action: Some(Action::Mkfile(written)), .. }] if self.op.inputs.is_empty() => {
                Some(written)
            }
            _ => None,
        }
    }
}
