//! Lists the packages that turn the toolchain image into a compiler, or give it dnf.

use anyhow::{Result, anyhow, bail};
use gpufile_model::catalog::CATALOG;
use gpufile_model::layout::PathFilter;
use gpufile_model::package::{Family, InstallPurpose, InstallRequest, Query};
use gpufile_model::protocol::{ToolchainJob, Toolchains};
use gpufile_model::request_error::{Key, RequestError, Warned};
use gpufile_model::resolution::Toolchain;
use gpufile_model::site::Site;
use itertools::Itertools;

use super::fallbacks;
use crate::fetch::Fetcher;
use crate::fs::Root;
use crate::package::{Listing, Solution};
use crate::{fs, package};

const UNUSED: [&str; 7] = [
    "/usr/bin/cpack",
    "/usr/bin/ctest",
    "/usr/share/cmake-*/Help/*",
    "/usr/share/doc/*",
    "/usr/share/info/*",
    "/usr/share/locale/*",
    "/usr/share/man/*",
];

pub fn list(job: &ToolchainJob, image: Root, site: &Site, fetcher: &Fetcher) -> Result<Warned<Toolchains>> {
    let catalog = &CATALOG.toolchain;
    let wishes = [&catalog.compiler, &catalog.dnf].map(|wanted| InstallRequest {
        requirements: wanted.0.clone(),
        purpose: InstallPurpose::Dependencies,
    });
    let query = Query {
        arch: job.platform,
        ours: Vec::new(),
        uncompiled: Vec::new(),
        remove: Vec::new(),
        wishes: wishes.into(),
    };
    let layout = fs::read_layout(image, UNUSED.map(|pattern| PathFilter::Exclude(pattern.into())).into())?;
    let toolchain = |answer: Solution| {
        let files = answer.map_err(|reason| {
            anyhow!("the toolchain image {} must be Debian 12:\n{reason}", job.image.name)
        })?;
        let files = files.into_iter().filter(|file| !catalog.skip.matches(&file.name));
        let files = files.sorted_by(|left, right| left.name.cmp(&right.name)).collect();
        anyhow::Ok(Toolchain {
            platform: job.platform,
            image: job.image.clone(),
            layout: layout.clone(),
            files,
        })
    };
    let Listing { answers, passed_over } = package::answer(Family::Deb, &query, image, fetcher, site)?;
    let Some((compiler, dnf)) = answers.into_iter().collect_tuple() else {
        bail!("apt did not answer every question");
    };
    let warning = |left_out| RequestError::new(Key::Base, format!("in the toolchain image, {left_out}"));
    Ok(Warned {
        value: Toolchains { compiler: toolchain(compiler)?, dnf: toolchain(dnf)? },
        warnings: passed_over.iter().map(warning).collect(),
        missing: fallbacks::may_come_back(&passed_over),
    })
}
