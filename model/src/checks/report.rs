//! What the checks found. Its JSON is in every image and is what `gpufile verify --json` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use gpufile_oci::ImageConfig;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::facts::component_of;
use crate::arch::Arch;
use crate::catalog::Driver;
use crate::component::Component;
use crate::component::statement::Statement;
use crate::version::Version;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub platform: Arch,
    /// What is on the run-time path, with its version where its files tell.
    pub stack: BTreeMap<Component, Option<Version>>,
    /// The oldest host driver on which it starts and runs, whatever the GPU.
    pub driver: Option<Driver>,
    /// The older branches on which it starts too, with the brands of GPU that it names.
    #[serde(default, rename = "older-drivers", skip_serializing_if = "BTreeSet::is_empty")]
    pub older_drivers: BTreeSet<Driver>,
    /// The base's variables and labels that its build had to set to what the files say.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub corrected: BTreeMap<String, Version>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub check: Check,
    /// Or the name of a variable, a label or a package.
    pub file: String,
    /// The library that it lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// Continues a sentence that starts with the file.
    pub problem: String,
    pub remedy: String,
    /// Whether the base had it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// It is about something that the recipe names, so the base is no excuse.
    #[serde(skip)]
    pub is_asked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Causes come before their symptoms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    Architecture,
    Link,
    Component,
    Flavor,
    Package,
    Stub,
    Driver,
    CudaMajor,
    UcxModule,
    VerbsProvider,
    Library,
    SymbolVersion,
    Variable,
    Report,
}

impl Check {
    /// The component whose plug-ins this check is about.
    pub fn owner(self) -> Option<Component> {
        Component::iter().find(|component| component.definition().verify.own_check == Some(self.to_string()))
    }

    pub fn found(self, file: &Path, problem: impl AsRef<str>, remedy: impl AsRef<str>) -> Finding {
        // The names come from the image, and go to a terminal.
        let printable = |text: &str| text.replace(char::is_control, "\u{fffd}");
        Finding {
            severity: Severity::Error,
            check: self,
            file: printable(&file.to_string_lossy()),
            library: None,
            problem: printable(problem.as_ref()),
            remedy: printable(remedy.as_ref()),
            inherited: false,
            is_asked: false,
        }
    }
}

impl Finding {
    pub fn warning_if(self, is_mild: bool) -> Self {
        if is_mild { Self { severity: Severity::Warning, ..self } } else { self }
    }

    pub fn component(&self) -> Option<Component> {
        match self.check {
            Check::Variable => Statement::subject(&self.file),
            Check::Package => None,
            check => check.owner().or_else(|| component_of(Path::new(&self.file))),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}; {}", self.file, self.problem, self.remedy)
    }
}

impl Report {
    pub fn errors(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error).collect()
    }

    pub fn correct(&self, config: &mut ImageConfig) {
        for statement in Statement::all(config) {
            self.corrected
                .get(&statement.name)
                .into_iter()
                .for_each(|found| statement.replace(config, found));
        }
    }

    /// Orders the findings, and keeps the gravest of those that say the same.
    pub fn tidy(&mut self) {
        let sorted = self.findings.drain(..).sorted();
        self.findings = sorted.unique_by(|finding| (finding.file.clone(), finding.problem.clone())).collect();
    }
}
