//! Cache mounts that hold anything but what was left there.

use anyhow::Result;
use xtask::project::Project;

use super::empty_lab;
use super::subject::{Family, Subject};
use crate::support::assert_has;

/// Leaves indexes well-formed but naming other packages, cuts files short, and adds settings. It spares the
/// files by which apt and dnf judge whether their cache is current.
const DAMAGE: &str = r#"cd /cache; test -n "$(ls)"
    find . -type f ! -name '*Release' ! -name repomd.xml \
        -exec sed --in-place 's/jq_1/jq_2/; s/jq-1/jq-2/' {} + -exec truncate --size=-3 {} +
    echo 'prefix_command = false' >ccache.conf"#;

#[test]
#[ignore = "builds twice on an empty builder, for each family"]
fn a_damaged_cache_mount_changes_no_image() -> Result<()> {
    let lab = empty_lab()?;
    let subjects = [Subject::new(&lab, Family::Deb)?, Subject::new(&lab, Family::Rpm)?];
    subjects.iter().try_for_each(|subject| subject.project.build(&["--output=type=cacheonly"]).map(drop))?;

    let vandal = Project::new(&lab, "")?;
    let mounts =
        vandal.run_script(r#"docker buildx du --verbose | sed -n 's|.* with id "/\(.*\)"$|\1|p'"#)?;
    assert_has(
        &mounts,
        &["/downloads", "/vendor-indexes", "/indexes/ubuntu", "/indexes/almalinux", "/ccache/"],
    );
    vandal.write("damage", DAMAGE)?;
    let step = |id| {
        format!(
            "RUN --mount=target=/mnt --mount=type=cache,id='{id}',target=/cache sh -e /mnt/damage # {id}\n"
        )
    };
    let dockerfile = format!("FROM ubuntu:20.04\n{}", mounts.lines().map(step).collect::<String>());
    vandal.build_dockerfile(&dockerfile, &["--output=type=cacheonly"])?;
    vandal.run_script("docker buildx prune --all --force --filter type=regular")?;
    assert_has(&vandal.run_script("docker buildx du --verbose")?, &mounts.lines().collect::<Vec<_>>());

    for subject in subjects {
        let log = subject.project.build(&["--output=type=cacheonly"])?;
        assert_has(&log, &[" objects reused, "]);
        subject.assert_undisturbed()?;
    }
    Ok(())
}
