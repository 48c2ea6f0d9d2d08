//! Plans as text for people to review. Nothing in an operation goes untold: what is long is given by its
//! digest, and a field that has no wording here is printed raw.

use std::collections::{HashMap, HashSet};
use std::fmt::{Debug, Display};
use std::mem::take;

use gpufile_llb::pb::file_action::Action;
use gpufile_llb::pb::op::Op;
use gpufile_llb::{Digest, pb};
use itertools::Itertools;
use serde_json::Value;

use super::graph::{Graph, Step};
use super::product::{OWN_IMAGE, Planned};

/// Raise this on both sides of a change to see what a digest stands for.
const LONGEST_VALUE: usize = 100;
const MOST_MEMBERS: usize = 8;

/// Several plans, of which each lists only the steps that no earlier one has.
#[derive(Default)]
pub struct Outline {
    pub text: String,
    /// By the step's digest.
    labels: HashMap<String, String>,
    shown_mounts: HashSet<String>,
}

impl Outline {
    pub fn add(&mut self, heading: &str, Planned { graph, config }: &Planned) {
        self.line(0, format!("=== {heading} ===\n"));
        for step in &graph.steps {
            if step.lone_file().is_none() && !self.labels.contains_key(&step.digest) {
                self.step(graph, step);
            }
        }
        self.line(0, format!("image: {}", self.origin(graph, Some(&graph.result))));
        self.configuration(1, config);
        self.line(0, "");
    }

    fn line(&mut self, depth: usize, line: impl Display) {
        self.text += &format!("{}{line}\n", "  ".repeat(depth));
    }

    fn step(&mut self, graph: &Graph, step: &Step) {
        let label = self.free_label(step.title());
        let line = step.line.map_or(String::new(), |line| format!(", line {line}"));
        self.line(0, format!("{label}{line}"));
        self.labels.insert(step.digest.clone(), label);

        let platform = step.op.platform.as_ref().map_or(String::new(), |platform| {
            format!("{}/{}{}", platform.os, platform.architecture, platform.variant)
        });
        match step.op.op.clone().unwrap() {
            Op::Source(source) => {
                self.line(1, format!("{} {platform}", source.identifier).trim_end());
                for (name, value) in &source.attrs {
                    self.line(1, format!("{name}: {}", abridged(value)));
                }
            }
            Op::Merge(merge) => {
                for layer in merge.inputs {
                    self.input(1, "+", graph, step.input(layer.input));
                }
            }
            Op::File(file) => self.actions(graph, step, file),
            Op::Exec(mut exec) => {
                let mounts = take(&mut exec.mounts);
                self.command(&platform, exec);
                self.mounts(graph, step, mounts);
            }
            _ => unreachable!("it has a title"),
        }
        self.line(0, "");
    }

    fn free_label(&self, title: String) -> String {
        let namesakes = self.labels.values().filter(|label| label.starts_with(&title)).count();
        if namesakes == 0 { title } else { format!("{title} no. {}", namesakes + 1) }
    }

    fn origin(&self, graph: &Graph, input: Option<&pb::Input>) -> String {
        let Some(input) = input else { return "empty".to_owned() };
        let step = graph.source_of(input);
        if let Some(file) = step.lone_file() {
            return describe_file(file.clone());
        }
        let label = &self.labels[&step.digest];
        let mut mounts = step.exec().into_iter().flat_map(|exec| &exec.mounts);
        match mounts.find(|mount| mount.output == input.index) {
            Some(output) => format!("{} of {label}", output.dest),
            None => label.clone(),
        }
    }

    /// A job or script is shown where it is used.
    fn input(&mut self, depth: usize, role: &str, graph: &Graph, input: Option<&pb::Input>) {
        self.line(depth, format!("{role} {}", self.origin(graph, input)));
        if let Some(file) = input.and_then(|input| graph.source_of(input).lone_file()) {
            self.contents(depth + 1, &file.data);
        }
    }

    fn actions(&mut self, graph: &Graph, step: &Step, file: pb::FileOp) {
        self.input(1, "on", graph, step.input(file.actions[0].input));
        for action in file.actions {
            match action.action.unwrap() {
                Action::Mkfile(file) => {
                    self.line(1, format!("write {}", describe_file(file.clone())));
                    self.contents(2, &file.data);
                }
                Action::Copy(copy) => {
                    let role = format!("{} from", describe_copy(copy));
                    self.input(1, &role, graph, step.input(action.secondary_input));
                }
                other => self.line(1, format!("{other:?}")),
            }
        }
    }

    fn command(&mut self, platform: &str, mut exec: pb::ExecOp) {
        let network = if exec.network() == pb::NetMode::None { "offline" } else { "online" };
        let mut meta = exec.meta.take().unwrap();
        self.line(1, format!("run on {platform}, {network}: {}", words(take(&mut meta.args))));
        if !meta.env.is_empty() {
            self.line(1, format!("env {}", words(take(&mut meta.env))));
        }
        if let Some(proxy) = meta.proxy_env.take().filter(|proxy| *proxy != pb::ProxyEnv::default()) {
            self.line(1, format!("{proxy:?}"));
        }
        let usual = pb::Meta { cwd: "/".into(), remove_mount_stubs_recursive: true, ..Default::default() };
        let usual_exec = [pb::NetMode::Unset, pb::NetMode::None]
            .map(|network| pb::ExecOp { network: network.into(), ..Default::default() });
        for rest in [unusual(&meta, &[usual]), unusual(&exec, &usual_exec)] {
            if !rest.is_empty() {
                self.line(1, rest.trim());
            }
        }
    }

    /// Most steps have the same caches, secrets and empty folders, so each such set is spelt out once.
    fn mounts(&mut self, graph: &Graph, step: &Step, mounts: Vec<pb::Mount>) {
        let mut common = Vec::new();
        let mut own = Vec::new();
        for mount in mounts {
            let input = step.input(mount.input);
            let is_bind = mount.mount_type() == pb::MountType::Bind;
            let role = describe_mount(mount);
            match input {
                Some(input) if graph.source_of(input).name != OWN_IMAGE => own.push((role, input)),
                _ if is_bind => common.push(format!("{role}: {}", self.origin(graph, input))),
                _ => common.push(role),
            }
        }
        let name = fingerprint(common.join("\n"));
        self.line(1, format!("mounts {name}"));
        if self.shown_mounts.insert(name) {
            common.iter().for_each(|mount| self.line(2, mount));
        }
        for (role, input) in own {
            self.input(1, &format!("{role}:"), graph, Some(input));
        }
    }

    fn contents(&mut self, depth: usize, data: &[u8]) {
        match serde_json::from_slice(data) {
            Ok(Value::Object(job)) => {
                for (kind, mut value) in job {
                    value.sort_all_objects();
                    self.job_member(depth, &kind, &value, 2);
                }
            }
            _ => self.line(depth, format!("{} bytes {}", data.len(), fingerprint(data))),
        }
    }

    fn job_member(&mut self, depth: usize, key: &str, value: &Value, levels_left: usize) {
        let whole = value.to_string();
        let summary = match value {
            _ if whole.len() <= LONGEST_VALUE => return self.line(depth, format!("{key}: {whole}")),
            Value::Object(members) if levels_left > 0 && members.len() <= MOST_MEMBERS => {
                self.line(depth, format!("{key}:"));
                for (key, member) in members {
                    self.job_member(depth + 1, key, member, levels_left - 1);
                }
                return;
            }
            Value::Object(members) => format!("{} members: {}", members.len(), members.keys().join(" ")),
            Value::Array(items) => format!("{} items: {}", items.len(), items.iter().map(gist).join(" ")),
            _ => whole.clone(),
        };
        self.line(depth, format!("{key}: {} {}", start_of(&summary), fingerprint(whole)));
    }

    fn configuration(&mut self, depth: usize, members: &Value) {
        for (key, value) in members.as_object().unwrap().iter().sorted_by_key(|(key, _)| *key) {
            match value {
                Value::Object(_) => {
                    self.line(depth, format!("{key}:"));
                    self.configuration(depth + 1, value);
                }
                Value::Array(items) => {
                    self.line(depth, format!("{key}:"));
                    for (count, item) in items.iter().dedup_with_count() {
                        let times = if count > 1 { format!(", {count} times") } else { String::new() };
                        self.line(depth + 1, abridged(&item.to_string()) + &times);
                    }
                }
                _ => self.line(depth, format!("{key}: {}", abridged(&value.to_string()))),
            }
        }
    }
}

fn describe_mount(mut mount: pb::Mount) -> String {
    let mut parts = vec![take(&mut mount.dest)];
    if let Some(cache) = mount.cache_opt.take() {
        parts.push(format!("cache {}, {:?}", cache.id, cache.sharing()));
    } else if let Some(pb::SecretOpt { id, uid, gid, mode, optional }) = mount.secret_opt.take() {
        let need = if optional { "optional" } else { "required" };
        parts.push(format!("{need} secret {id}, {uid}:{gid} {mode:o}"));
    } else if take(&mut mount.readonly) {
        parts.push("read-only".into());
    } else {
        parts.push(if mount.output < 0 { "disposable" } else { "output" }.into());
    }
    if !mount.selector.is_empty() {
        parts.push(format!("only {}", take(&mut mount.selector)));
    }
    match mount.content_cache() {
        pb::MountContentCache::On => parts.push("keyed by contents".into()),
        pb::MountContentCache::Off => parts.push("keyed by origin".into()),
        pb::MountContentCache::Default => {}
    }
    let rest = pb::Mount { input: 0, output: 0, mount_type: 0, content_cache: 0, ..mount };
    parts.join(", ") + &unusual(&rest, &[pb::Mount::default()])
}

fn describe_file(mut file: pb::FileActionMkFile) -> String {
    let description = format!("{}, mode {:o}", take(&mut file.path), take(&mut file.mode));
    file.data.clear();
    description + &unusual(&file, &[Default::default()])
}

fn describe_copy(mut copy: pb::FileActionCopy) -> String {
    let verb = if take(&mut copy.attempt_unpack_docker_compatibility) { "extract" } else { "copy" };
    let mut description = format!("{verb} {} to {}", take(&mut copy.src), take(&mut copy.dest));
    let timestamp = take(&mut copy.timestamp);
    if timestamp >= 0 {
        description += &format!(", dated {timestamp},");
    }
    let usual = pb::FileActionCopy {
        mode: -1,
        dir_copy_contents: true,
        create_dest_path: true,
        ..Default::default()
    };
    description + &unusual(&copy, &[usual])
}

/// For what is left of a message once its described fields have been taken out.
fn unusual<T: PartialEq + Debug>(rest: &T, usual: &[T]) -> String {
    if usual.contains(rest) { String::new() } else { format!(" {rest:?}") }
}

fn words(all: Vec<String>) -> String {
    let quoted =
        |word: String| if word.is_empty() || word.contains(' ') { format!("{word:?}") } else { word };
    all.into_iter().map(quoted).join(" ")
}

/// A package's name, or else the item itself.
fn gist(item: &Value) -> String {
    let name = item["name"].as_str().or(item[0].as_str()).or(item.as_str());
    name.map_or_else(|| item.to_string(), Into::into)
}

fn abridged(text: &str) -> String {
    if text.len() <= LONGEST_VALUE {
        text.to_owned()
    } else {
        format!("{} {}", start_of(text), fingerprint(text))
    }
}

fn start_of(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_VALUE)];
    if start == text { text.to_owned() } else { format!("{start}…") }
}

fn fingerprint(data: impl AsRef<[u8]>) -> String {
    format!("#{}", &Digest::of(data.as_ref()).hex()[..8])
}
