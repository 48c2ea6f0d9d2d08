//! What the tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use xtask::lab::{ImageStore, Lab, Tier};
use xtask::process::Run;

/// A tag of `nvidia/cuda` that the lab's registry lacks.
pub const DELETED_TAG: &str = "12.4.1-base-ubuntu20.04";
/// What gpufile says after the name of such a tag.
pub const REBUILT: &str = "is not NVIDIA's own image: gpufile rebuilds it from NVIDIA's packages";

/// Puts the sockets in `$@` behind ports from 1234 on, which demand a client's certificate.
/// The servers end with the lab.
pub const MUTUAL_TLS: &str = r#"
for name in server client; do
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -CA /etc/lab/ca.pem -CAkey /etc/lab/ca.key \
        -subj /CN=$name -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost -keyout $name.key -out $name.pem
done
port=1234
for socket; do
    socat OPENSSL-LISTEN:$port,bind=127.0.0.1,fork,cert=server.pem,key=server.key,cafile=/etc/lab/ca.pem \
        UNIX-CONNECT:$socket </dev/null >/dev/null 2>&1 &
    port=$((port + 1))
done"#;

/// The lab that quick tests share. A test that needs an empty cache or its own access log starts another.
pub fn shared_lab() -> &'static Lab {
    static LAB: LazyLock<Result<Lab>> = LazyLock::new(|| Lab::start(ImageStore::Containerd, Tier::Quick));
    LAB.as_ref().unwrap_or_else(|error| panic!("{error:?}"))
}

/// The same for slow tests, which so compile each thing once between them.
pub fn shared_full_lab() -> &'static Lab {
    static LAB: LazyLock<Result<Lab>> = LazyLock::new(|| Lab::start(ImageStore::Containerd, Tier::Full));
    LAB.as_ref().unwrap_or_else(|error| panic!("{error:?}"))
}

/// A new folder in the lab's scratch space, holding `files` as pairs of name and contents.
pub fn folder_with(lab: &Lab, files: &[(&str, &str)]) -> Result<PathBuf> {
    let folder = tempfile::tempdir_in(lab.scratch())?.keep();
    for (name, contents) in files {
        fs::write(folder.join(name), contents)?;
    }
    Ok(folder)
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Runs a script in the shared lab, stopping at the first failure, and returns its standard output.
pub fn shell(folder: &Path, script: &str) -> Result<String> {
    shared_lab().command("sh").args(["-ec", script]).current_dir(folder).read()
}
