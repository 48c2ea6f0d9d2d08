//! What a step needs to download: the network, mirrors, logins, the site's settings and the cache.

use gpufile_llb::llb::{Exec, Mount, Network, Sharing, State};
use gpufile_model::protocol::paths::LOGIN_IMAGES;
use gpufile_model::protocol::{Job, paths};
use gpufile_model::secret::{NETRC, PRIVATE_CA};
use gpufile_model::site;
use gpufile_model::url::Mirrors;
use itertools::Itertools;

use super::builder::{Builder, Task};

impl Builder<'_> {
    /// As [`Builder::job`], with the network and what it takes to download. Secrets are always asked
    /// for, so that giving one changes no cache key.
    pub fn online_job(&self, job: &Job, task: &Task) -> Exec {
        let mut settings = self.options.exec.clone();
        settings.proxy.get_or_insert_default().ftp_proxy = self.mirrors().as_ftp_proxy();
        if self.vendor.is_some() {
            settings.network = Network::None;
        }
        let command = self
            .job(job, task)
            .settings(&settings)
            .mount(NETRC.path, Mount::secret(NETRC.id, true))
            .mount(PRIVATE_CA.path, Mount::secret(PRIVATE_CA.id, true))
            .mount(site::DIRECTORY, Mount::read_only(&self.own_image).selecting(site::DIRECTORY))
            .mount(paths::DOWNLOADS, self.cache("downloads", Sharing::Shared));
        let images =
            job.downloads().into_iter().filter_map(|download| download.login_from.as_deref()).dedup();
        images.enumerate().fold(command, |command, (number, from)| {
            self.with_logins(command, number, &self.base(&from.image, from.platform))
        })
    }

    /// Lets a step use the logins in an image's package sources.
    pub(super) fn with_logins(&self, command: Exec, number: usize, image: &State) -> Exec {
        command.mount(format!("{LOGIN_IMAGES}/{number}"), self.whole_image(image, Mount::read_only))
    }

    /// Faulty rules have stopped the build before anything is planned.
    pub(super) fn mirrors(&self) -> Mirrors {
        Mirrors::from_build_args(&self.options.build_args).unwrap_or_default()
    }
}
