//! What must hold for any input. Each function panics if it does not, and says whether the input was valid.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::LazyLock;

use gpufile_model::arch::Arch;
use gpufile_model::diagnostic::Diagnostic;
use gpufile_model::dockerfile::{Dockerfile, Invocation, Reach};
use gpufile_model::lock::Lock;
use gpufile_model::package::Alternatives;
use gpufile_model::recipe::Recipe;
use gpufile_model::tags;
use gpufile_model::template::Template;
use gpufile_model::url::Mirrors;
use gpufile_oci::{ImageName, Platform};

/// A refusal points into the file, and the check of the whole recipe misses no target's mistake.
pub fn recipe(data: &[u8]) -> bool {
    let recipe = match Recipe::parse(data) {
        Ok(recipe) => recipe,
        Err(diagnostics) => return refused(&diagnostics, data),
    };
    let build_args = BTreeMap::new();
    let diagnostics = recipe.check(&build_args);
    if !diagnostics.is_empty() {
        return refused(&diagnostics, data);
    }
    for target in recipe.buildable() {
        let (_, lines) = recipe.request(target, &build_args).unwrap();
        lines.values().for_each(|&line| assert_is_line_of(line, data));
    }
    true
}

/// A refusal points into the file, and the last stage needs no image that the stages together do not.
pub fn dockerfile(data: &[u8]) -> bool {
    let dockerfile = match Dockerfile::parse(data) {
        Ok(dockerfile) => dockerfile,
        Err(diagnostics) => return refused(&diagnostics, data),
    };
    let invocation = Invocation {
        target: None,
        build_args: &BTreeMap::new(),
        platforms: &[Arch::Amd64.platform(), Arch::Arm64.platform()],
        build_platform: &Arch::Amd64.platform(),
        has_context: &|_, _| false,
    };
    let all = match dockerfile.images(&invocation, Reach::Checked) {
        Ok(all) => all,
        Err(diagnostic) => return refused(&[diagnostic], data),
    };
    for image in dockerfile.images(&invocation, Reach::Built).unwrap() {
        assert_is_line_of(image.line, data);
        assert!(all.iter().any(|other| other.name == image.name && other.platform == image.platform));
    }
    true
}

/// A lock that was read can be written, and is then read and written without change.
pub fn lock(data: &[u8]) -> bool {
    let Ok(lock) = Lock::parse("gpufile.lock", data) else { return false };
    let written = lock.to_text();
    assert_eq!(Lock::parse("gpufile.lock", written.as_bytes()).unwrap().to_text(), written);
    true
}

/// A name prints as it was written, and means the same when spelt out.
pub fn image_name(data: &[u8]) -> bool {
    let Some(name) = parse::<ImageName>(data) else { return false };
    assert_eq!(name.to_string().as_bytes(), data);
    assert_eq!(name.qualified().parse::<ImageName>().unwrap(), name.spelt_out());
    true
}

/// A platform survives printing.
pub fn platform(data: &[u8]) -> bool {
    let Some(platform) = parse::<Platform>(data) else { return false };
    assert_eq!(platform.to_string().parse::<Platform>().unwrap(), platform);
    true
}

/// The rules reach a build step unchanged.
pub fn mirrors(data: &[u8]) -> bool {
    let Some(mirrors) = parse::<Mirrors>(data) else { return false };
    let in_step = Mirrors::from_ftp_proxy(&mirrors.as_ftp_proxy()).unwrap();
    assert_eq!(in_step.to_string(), mirrors.to_string());
    true
}

/// A template means the same after printing, and a value that looks like a variable stays text.
pub fn template(data: &[u8]) -> bool {
    let Some(template) = parse::<Template>(data) else { return false };
    let reread = |template: &Template| template.to_string().parse::<Template>().unwrap();
    let fill = |template: &Template| template.substitute(|_| Some("${VALUE}$"));
    let expected = fill(&template).finish().unwrap();
    assert_eq!(fill(&reread(&template)).finish().unwrap(), expected);
    assert_eq!(reread(&fill(&template)).finish().unwrap(), expected);
    true
}

/// A dependency in Debian's syntax survives printing.
pub fn dependency(data: &[u8]) -> bool {
    let Some(requirement) = parse::<Alternatives>(data) else { return false };
    assert_eq!(requirement.to_string().parse::<Alternatives>().unwrap(), requirement);
    true
}

/// Any `nvidia/cuda` tag gets an answer, and a listed one is rebuilt on just the platforms that are listed.
pub fn tag(data: &[u8]) -> bool {
    static LISTED: LazyLock<BTreeMap<String, BTreeSet<Arch>>> =
        LazyLock::new(|| tags::all().into_iter().map(|(tag, arches)| (tag.to_string(), arches)).collect());
    let Some(image) = parse::<ImageName>(&[b"nvidia/cuda:", data].concat()) else { return false };
    let Some(tag) = tags::nvidia_cuda_tag(&image).filter(|_| !image.has_digest()) else { return false };
    let is_rebuilt = |arch: &Arch| tags::rebuild(&image, *arch).unwrap().is_ok();
    let rebuilt: BTreeSet<Arch> =
        [Arch::Amd64, Arch::Arm64, Arch::Ppc64le].into_iter().filter(is_rebuilt).collect();
    if let Some(listed) = LISTED.get(tag) {
        assert_eq!(&rebuilt, listed);
    }
    !rebuilt.is_empty()
}

fn parse<T: FromStr>(data: &[u8]) -> Option<T> {
    str::from_utf8(data).ok()?.parse().ok()
}

/// Checks the reasons for a refusal, and returns that the input was not valid.
fn refused(diagnostics: &[Diagnostic], data: &[u8]) -> bool {
    assert!(!diagnostics.is_empty(), "a refusal has no reason");
    diagnostics.iter().for_each(|diagnostic| assert_is_line_of(diagnostic.line, data));
    false
}

/// An unexpected end is blamed on the line after the last.
fn assert_is_line_of(line: u32, data: &[u8]) {
    let lines = data.split(|byte| matches!(byte, b'\n' | b'\r')).count();
    assert!((1..=lines + 1).contains(&(line as usize)), "line {line} is not one of {lines}");
}
