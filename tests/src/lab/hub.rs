//! The stand-in Docker Hub's content, written as the registry stores it, so that publishing needs
//! no running lab.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use standins::Image;

use super::part::{Part, sha256};
use super::trust;
use crate::process::Run;

const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const CREATED: &str = "2025-01-01T00:00:00Z";

/// A layer of the lab's root in which each name in `images` is a multi-platform image.
pub fn publish(home: &Path, images: &[Image], ca_certificate: &str) -> Result<Part> {
    let mut definition = [include_str!("hub.rs"), include_str!("trust.rs"), ca_certificate].concat();
    let mut by_name = BTreeMap::<&str, Vec<&Image>>::new();
    for image in images {
        definition.extend([&image.name, &image.architecture, &image.diff_id].map(String::as_str));
        by_name.entry(&image.name).or_default().push(image);
    }
    Part::ensure(home, definition.as_bytes(), |folder| {
        let storage = folder.join("var/lib/registry/hub/docker/registry/v2");
        for (name, images) in by_name {
            let trust = trust::layer(name, ca_certificate)?;
            let (name, tag) = name.split_once(':').with_context(|| format!("`{name}` has no tag"))?;
            let repository = Repository {
                blobs: storage.join("blobs/sha256"),
                links: storage.join("repositories/library").join(name),
            };
            repository.add_tag(tag, &images, trust.as_ref())?;
        }
        Ok(())
    })
}

struct Repository {
    blobs: PathBuf,
    links: PathBuf,
}

impl Repository {
    fn add_tag(&self, tag: &str, images: &[&Image], trust: Option<&trust::Layer>) -> Result<()> {
        let manifests =
            images.iter().map(|image| self.add_image(image, trust)).collect::<Result<Vec<_>>>()?;
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests});
        self.add_document(INDEX, &index)?;
        self.link(&format!("_manifests/tags/{tag}/current"), &sha256(index.to_string().as_bytes()))
    }

    fn add_image(&self, image: &Image, trust: Option<&trust::Layer>) -> Result<Value> {
        let (mut layers, mut diff_ids) = (vec![self.add_layer(&image.rootfs)?], vec![&image.diff_id]);
        if let Some(trust) = trust {
            layers.push(self.add_layer(&trust.file())?);
            diff_ids.push(&trust.diff_id);
        }
        let step = json!({"created": CREATED, "created_by": format!("stand-in for {}", image.name)});
        let config = json!({
            "architecture": image.architecture,
            "os": "linux",
            "created": CREATED,
            "config": {
                "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],
                "Cmd": ["bash"],
            },
            "rootfs": {"type": "layers", "diff_ids": diff_ids},
            "history": vec![step; layers.len()],
        });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.add_document(CONFIG, &config)?,
            "layers": layers,
        });
        let mut descriptor = self.add_document(MANIFEST, &manifest)?;
        descriptor["platform"] = json!({"architecture": image.architecture, "os": "linux"});
        Ok(descriptor)
    }

    fn add_document(&self, media_type: &str, document: &Value) -> Result<Value> {
        let text = document.to_string();
        self.add_blob(media_type, &sha256(text.as_bytes()), |path| fs::write(path, &text))
    }

    fn add_layer(&self, layer: &Path) -> Result<Value> {
        // This package is compiled without optimisation, which makes its own hashing slow.
        let line = Command::new("sha256sum").arg(layer).read()?;
        self.add_blob(LAYER, &line[..64], |path| fs::copy(layer, path).map(drop))
    }

    /// Returns the blob's descriptor.
    fn add_blob(
        &self,
        media_type: &str,
        hash: &str,
        write: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> Result<Value> {
        let folder = self.blobs.join(&hash[..2]).join(hash);
        fs::create_dir_all(&folder)?;
        let data = folder.join("data");
        write(&data)?;
        let kind = if matches!(media_type, INDEX | MANIFEST) { "_manifests/revisions" } else { "_layers" };
        self.link(&format!("{kind}/sha256/{hash}"), hash)?;
        Ok(
            json!({"mediaType": media_type, "digest": format!("sha256:{hash}"), "size": data.metadata()?.len()}),
        )
    }

    fn link(&self, folder: &str, hash: &str) -> Result<()> {
        let folder = self.links.join(folder);
        fs::create_dir_all(&folder)?;
        Ok(fs::write(folder.join("link"), format!("sha256:{hash}"))?)
    }
}
