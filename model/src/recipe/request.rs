//! What each key of a recipe means.

use std::collections::BTreeMap;
use std::str::FromStr;

use gpufile_oci::ImageName;
use indexmap::IndexMap;
use strum::VariantNames;

use super::Lines;
use super::reader::Reader;
use super::yaml::{Entry, Value};
use crate::arch::Arch;
use crate::catalog::{CATALOG, Gpu};
use crate::component::Component;
use crate::diagnostic::Diagnostic;
use crate::flavor::Flavor;
use crate::package::Dependency;
use crate::request::{ComponentRequest, Origin, Request, Requirements};
use crate::request_error::{Key, listed, suggestion};
use crate::tags;
use crate::template::Template;
use crate::url::{Address, credentials};
use crate::version::VersionReq;

pub(super) const KEYS: [&str; 10] =
    ["base", "flavor", "platforms", "driver", "gpus", "packages", "env", "labels", "args", "targets"];

/// `line` is where a missing key is reported.
pub fn read(
    entries: &[Entry],
    line: u32,
    build_args: &BTreeMap<String, String>,
) -> Result<(Request, Lines), Vec<Diagnostic>> {
    let mut reader = Reader::default();
    let mut lines = Lines::new();
    let mut find = |name: &str, key: Option<Key>| {
        let entry = entry(entries, name)?;
        lines.extend(key.map(|key| (key, entry.line)));
        Some(entry)
    };
    reader.only_keys(entries, &KEYS.into_iter().chain(Component::names()).collect::<Vec<_>>());
    if let Some(nested) = find("targets", None) {
        reader.refuse::<()>(nested.line, "a target cannot have targets");
    }
    if let Some(args) = find("args", None) {
        reader.declare_args(args, build_args);
    }
    let base: Option<ImageName> = match find("base", Some(Key::Base)) {
        Some(base) => reader.parsed("base", &base.node),
        None => {
            reader.refuse(line, "`base` is missing; name the image to build on, such as `base: ubuntu:22.04`")
        }
    };
    let flavor =
        find("flavor", Some(Key::Flavor)).and_then(|entry| one_of::<Flavor>(&mut reader, "flavor", entry));
    let platforms = find("platforms", None).map(|entry| reader.list::<Arch>(entry)).unwrap_or_default();
    let mut components: BTreeMap<_, _> = Component::iter()
        .filter_map(|component| {
            let entry = find(&component.to_string(), Some(component.into()))?;
            Some((component, read_component(&mut reader, component, entry)?))
        })
        .collect();
    let packages =
        find("packages", Some(Key::Packages)).map(|entry| reader.list::<Package>(entry)).unwrap_or_default();
    let driver = find("driver", Some(Key::Driver)).and_then(|entry| reader.parsed("driver", &entry.node));
    let gpus = find("gpus", Some(Key::Gpus)).map(|entry| reader.list::<Gpu>(entry)).unwrap_or_default();
    let labels = find("labels", None).map(|entry| reader.map(entry)).unwrap_or_default();
    let labels = labels.iter().filter_map(|l| Some((l.key.clone(), reader.text(&l.key, &l.node)?))).collect();
    let env = find("env", None).map(|entry| read_env(&mut reader, entry, &mut lines)).unwrap_or_default();
    lines.extend(packages.iter().map(|(line, Package(package))| (Key::Package(package.name.clone()), *line)));
    // Dependants first, so that what they imply can imply more.
    for component in Component::iter().collect::<Vec<_>>().into_iter().rev() {
        let Some(&line) = lines.get(&component.into()) else { continue };
        for (&required, wanted) in &component.definition().requires {
            components.entry(required).or_insert(wanted.clone().into());
            lines.entry(required.into()).or_insert(line);
        }
    }

    let Some(base) = base.filter(|_| reader.diagnostics.is_empty()) else {
        reader.diagnostics.sort();
        return Err(reader.diagnostics);
    };
    let base_flavor = tags::flavor(&base);
    if base_flavor.is_some() && flavor > base_flavor {
        components.entry(Component::CUDA).or_insert(VersionReq::Latest.into());
    }
    let requirements = Requirements {
        flavor: flavor.or(base_flavor).unwrap_or_default(),
        platforms: platforms.into_iter().map(|(_, arch)| arch).collect(),
        components,
        driver,
        gpus: gpus.into_iter().map(|(_, gpu)| gpu).collect(),
        packages: packages.into_iter().map(|(_, Package(package))| package).collect(),
    };
    Ok((Request { base, requirements, env, labels }, lines))
}

/// A key set to `false` is as good as absent.
fn entry<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.key == key && !matches!(entry.node.value, Value::False))
}

fn one_of<T: FromStr + VariantNames>(reader: &mut Reader, noun: &str, entry: &Entry) -> Option<T> {
    let text = reader.text(&entry.key, &entry.node)?;
    text.parse().ok().or_else(|| {
        let hint = suggestion(&text, T::VARIANTS.iter().copied());
        reader.refuse(entry.line, format!("unknown {noun} `{text}`; {hint}"))
    })
}

fn read_component(reader: &mut Reader, component: Component, written: &Entry) -> Option<ComponentRequest> {
    let (version, options) = match &written.node.value {
        Value::Map(options) => (entry(options, "version"), options.as_slice()),
        _ => (Some(written), [].as_slice()),
    };
    reader.only_keys(options, &component.options());
    let Some(version) = version else {
        return reader.refuse(written.line, format!("`{component}` needs a `version`"));
    };
    let url = entry(options, "url");
    let request = ComponentRequest {
        from: entry(options, "from").and_then(|from| one_of(reader, "origin", from)),
        url: url.and_then(|url| read_url(reader, url)),
        sha256: entry(options, "sha256").and_then(|sum| reader.parsed("sha256", &sum.node)),
        configure: entry(options, "configure")
            .map_or(Vec::new(), |flags| reader.list(flags).into_iter().map(|(_, Flag(flag))| flag).collect()),
        libraries: entry(options, "libraries").and_then(|names| match names.node.value {
            Value::Empty => reader
                .refuse(names.line, "`libraries` has no value; leave it out for all, or write `[]` for none"),
            _ => Some(reader.list(names).into_iter().map(|(_, Library(name))| name).collect()),
        }),
        keep_static: switch(reader, options, "static"),
        compat: switch(reader, options, "compat"),
        version: reader.parsed(&component.to_string(), &version.node)?,
    };
    let address = request.url.as_deref().unwrap_or("https://");
    let complaint = match request.version {
        VersionReq::Distro if component.definition().distro.is_none() => {
            let able = Component::iter().filter(|other| other.definition().distro.is_some());
            &format!("only {} can be `distro`", listed(able.map(|other| format!("`{other}`"))))
        }
        VersionReq::Distro | VersionReq::Latest if request.has_own_source() => {
            "`url` and `sha256` need the number of the version"
        }
        _ if request.from == Some(Origin::Release) && request.has_build_options() => {
            "`url`, `sha256` and `configure` are for compiling, so they cannot go with `from: release`"
        }
        _ if address.contains(|c: char| c.is_whitespace() || c.is_control()) => {
            "`url` cannot hold a space; write `%20`"
        }
        _ if address.starts_with("https://") => return Some(request),
        _ if !address.starts_with("http://") => "`url` must start with `https://` or `http://`",
        _ if request.sha256.is_none() => "an `http://` address needs a `sha256`",
        _ => return Some(request),
    };
    reader.refuse(url.unwrap_or(version).line, complaint)
}

/// An argument's value is recorded too: in the lock, and in BuildKit's history and provenance.
fn read_url(reader: &mut Reader, entry: &Entry) -> Option<Address> {
    let url: Address = reader.parsed("url", &entry.node)?;
    let in_argument = || {
        let name =
            reader.arguments_in(&entry.node).into_iter().find(|name| credentials::names_a_secret(name))?;
        let refusal = credentials::token_refusal(&format!("`${{{name}}}`"));
        Some(format!("{refusal}. If it is no token, rename the argument"))
    };
    match credentials::refusal(&url).or_else(in_argument) {
        Some(refusal) => reader.refuse(entry.line, format!("`url` {refusal}")),
        None => Some(url),
    }
}

fn switch(reader: &mut Reader, options: &[Entry], key: &str) -> Option<bool> {
    let option = options.iter().find(|option| option.key == key)?;
    let value = reader.text(key, &option.node)?.to_lowercase().parse().ok();
    value.or_else(|| reader.refuse(option.line, format!("`{key}` is `true` or `false`")))
}

fn read_env(reader: &mut Reader, entry: &Entry, lines: &mut Lines) -> IndexMap<String, Template> {
    let variables = reader.map(entry).iter().filter_map(|Entry { key, line, node }| {
        if key.contains('=') {
            return reader
                .refuse(*line, format!("`{key}` cannot be the name of a variable; write `NAME: VALUE`"));
        }
        lines.insert(Key::Env(key.clone()), *line);
        Some((key.clone(), reader.template(key, node)?))
    });
    variables.collect()
}

/// One argument of `configure`. Its value may have spaces, as in `CFLAGS=-O2 -g`.
struct Flag(String);

impl FromStr for Flag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_option =
            |word: &str| ["--with", "--enable", "--disable"].iter().any(|it| word.starts_with(it));
        match text.is_empty() || text.starts_with('-') && text.split_whitespace().skip(1).any(is_option) {
            true => Err(format!("`{text}` is not one flag; give each flag its own list item")),
            false => Ok(Self(text.to_owned())),
        }
    }
}

/// One of CUDA's libraries, also as `cuBLAS` or `libcublas`.
struct Library(String);

impl FromStr for Library {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, known) =
            (text.to_lowercase().trim_start_matches("lib").to_owned(), &CATALOG.cuda.libraries);
        match known.contains_key(&name) {
            true => Ok(Self(name)),
            false => Err(format!(
                "unknown library `{text}`; {}",
                suggestion(&name, known.keys().map(String::as_str))
            )),
        }
    }
}

/// `NAME` or `NAME=VERSION`.
struct Package(Dependency);

impl FromStr for Package {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._~^:".contains(c))
        };
        match text.split_once('=') {
            None if is_plain(text) => Ok(Self(Dependency::any(text))),
            Some((name, version)) if is_plain(name) && is_plain(version) => {
                Ok(Self(Dependency::exactly(name, version.into())))
            }
            _ => {
                Err(format!("`{text}` is not `NAME` or `NAME=VERSION`; give each package its own list item"))
            }
        }
    }
}
