//! What a step needs to download: the network, the site's settings and the cache.

use gpufile_llb::llb::{Exec, Mount, Network, Sharing};

use super::{Builder, Task};
use crate::site;
use crate::steps::{Job, paths};

impl Builder<'_> {
    /// As [`Builder::job`], with the network and what it takes to download.
    pub fn online_job(&self, job: &Job, task: &Task) -> Exec {
        self.job(job, task)
            .network(if self.vendor.is_some() { Network::None } else { self.options.exec.network })
            .mount(site::DIRECTORY, Mount::read_only(&self.own_image).selecting(site::DIRECTORY))
            .mount(paths::DOWNLOADS, self.cache("downloads", Sharing::Shared))
    }
}
