//! The layer that makes a base image trust the test CA, as the real one trusts the public authorities.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::part::sha256;
use crate::process::Run;

pub struct Layer {
    folder: TempDir,
    pub diff_id: String,
}

impl Layer {
    pub fn file(&self) -> PathBuf {
        self.folder.path().join("layer.tar.gz")
    }
}

/// Debian gets none, so that the toolchain reaches the lab's hosts through site settings alone.
pub fn layer(image: &str, ca_certificate: &str) -> Result<Option<Layer>> {
    let paths: &[&str] = match image.split(':').next() {
        Some("debian") => return Ok(None),
        // This takes effect once `ca-certificates` is installed.
        Some("ubuntu") => &["usr/local/share/ca-certificates/lab.crt"],
        // The stand-ins' programs are Debian's, and read the second.
        _ => &["etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/certs/ca-certificates.crt"],
    };
    let folder = tempfile::tempdir()?;
    for path in paths {
        let file = folder.path().join("root").join(path);
        fs::create_dir_all(file.parent().expect("the file is in a folder"))?;
        fs::write(file, ca_certificate)?;
    }
    Command::new("tar")
        .args(["--create", "--file=layer.tar", "--directory=root"])
        .args(["--sort=name", "--mtime=@0", "--mode=a+rX,go-w", "--numeric-owner", "."])
        .current_dir(&folder)
        .read()?;
    let diff_id = format!("sha256:{}", sha256(&fs::read(folder.path().join("layer.tar"))?));
    Command::new("gzip").args(["--no-name", "layer.tar"]).current_dir(&folder).read()?;
    Ok(Some(Layer { folder, diff_id }))
}
