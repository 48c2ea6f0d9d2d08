//! Settings that an organisation bakes into its own copy of the frontend image.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use gpufile_oci::{Digest, ImageName, RegistryFolder};
use serde::Deserialize;

use crate::component::Component;
use crate::fingerprint::Fingerprint;
use crate::url::{Mirrors, redact};
use crate::version::Version;

pub const DIRECTORY: &str = "/etc/gpufile";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Site {
    /// PEM certificates to trust besides the public ones.
    pub ca_certificates: String,
    /// Keys that may sign NVIDIA's indexes, besides the pinned ones.
    pub nvidia_keys: Vec<Fingerprint>,
    /// Where a missing `nvidia/cuda` tag may be rebuilt, besides NVIDIA's own registries.
    pub nvidia_mirrors: Vec<RegistryFolder>,
    /// Plain text, because the parser would quote a refused address, password and all.
    pub mirrors: BTreeMap<String, String>,
    pub toolchain: Option<ImageName>,
    /// Checksums of NVIDIA's single packages and archives by address, over the catalog's.
    pub checksums: BTreeMap<String, Digest>,
    /// Checksums of source archives, over the catalog's.
    pub sources: BTreeMap<Component, BTreeMap<Version, Digest>>,
}

impl Site {
    pub fn mirror_rules(&self) -> Result<Mirrors> {
        Mirrors::new(self.mirrors.iter().map(|(from, to)| Some((from.as_str(), to.as_str()))))
    }

    /// Reads the files in name order; where two disagree, the later wins.
    pub fn load() -> Result<Self> {
        let mut site = Self::default();
        for path in glob::glob(&format!("{DIRECTORY}/*.yaml"))? {
            let path = path?;
            let read = || -> Result<Self> {
                // The parser quotes the lines around a mistake.
                let more: Self = serde_saphyr::from_str(&std::fs::read_to_string(&path)?)
                    .map_err(|error| Error::msg(redact(&error.to_string())))?;
                more.mirror_rules()?;
                Ok(more)
            };
            let more = read().with_context(|| format!("cannot read the site settings {}", path.display()))?;
            site.ca_certificates += &format!("{}\n", more.ca_certificates);
            site.nvidia_keys.extend(more.nvidia_keys);
            site.nvidia_mirrors.extend(more.nvidia_mirrors);
            site.mirrors.extend(more.mirrors);
            site.toolchain = more.toolchain.or(site.toolchain);
            site.checksums.extend(more.checksums);
            for (component, checksums) in more.sources {
                site.sources.entry(component).or_default().extend(checksums);
            }
        }
        Ok(site)
    }
}
