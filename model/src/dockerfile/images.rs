//! Which images a target reaches, and for which platforms.

use std::collections::{BTreeMap, HashSet};

use gpufile_oci::{ContextKey, Platform};
use itertools::Itertools;

use super::expand::Scope;
use super::{Dockerfile, Source, Stage};
use crate::diagnostic::Diagnostic;
use crate::request_error::suggestion;

/// What the user asked to build.
pub struct Invocation<'a> {
    pub target: Option<&'a str>,
    pub build_args: &'a BTreeMap<String, String>,
    pub platforms: &'a [Platform],
    pub build_platform: &'a Platform,
    /// Whether the user's own `--build-context` replaces a stage or an image.
    pub has_context: &'a dyn Fn(&str, &Platform) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// What the target is made from.
    Built,
    /// Also what a stage would have used, had a context not replaced it. The daemon still looks that up.
    LookedUp,
    /// With no target, what any stage is made from.
    Checked,
}

/// An image that a Dockerfile names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    /// As written, after expansion.
    pub name: String,
    pub platform: Platform,
    pub line: u32,
}

impl Reference {
    /// The image of a `# syntax=` line, which runs on the builder.
    pub fn frontend(syntax: &str, builder: &Platform) -> Self {
        Self {
            name: syntax.split(' ').next().unwrap_or_default().to_owned(),
            platform: builder.clone(),
            line: 1,
        }
    }

    pub fn key(&self) -> ContextKey {
        ContextKey::new(&self.name, &self.platform)
    }
}

impl Dockerfile {
    /// In the file's order, less those that the user supplies.
    pub fn images(&self, invocation: &Invocation, reach: Reach) -> Result<Vec<Reference>, Diagnostic> {
        let roots = match invocation.target {
            Some(name) => vec![self.stage_named(name).ok_or_else(|| self.no_such_stage(name))?],
            None if reach == Reach::Checked => (0..self.stages.len()).collect(),
            None => vec![self.stages.len() - 1],
        };
        let mut images = Vec::new();
        for platform in invocation.platforms {
            images.extend(self.reached(roots.clone(), invocation, platform, reach)?);
        }
        images.retain(|image| {
            image.name != "scratch" && !(invocation.has_context)(&image.name, &image.platform)
        });
        images.sort_by_key(|image| image.line);
        Ok(images.into_iter().unique_by(|image| (image.name.clone(), image.platform.clone())).collect())
    }

    fn reached(
        &self,
        mut pending: Vec<usize>,
        invocation: &Invocation,
        platform: &Platform,
        reach: Reach,
    ) -> Result<Vec<Reference>, Diagnostic> {
        let mut scope = self.scope(invocation, platform)?;
        // The daemon refuses a bad `FROM` even in a stage that it does not build.
        let bases: Vec<_> = self
            .stages
            .iter()
            .map(|stage| stage.base(&mut scope, platform, invocation.build_platform))
            .try_collect()?;
        let (mut images, mut seen) = (Vec::new(), vec![false; self.stages.len()]);
        let mut parents = HashSet::new();
        while let Some(index) = pending.pop() {
            let (stage, base) = (&self.stages[index], &bases[index]);
            let is_replaced =
                stage.name.as_ref().is_some_and(|name| (invocation.has_context)(name, &base.platform));
            if std::mem::replace(&mut seen[index], true) || (is_replaced && reach != Reach::LookedUp) {
                continue;
            }
            let parent =
                self.stages[..index].iter().rposition(|earlier| earlier.name.as_ref() == Some(&base.name));
            match parent {
                Some(parent) => pending.push(parent),
                None => images.push(base.clone()),
            }
            let first_child = parent.filter(|&parent| parents.insert(parent));
            let inherited =
                first_child.into_iter().flat_map(|parent| &self.stages[parent].sources_of_children);
            for source in inherited.chain(&stage.sources) {
                match self.stage_of(source)? {
                    Some(other) => pending.push(other),
                    // Whatever the platform of the stage that reads it.
                    None => images.push(Reference {
                        name: source.name.clone(),
                        platform: platform.clone(),
                        line: source.line,
                    }),
                }
            }
        }
        Ok(images)
    }

    fn scope(&self, invocation: &Invocation, platform: &Platform) -> Result<Scope<'_>, Diagnostic> {
        let builder = invocation.build_platform;
        let last_stage = self.stages.last().and_then(|stage| stage.name.as_deref());
        let given = |name: &str| invocation.build_args.get(name).cloned();
        let predefined = [
            ("BUILDPLATFORM", &*builder.to_string()),
            ("BUILDOS", builder.os()),
            ("BUILDOSVERSION", builder.os_version()),
            ("BUILDARCH", builder.architecture()),
            ("BUILDVARIANT", builder.variant()),
            ("TARGETPLATFORM", &platform.to_string()),
            ("TARGETOS", platform.os()),
            ("TARGETOSVERSION", platform.os_version()),
            ("TARGETARCH", platform.architecture()),
            ("TARGETVARIANT", platform.variant()),
            ("TARGETSTAGE", invocation.target.or(last_stage).unwrap_or("default")),
        ]
        .map(|(name, value)| (name, given(name).unwrap_or_else(|| value.to_owned())));
        let mut scope = Scope::new(self.escape);
        scope.variables.extend(predefined);
        for arg in &self.args {
            let value = match (given(&arg.name), &arg.default) {
                (Some(value), _) => value,
                (None, Some(default)) => {
                    scope.expand(default).map_err(|why| Diagnostic::new(arg.line, why))?
                }
                (None, None) => continue,
            };
            scope.variables.insert(&arg.name, value);
        }
        Ok(scope)
    }

    fn stage_of(&self, source: &Source) -> Result<Option<usize>, Diagnostic> {
        let last = self.stages.len() - 1;
        match source.index {
            Some(index) if index > last => {
                Err(Diagnostic::new(source.line, format!("no stage {index}; they are numbered 0 to {last}")))
            }
            index => Ok(index.or_else(|| self.stage_named(&source.name))),
        }
    }

    fn no_such_stage(&self, name: &str) -> Diagnostic {
        let hint = suggestion(name, self.stages.iter().filter_map(|stage| stage.name.as_deref()));
        Diagnostic::new(self.stages[0].line, format!("no stage `{name}`; {hint}"))
    }
}

impl Stage {
    fn base(
        &self,
        scope: &mut Scope,
        platform: &Platform,
        builder: &Platform,
    ) -> Result<Reference, Diagnostic> {
        let blame = |message: String| Diagnostic::new(self.line, message);
        let name = scope.expand(&self.base).map_err(blame)?;
        if name.is_empty() {
            let hint = "declare its `ARG` before the first `FROM`, and give a default or a `--build-arg`";
            return Err(blame(format!("`{}` is empty; {hint}", self.base)));
        }
        let platform = match &self.platform {
            Some(text) => Platform::parse_on(&scope.expand(text).map_err(blame)?, builder)
                .map_err(|error| blame(error.to_string()))?,
            None => platform.clone(),
        };
        Ok(Reference { name, platform, line: self.line })
    }
}
