//! What is believed of NVIDIA's repositories, and what stops the build.

use anyhow::Result;
use xtask::lab::MIRROR_HOST;
use xtask::process::Run;
use xtask::project::Project;

use crate::support::{assert_has, shared_lab};

const HOST: &str = "developer.download.nvidia.com";
const DEB: (&str, &str) = ("ubuntu:20.04", "ubuntu2004");
const RPM: (&str, &str) = ("almalinux:8", "rhel8");

/// A recipe with a copy of NVIDIA's repository that no other test sees.
struct Copy {
    project: Project<'static>,
    upstream: String,
    url: String,
}

impl Copy {
    fn new(name: &str, (base, folder): (&str, &str)) -> Result<Self> {
        let recipe = format!("base: {base}\nflavor: base\ncuda: {{version: 12.4.0, compat: false}}");
        let path = format!("{HOST}/compute/cuda/repos/{folder}/x86_64");
        let project = Project::new(shared_lab(), &recipe)?;
        Ok(Self {
            project,
            upstream: format!("https://{path}"),
            url: format!("https://{MIRROR_HOST}/{name}/{path}"),
        })
    }

    fn read(&self, url: &str) -> Result<String> {
        self.project.command("curl").args(["--fail", url]).read()
    }

    fn original(&self, file: &str) -> Result<String> {
        self.read(&format!("{}/{file}", self.upstream))
    }

    fn replace(&self, file: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        shared_lab().serve(&format!("{}/{file}", self.url), contents)
    }

    fn remove(&self, file: &str) -> Result<()> {
        shared_lab().fail(&format!("{}/{file}", self.url), 404, 100)
    }

    /// With a cache of its own, so that every file is asked for.
    fn switches(&self) -> [String; 2] {
        [
            format!("--build-arg=GPUFILE_MIRROR={}={}", self.upstream, self.url),
            format!("--build-arg=BUILDKIT_CACHE_MOUNT_NS={}", self.url),
        ]
    }

    fn failure(&self) -> Result<String> {
        self.project.failure(&self.switches().each_ref().map(String::as_str))
    }
}

#[test]
fn a_changed_index_stops_the_build() -> Result<()> {
    let copy = Copy::new("changed-index", DEB)?;
    copy.replace("Packages.gz", "other packages")?;
    assert_has(&copy.failure()?, &["/Packages.gz", "its checksum is sha256:", "reading the index again"]);

    copy.replace("InRelease", copy.original("InRelease")?.replace("Origin: NVIDIA", "Origin: other"))?;
    assert_has(&copy.failure()?, &["/x86_64/InRelease", "does not match", "tampered with"]);
    Ok(())
}

#[test]
fn a_changed_or_missing_signature_stops_the_build() -> Result<()> {
    let copy = Copy::new("changed-signature", RPM)?;
    let of_another_index =
        copy.read(&format!("{}/repodata/repomd.xml.asc", copy.upstream.replace("x86_64", "ppc64le")))?;
    copy.replace("repodata/repomd.xml.asc", of_another_index)?;
    assert_has(&copy.failure()?, &["/repodata/repomd.xml.asc", "does not match"]);

    copy.remove("repodata/repomd.xml.asc")?;
    assert_has(&copy.failure()?, &["/repodata/repomd.xml is not signed"]);
    Ok(())
}

#[test]
fn a_wrong_key_stops_the_build() -> Result<()> {
    let copy = Copy::new("wrong-key", DEB)?;
    let [ubuntu, nvidia] =
        ["ubuntu", "nvidia"].map(|key| copy.read(&format!("https://files.lab.test/keys/{key}.fingerprint")));
    let (ubuntu, nvidia) = (ubuntu?, nvidia?);
    copy.replace("3bf863cc.pub", copy.read("https://files.lab.test/keys/ubuntu.asc")?)?;
    assert_has(
        &copy.failure()?,
        &["/3bf863cc.pub", &format!("holds the key {}", ubuntu.trim()), nvidia.trim()],
    );

    copy.replace("InRelease", copy.read("https://archive.ubuntu.com/ubuntu/dists/focal/InRelease")?)?;
    assert_has(
        &copy.failure()?,
        &[
            "/x86_64/InRelease",
            &format!("signed with the key {}", ubuntu.trim()),
            "`nvidia-keys`",
            "3BF863CC",
        ],
    );
    Ok(())
}

#[test]
fn a_detached_signature_will_do_and_only_the_pinned_key_reaches_the_image() -> Result<()> {
    let copy = Copy::new("two-keys", DEB)?;
    copy.remove("InRelease")?;
    let key = copy.original("3bf863cc.pub")?;
    copy.replace("3bf863cc.pub", copy.read("https://files.lab.test/keys/ubuntu.asc")? + &key)?;
    copy.project.build(&copy.switches().each_ref().map(String::as_str))?;

    let in_image = copy.project.run("amd64", "base64 --wrap=64 /etc/apt/trusted.gpg.d/nvidia-*")?;
    let body = key.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '=']));
    assert_eq!(in_image.lines().collect::<Vec<_>>(), body.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_file_without_a_checksum_follows_no_redirect_away_from_https() -> Result<()> {
    let url = format!("https://{MIRROR_HOST}/insecure/rdma-core.tar.gz");
    let recipe = format!("base: ubuntu:20.04\nrdma-core: {{version: 56.1, url: '{url}'}}");
    assert_has(&Project::new(shared_lab(), &recipe)?.failure(&[])?, &[&url, "away from HTTPS"]);
    Ok(())
}
