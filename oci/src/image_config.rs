use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_with::{DefaultOnNull, serde_as};

use crate::Platform;

/// An image's configuration. Fields that this type does not know are kept.
#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageConfig {
    os: String,
    architecture: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    variant: String,
    #[serde_as(as = "DefaultOnNull")]
    config: Runtime,
    #[serde_as(as = "DefaultOnNull")]
    history: Vec<Value>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Runtime {
    #[serde_as(as = "DefaultOnNull")]
    env: Vec<String>,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(skip_serializing_if = "Map::is_empty")]
    labels: Map<String, Value>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl ImageConfig {
    /// The platform that the image says it is for.
    pub fn platform(&self) -> Platform {
        Platform::new(&self.os, &self.architecture, &self.variant)
    }

    /// The configuration of an image built on this one: the same, but for the date, which the
    /// exporter fills in.
    #[must_use]
    pub fn derived(&self) -> Self {
        let mut derived = self.clone();
        derived.other.remove("created");
        // Without an entry for each of the base's layers, later entries would describe those.
        derived.history.extend((self.described_layers()..self.layers()).map(|_| json!({})));
        derived
    }

    /// How many layers the image has. Until it is exported, the newest are only in its history.
    pub fn layers(&self) -> usize {
        let exported = self.other.get("rootfs").and_then(|rootfs| rootfs["diff_ids"].as_array());
        exported.map_or(0, Vec::len).max(self.described_layers())
    }

    fn described_layers(&self) -> usize {
        self.history.iter().filter(|entry| entry["empty_layer"] != true).count()
    }

    /// When the image says that it was made, in RFC 3339's form.
    pub fn created(&self) -> Option<&str> {
        self.other.get("created")?.as_str()
    }

    /// Dates the image, and the layers that have no date.
    /// The exporter takes every missing date from the clock.
    pub fn set_created(&mut self, date: &str) {
        self.other.insert("created".to_owned(), date.into());
        let entries = self.history.iter_mut().filter_map(Value::as_object_mut);
        for entry in entries.filter(|entry| entry.get("created").is_none_or(Value::is_null)) {
            entry.insert("created".to_owned(), date.into());
        }
    }

    /// The value of a variable.
    pub fn env(&self, name: &str) -> Option<&str> {
        self.config.env.iter().find_map(|entry| value_of(entry, name))
    }

    /// Each name and its value.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.config.env.iter().filter_map(|entry| entry.split_once('='))
    }

    /// Sets a variable, in its old place if it had one.
    pub fn set_env(&mut self, name: &str, value: &str) {
        let assignment = format!("{name}={value}");
        match self.config.env.iter_mut().find(|entry| value_of(entry, name).is_some()) {
            Some(entry) => *entry = assignment,
            None => self.config.env.push(assignment),
        }
    }

    /// The value of a label.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.config.labels.get(name)?.as_str()
    }

    /// Sets the entrypoint and, as `ENTRYPOINT` does, drops the inherited command.
    pub fn set_entrypoint(&mut self, words: &[&str]) {
        self.config.other.insert("Entrypoint".to_owned(), words.into());
        self.config.other.remove("Cmd");
    }

    /// Sets a label.
    pub fn set_label(&mut self, name: &str, value: &str) {
        self.config.labels.insert(name.to_owned(), value.into());
    }

    /// Describes the next layer for `docker history`.
    pub fn describe_layer(&mut self, created_by: &str) {
        self.history.push(json!({ "created_by": created_by }));
    }

    /// The form that the exporter takes.
    pub fn to_json(&self) -> Vec<u8> {
        json!(self).to_string().into_bytes()
    }
}

fn value_of<'a>(entry: &'a str, name: &str) -> Option<&'a str> {
    entry.strip_prefix(name)?.strip_prefix('=')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_derived_image_keeps_what_it_does_not_change() {
        let base: ImageConfig = serde_json::from_value(json!({
            "os": "linux", "architecture": "arm64", "created": "2020-01-01T00:00:00Z",
            "rootfs": { "diff_ids": ["a"] },
            "config": { "Env": ["PATHS=x", "PATH=/bin"], "Labels": null, "Healthcheck": { "Retries": 2 } },
        }))
        .unwrap();
        let mut derived = base.derived();
        derived.set_env("PATH", "/opt:/bin");
        derived.describe_layer("ours");
        let expected = json!({
            "os": "linux", "architecture": "arm64",
            "rootfs": { "diff_ids": ["a"] },
            "history": [{}, { "created_by": "ours" }],
            "config": { "Env": ["PATHS=x", "PATH=/opt:/bin"], "Healthcheck": { "Retries": 2 } },
        });
        assert_eq!(json!(derived), expected);
    }

    #[test]
    fn a_date_reaches_every_layer_that_has_none() {
        let history = json!([{ "created": "old" }, { "created": null }]);
        let mut config: ImageConfig = serde_json::from_value(json!({ "history": history })).unwrap();
        config.describe_layer("ours");
        config.set_created("new");
        let dates: Vec<_> = config.history.iter().map(|entry| &entry["created"]).collect();
        assert_eq!(dates, ["old", "new", "new"]);
    }
}
