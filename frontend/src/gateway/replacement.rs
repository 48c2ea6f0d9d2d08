//! Supplies an image that a Dockerfile names, where it is gone or its distro's repositories are.

use gpufile_model::arch::Arch;
use gpufile_model::request::Request;
use gpufile_model::request_error::Key;
use gpufile_oci::ImageName;

use super::files::Locked;
use super::session::Session;
use super::target::{Built, PerPlatform, Target};
use super::{Result, locked, unlocked, warnings};
use crate::plan::SourceMap;
use crate::policy::rebuild::{may_be_replaced, may_need_repair};

/// `image` is named on `line`. The platforms on which it can be used as it is are left out.
pub async fn build(
    session: &Session<'_>,
    source: &Locked,
    line: u32,
    image: &ImageName,
    platforms: &[Arch],
) -> Result<PerPlatform<Built>> {
    if !may_be_replaced(image, source.lock.is_some()) {
        return Ok(PerPlatform::new());
    }
    let source_map = SourceMap::new(&source.file.source, [(Key::Base, line)].into());
    let target = Target {
        name: image.to_string(),
        request: Request::just(image.clone()),
        platforms,
        planner: session.planner.with_source_map(source_map),
        used_at: None,
    };
    let mut built = match source.named_lock() {
        Some(lock) => locked::build(session, lock, &target, None).await?,
        None => {
            let mut bases = target.look_up_bases(session).await?;
            bases.retain(|_, base| may_need_repair(image) || base.rebuild.is_some());
            if bases.is_empty() {
                return Ok(PerPlatform::new());
            }
            unlocked::build_on_bases(session, &target, bases).await?
        }
    };
    built.retain(|_, built| built.resolved.replaces_base());
    warnings::of_repairs(session.gateway, &target, &built).await?;
    Ok(built)
}
