//! What our binary does inside build steps. It always runs natively, whatever the target.

pub mod extract;
pub mod normalize;
pub mod package;
pub mod register;
pub mod repair;
pub mod unpack;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use gpufile_model::protocol::{Job, Outcome, SelectJob, paths};
use gpufile_model::request_error::{RequestError, Warned};
use gpufile_model::site::Site;
use serde::Serialize;

use crate::fetch::Fetcher;
use crate::fs::Root;
use crate::package::{Base, of_mounted_images};
use crate::resolve::{distro, select, start, toolchain};
use crate::{sbom, verify};

pub fn run() -> Result<()> {
    let job = serde_json::from_slice(&fs::read(Path::new(paths::JOB_FOLDER).join(paths::JOB_FILE))?)?;
    let site = Site::load()?;
    let fetcher = || Fetcher::new(paths::DOWNLOADS, &site, of_mounted_images());
    let (input, out) = (Path::new(paths::INPUT), Path::new(paths::OUT));
    match job {
        Job::Select(job) => report(select_from_mounts(job, &site, &fetcher()?)),
        Job::ListToolchain(job) => report(toolchain::list(&job, Root(input), &site, &fetcher()?)),
        Job::ListDistro(needs) => report(distro::list(&needs, Root(input), &site, &fetcher()?)),
        Job::Repair(platform) => repair::run(platform, input, out),
        Job::Fetch(files) => {
            let mut cached = files.keys().zip(fetcher()?.get_all(files.values())?);
            cached.try_for_each(|(name, path)| Ok(fs::copy(path, out.join(name)).map(drop)?))
        }
        Job::Unpack(job) => unpack::run(&job, &fetcher()?, out),
        Job::Extract(job) => extract::run(&job, &fetcher()?, out),
        Job::Package(job) => package::run(&job, input, out),
        Job::PrepareRegistration(job) => register::run(&job, input, out),
        Job::Verify(job) => verify::run(&job, input, Path::new(paths::BASE_MOUNT), out),
        Job::Sbom(job) => sbom::run(&job, input, out),
    }
}

fn select_from_mounts(mut job: SelectJob, site: &Site, fetcher: &Fetcher) -> Result<Warned<impl Serialize>> {
    let mounts: Vec<_> =
        job.base_states.keys().map(|&arch| (arch, PathBuf::from(paths::base(arch)))).collect();
    let bases: BTreeMap<_, _> =
        mounts.iter().map(|(arch, path)| Ok((*arch, Base::read(path)?))).collect::<Result<_>>()?;
    start::confirm(&mut job, &bases);
    select::Selector { job: &job, bases: &bases, site, fetcher }.select()
}

fn report(found: Result<Warned<impl Serialize>>) -> Result<()> {
    let (result, warnings, missing) = match found {
        Ok(Warned { value, warnings, missing }) => (Ok(value), warnings, missing),
        Err(error) => (Err(error.downcast::<RequestError>()?), Vec::new(), Vec::new()),
    };
    let outcome = serde_json::to_vec(&Outcome { found_at: SystemTime::now(), result, warnings, missing })?;
    Ok(fs::write(Path::new(paths::OUT).join(paths::OUTCOME_FILE), outcome)?)
}
